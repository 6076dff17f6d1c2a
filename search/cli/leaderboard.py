import gc
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from search.cli.shared import METRICS, direction_argument
from search.console import TOP, Console
from search.results.folder import RunFolder
from search.results.formats import FORMATS
from search.results.leaderboard import leaderboard
from search.running.options import parse_cut
from spaces.errors import InputError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", type=Path, help="runs on the same data and folds are merged")
    parser.add_argument("--metric", metavar="NAME", help=METRICS)
    direction_argument(parser)
    parser.add_argument("--cut", metavar="P", help="call every row at this probability")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--top", metavar="N", type=int, help=f"default: {TOP} in a table or Markdown, all in CSV or JSON")
    rows.add_argument("--all", action="store_true")
    parser.add_argument("--format", choices=FORMATS, default="table")


def main(arguments: Namespace) -> None:
    if arguments.top is not None and arguments.top < 1:
        raise InputError(f"--top {arguments.top} shows nothing. Give 1 or more.")
    gc.disable()  # it makes no cycles, and looking for them is a quarter of a large run's time
    with ExitStack() as stack:
        runs = [stack.enter_context(RunFolder(path)) for path in arguments.runs]
        cut = None if arguments.cut is None else parse_cut(arguments.cut)
        board = leaderboard(runs, arguments.metric, cut, bool(arguments.lower_is_better))
    for_programs = arguments.format in ("csv", "json")
    if arguments.metric:
        Console().say(f"Metric: {board.metric}, {board.metric_words}")
    for note in board.notes if arguments.format == "csv" else ():
        Console().say(note)
    print(FORMATS[arguments.format](board, arguments.top or (None if arguments.all or for_programs else TOP)), end="")
