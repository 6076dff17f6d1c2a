"""Arguments that the commands for a cluster's jobs take."""

from argparse import ArgumentParser, Namespace, _ActionsContainer
from pathlib import Path
from typing import TYPE_CHECKING

from search.observer import Observer

if TYPE_CHECKING:
    from search.jobs.remote import RemoteRun


def url_argument(parser: _ActionsContainer, required: bool = True) -> None:
    parser.add_argument(
        "--jobs-url", required=required, metavar="URL", help="the cluster's dashboard, such as http://127.0.0.1:8265"
    )


def job_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="the name that `submit` printed")
    parser.add_argument("--out", metavar="DIR", type=Path, help="the run's folder (default: runs/JOB)")


def named_job(arguments: Namespace, observer: Observer) -> "RemoteRun":
    from search.jobs.api import JobsApi
    from search.jobs.remote import RemoteRun

    return RemoteRun(JobsApi(arguments.jobs_url), arguments.job, arguments.out, observer)
