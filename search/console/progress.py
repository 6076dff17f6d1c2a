"""Progress on standard error: a bar for a terminal, and plain lines for a pipe or a log."""

import sys
import threading
from typing import TYPE_CHECKING

from objectives.wording import counted
from search.layout import terminal_width
from search.observer import Progress
from search.text import one_line

if TYPE_CHECKING:
    from tqdm import tqdm

REDRAW_SECONDS = 0.2
BAR_WIDTH = 12


class Lines:
    """The first result is shown at once. After it, a log gets fewer lines as the run goes on."""

    def __init__(self) -> None:
        self.next_at, self.shown_a_result = 0.0, False

    def show(self, progress: Progress) -> None:
        if progress.seconds >= self.next_at or (progress.best_so_far and not self.shown_a_result):
            self.shown_a_result = bool(progress.best_so_far)
            self.next_at = progress.seconds + min(60, 2 + progress.seconds / 10)
            print(self.line(progress), file=sys.stderr, flush=True)

    def line(self, progress: Progress) -> str:
        return one_line(str(progress))

    def clear(self) -> None:
        """Lines stay."""


class JobLog(Lines):
    def line(self, progress: Progress) -> str:
        return progress.to_log_line()


class Bar:
    def __init__(self) -> None:
        self.next_at = 0.0
        self.bar: tqdm | None = None

    def show(self, progress: Progress) -> None:
        if progress.seconds < self.next_at:
            return
        self.next_at = progress.seconds + REDRAW_SECONDS
        if self.bar is None:
            self.bar = _new_bar()
        self.bar.n, self.bar.ncols = min(1.0, progress.share_done or 0.0), _line_width()
        self.bar.set_description_str(_beside_the_bar(progress, self.bar.ncols - BAR_WIDTH - len("100%|| ")))

    def clear(self) -> None:
        """The next progress draws it again."""
        if self.bar is not None:
            bar, self.bar = self.bar, None
            bar.close()


def _beside_the_bar(progress: Progress, room: int) -> str:
    """What matters most comes first, and a part that does not fit is left out whole."""
    tried, failed = f"{counted(progress.recipes, 'setting')} tried", f"{progress.failed:,} failed"
    parts = [progress.time_left, progress.best_so_far, tried, failed if progress.failed else "", progress.at_work]
    parts = [one_line(part) for part in parts if part]
    while parts and len(", ".join(parts)) > room:
        parts.pop()
    return ", ".join(parts)


def _line_width() -> int:
    """Some terminals start a new line as soon as the last column is filled."""
    return (terminal_width(sys.stderr) or 80) - 1


def _new_bar() -> "tqdm":
    from tqdm import tqdm  # Only a search in a terminal pays for this import.

    class PlainBar(tqdm):
        """It does without tqdm's watching thread and its lock between processes, as one thread draws it."""

        monitor_interval = 0

    PlainBar.set_lock(threading.RLock())
    shape = "{percentage:3.0f}%|{bar:" + str(BAR_WIDTH) + "}| {desc}"
    return PlainBar(total=1.0, file=sys.stderr, leave=False, bar_format=shape, ncols=_line_width(), nrows=20)
