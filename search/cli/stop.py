from argparse import ArgumentParser, Namespace

from search.cli.jobs import job_arguments, named_job


def arguments(parser: ArgumentParser) -> None:
    job_arguments(parser)


def main(arguments: Namespace) -> None:
    from search.console import Console

    console = Console()
    console.conclude(named_job(arguments, console).stop(), None)
