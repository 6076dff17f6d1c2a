import gc
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from search.cli.shared import METRICS, direction_argument
from search.console import TOP, Console
from search.console.next_steps import next_steps
from search.layout import terminal_width
from search.results.folder import RunFolder
from search.results.formats import FORMATS, as_table
from search.results.leaderboard import Leaderboard, leaderboard
from search.results.results import Results
from search.running.options import parse_cut
from spaces.errors import InputError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="RUN",
        type=Path,
        help="a run's folder; several on the same data and folds are merged",
    )
    parser.add_argument("--metric", metavar="NAME", help=METRICS)
    direction_argument(parser)
    parser.add_argument("--cut", metavar="P", help="rank at this fixed decision threshold, such as 0.5")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument(
        "--top",
        metavar="N",
        type=int,
        help=f"show the best N (default: {TOP}; all in CSV or JSON). A table adds each family's best",
    )
    rows.add_argument(
        "--all", action="store_true", help="show every candidate, with each tree count or epoch in its own row"
    )
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")


def main(arguments: Namespace) -> None:
    if arguments.top is not None and arguments.top < 1:
        raise InputError(f"--top {arguments.top} shows nothing. Give 1 or more.")
    gc.disable()  # it makes no cycles, and looking for them is a quarter of a large run's time
    with ExitStack() as stack:
        runs = [stack.enter_context(RunFolder(path)) for path in arguments.runs]
        cut = None if arguments.cut is None else parse_cut(arguments.cut)
        board = leaderboard(runs, arguments.metric, cut, bool(arguments.lower_is_better))
        steps = _next_steps(runs, board, arguments) if arguments.format == "table" and board.candidates else []
    for_programs = arguments.format in ("csv", "json")
    if arguments.metric:
        Console().say(f"Metric: {board.metric}, {board.metric_words}")
    for note in board.notes if arguments.format == "csv" else ():
        Console().say(note)
    top = arguments.top or (None if arguments.all or for_programs else TOP)
    if arguments.format == "table":
        print(as_table(board, top, steps, terminal_width(sys.stdout)), end="")
    else:
        print(FORMATS[arguments.format](board, top), end="")


def _next_steps(runs: Sequence[RunFolder], board: Leaderboard, arguments: Namespace) -> list[str]:
    """`predict` reads one run and ranks it with no fixed threshold, so otherwise the winner is named by its id."""
    winner = board.candidates[0].id
    home = Results(runs).home[winner] if len(runs) > 1 else runs[0]
    choice = []
    if arguments.metric or home.metric.name != board.metric:
        choice += ["--metric", board.metric] + ["--lower-is-better"] * bool(arguments.lower_is_better)
    if len(runs) == 1 and arguments.cut is None:
        return next_steps(home.path, choice)
    choice += ["--model", winner] + ([] if arguments.cut is None else ["--cut", arguments.cut])
    return next_steps(home.path, choice, "Next, with the winner")
