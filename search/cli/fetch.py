from argparse import ArgumentParser, Namespace

from search.cli.jobs import job_arguments, named_job


def arguments(parser: ArgumentParser) -> None:
    job_arguments(parser)
    parser.add_argument("--wait", action="store_true", help="follow it to its end (default: take what it has so far)")


def main(arguments: Namespace) -> None:
    from search.console import Console

    job = named_job(arguments, console := Console())
    console.conclude(job.follow() if arguments.wait else job.fetch(), None)
