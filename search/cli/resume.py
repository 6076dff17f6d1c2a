from argparse import ArgumentParser, Namespace
from pathlib import Path

from search.cli.shared import RUN_FOLDER, effort_arguments, given_options, trust_argument


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help=RUN_FOLDER)
    parser.add_argument("--data", metavar="FILE", help="the run's table, if it has moved")
    parser.add_argument("--holdout", metavar="FILE", help="the run's holdout file, if it has moved")
    parser.add_argument(
        "--strategy",
        metavar="grid|race",
        help="grid completes the candidates that a race pruned; race prunes a grid's clear losers",
    )
    trust_argument(parser)
    effort_arguments(parser)


def main(arguments: Namespace) -> None:
    from search.console import Console
    from search.running.commands import resume_run

    changes = given_options(arguments)
    with Console() as console:
        outcome = resume_run(arguments.run, changes, console, trust=arguments.trust, started=arguments.started)
    console.conclude(outcome.leaderboard, outcome.folder, outcome.interrupt)
