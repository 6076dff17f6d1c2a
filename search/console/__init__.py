"""Progress and messages on standard error, results on standard output."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from search.console.next_steps import next_steps
from search.console.progress import Bar, JobLog, Lines
from search.layout import terminal_width
from search.observer import RELAYS_PROGRESS, Observer, Progress
from search.results.formats import as_table
from search.results.leaderboard import Leaderboard
from search.text import one_line

TOP = 10


class Console(Observer):
    """As a context manager it takes its bar away at the end, so that an error starts on a clean line."""

    def __init__(self) -> None:
        self.display = Bar() if sys.stderr.isatty() else JobLog() if RELAYS_PROGRESS in os.environ else Lines()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def say(self, text: str) -> None:
        self.clear()
        with suppress(OSError):  # A closed terminal must not cost the run.
            print(one_line(text), file=sys.stderr, flush=True)

    def progress(self, progress: Progress) -> None:
        with suppress(OSError):
            self.display.show(progress)

    def clear(self) -> None:
        with suppress(OSError):
            self.display.clear()

    def conclude(self, board: Leaderboard, folder: Path, interrupt: KeyboardInterrupt | None = None) -> None:
        self.say("")
        print(as_table(board, TOP, next_steps(folder), terminal_width(sys.stdout)), end="")
        if interrupt:
            raise interrupt
