from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from search.cli import run
from search.cli.job_arguments import url_argument
from search.cli.shared import given_options, trust_argument
from search.running.options import Options, flag_of
from spaces.errors import InputError

OF_RESUME = ("data", "holdout", "time", "candidates", "cpus", "fit_timeout", "backend", "strategy", "node_label")


def arguments(parser: ArgumentParser) -> None:
    url_argument(parser)
    parser.add_argument("--no-wait", action="store_true", help="print the job's name and exit; `fetch` collects it")
    parser.add_argument(
        "--resume", metavar="RUN", type=Path, help="continue this run on the cluster; the results return to its folder"
    )
    parser.add_argument(
        "--storage",
        metavar="URL|PATH",
        help="also keep a copy of the run there, in case the cluster's head node is lost",
    )
    trust_argument(parser)
    run.arguments(parser)


def main(arguments: Namespace) -> None:
    from search.console import Console
    from search.jobs.api import JobsApi
    from search.jobs.remote import RemoteRun
    from search.jobs.storage import Storage

    given, console = given_options(arguments), Console()
    _check(given, arguments)
    storage = None if arguments.storage is None else Storage(arguments.storage)
    api = JobsApi(arguments.jobs_url)
    if arguments.dry_run:
        run.main(arguments)
        return
    job = RemoteRun.submit(api, given, console, arguments.resume, arguments.trust, storage)
    if arguments.no_wait:
        for line in job.how_to_go_on:
            console.say(line)
        print(job.job)
    else:
        with console:
            console.conclude(job.follow(), job.out)


def _check(given: dict[str, Any], arguments: Namespace) -> None:
    options = Options.of(given)
    if options.address or options.backend == "inline":
        raise InputError("`submit` runs on the cluster at --jobs-url. Leave out --address and --backend.")
    if "://" in (options.out or ""):
        raise InputError("--out is a folder on this machine. To have the job write to a URL, give it as --storage.")
    fixed = [name for name in given if name not in OF_RESUME] + ["dry_run"] * arguments.dry_run
    if arguments.resume and fixed:
        raise InputError(f"A resumed run keeps its folder and its options. Leave out {flag_of(fixed[0])}.")
