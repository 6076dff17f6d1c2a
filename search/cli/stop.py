from argparse import ArgumentParser, Namespace

from search.cli.job_arguments import job_arguments, named_job, url_argument


def arguments(parser: ArgumentParser) -> None:
    url_argument(parser)
    job_arguments(parser)


def main(arguments: Namespace) -> None:
    from search.console import Console

    console = Console()
    job = named_job(arguments, console)
    console.conclude(job.stop(), job.out)
