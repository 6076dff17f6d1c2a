from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from search.cli.shared import RUN_FOLDER, trust_argument
from search.running.options import parse_duration
from spaces.errors import InputError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help=RUN_FOLDER)
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="default: report.html in the run's folder")
    parser.add_argument(
        "--rows",
        action=BooleanOptionalAction,
        default=False,
        help="also show and explain single rows, in report-rows.html (default: no rows, so that it is safe to send)",
    )
    parser.add_argument(
        "--metric", metavar="NAME", action="append", help="also rank by this metric, even past --time; repeatable"
    )
    parser.add_argument(
        "--time", metavar="90s|10m", default="60s", help="the time for explanations and rankings (default: 60s)"
    )
    trust_argument(parser)


def main(arguments: Namespace) -> None:
    from search.report.writing import rebuild_report

    out, seconds = arguments.out, parse_duration(arguments.time)
    if out and (out.suffix.lower() not in (".html", ".htm") or out.is_dir() or not out.absolute().parent.is_dir()):
        raise InputError(
            f"Cannot write the report at {out}. Give --out a name ending in .html, in a folder that exists."
        )
    print(rebuild_report(arguments.run, out, seconds, arguments.metric or (), arguments.rows, arguments.trust))
