from argparse import ArgumentParser, Namespace
from pathlib import Path

from search.cli.shared import choice_arguments, given_options, model_choice, place_arguments, reading_arguments
from search.console import Console


def arguments(parser: ArgumentParser) -> None:
    choice_arguments(parser)
    parser.add_argument("data", metavar="DATA", help="the new table, with its labels")
    parser.add_argument("--out", required=True, metavar="DIR", type=Path, help="a folder for the new run")
    parser.add_argument(
        "--holdout", metavar="FRACTION|FILE", help="a test set, scored once at the end (default: the run's fraction)"
    )
    parser.set_defaults(table=None)
    reading_arguments(parser)
    place_arguments(parser)


def main(arguments: Namespace) -> None:
    from search.models.refitting import refit_run

    choice, console = model_choice(arguments), Console()
    given = {name: own for name, own in given_options(arguments).items() if name not in ("metric", "lower_is_better")}
    with console:
        outcome = refit_run(arguments.run, choice, given, console, started=arguments.started)
    console.conclude(outcome.leaderboard, outcome.folder, outcome.interrupt)
