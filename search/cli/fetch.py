from argparse import ArgumentParser, Namespace

from search.cli.job_arguments import job_arguments, named_job, url_argument
from spaces.errors import InputError


def arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    url_argument(source, required=False)
    source.add_argument("--storage", metavar="URL|PATH", help="as given to `submit`; the cluster may be gone")
    job_arguments(parser)
    parser.add_argument("--wait", action="store_true", help="wait until it ends (default: take what it has so far)")


def main(arguments: Namespace) -> None:
    from search.console import Console
    from search.jobs.fetching import default_folder, fetch_stored
    from search.jobs.storage import Storage

    console = Console()
    if arguments.storage is None:
        job = named_job(arguments, console)
        with console:
            console.conclude(job.follow() if arguments.wait else job.fetch(), job.out)
    elif arguments.wait:
        raise InputError("Only the cluster knows when a job ends. Give --jobs-url, or leave out --wait.")
    else:
        out = arguments.out or default_folder(arguments.job)
        console.conclude(fetch_stored(Storage(arguments.storage), arguments.job, out, console), out)
