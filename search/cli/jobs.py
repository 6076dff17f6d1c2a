import json
from argparse import ArgumentParser, Namespace

from search.cli.job_arguments import url_argument
from search.layout import aligned
from search.text import figure


def arguments(parser: ArgumentParser) -> None:
    url_argument(parser)
    parser.add_argument("--format", choices=("table", "json"), default="table", help="default: table")


def main(arguments: Namespace) -> None:
    from search.jobs.api import JobsApi
    from search.jobs.listing import list_searches

    searches = list_searches(JobsApi(arguments.jobs_url))
    if arguments.format == "json":
        print(json.dumps([search._asdict() for search in searches], indent=1))
        return
    rows = [("name", "owner", "state", "CPUs", "metric", "best")]
    rows += [(one.name, one.owner, one.state, str(one.cpus), one.metric, figure(one.best)) for one in searches]
    print(*aligned(rows), sep="\n")
