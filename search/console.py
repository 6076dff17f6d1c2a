"""Progress and messages on standard error, results on standard output."""

import shutil
import sys
from contextlib import suppress

from search.observer import Observer, Progress
from search.results.formats import as_table
from search.results.leaderboard import Leaderboard
from search.text import one_line

TOP = 10


class Console(Observer):
    def __init__(self) -> None:
        self.live = sys.stderr.isatty()
        self.next_at = 0.0
        self.shown_a_result = False

    def say(self, text: str) -> None:
        self._write(one_line(text) + "\n")

    def progress(self, progress: Progress) -> None:
        if progress.seconds >= self.next_at or (progress.best and not self.shown_a_result):
            self.shown_a_result = progress.best is not None
            # A log gets fewer lines as the run goes on.
            self.next_at = progress.seconds + (0.2 if self.live else min(60, 2 + progress.seconds / 10))
            line = one_line(str(progress))
            self._write(line[: shutil.get_terminal_size().columns - 1] if self.live else line + "\n")

    def clear(self) -> None:
        """Take away the live line."""
        self._write("")

    def conclude(self, board: Leaderboard, interrupt: KeyboardInterrupt | None) -> None:
        self._write("\n")
        print(as_table(board, TOP), end="")
        if interrupt:
            raise interrupt

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal must not cost the run
            print("\r\x1b[K" * self.live + text, end="", file=sys.stderr, flush=True)
