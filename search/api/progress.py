"""Progress that suits the place: a bar in a notebook, and the command's own lines anywhere else."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from importlib import import_module

from search.console import Console
from search.observer import Observer, Progress
from search.text import one_line

REDRAW_SECONDS = 0.3


class Notebook(Observer):
    """Plain HTML, so that it needs no widgets and a saved notebook keeps it."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle

        self.handle, self.shown, self.next_at = DisplayHandle(), False, 0.0
        with warnings.catch_warnings(action="ignore"):  # Optuna imports it later, and it asks in red for widgets
            import_module("tqdm.auto")

    def say(self, text: str) -> None:
        print(one_line(text))

    def progress(self, progress: Progress) -> None:
        if progress.seconds >= self.next_at:
            self.next_at, text = progress.seconds + REDRAW_SECONDS, str(progress)
            share = "" if progress.share_done is None else f' value="{progress.share_done:.3f}"'
            bar = {"text/html": f"<progress{share}></progress> {escape(text)}", "text/plain": text}
            (self.handle.update if self.shown else self.handle.display)(bar, raw=True)
            self.shown = True

    def clear(self) -> None:
        if self.shown:
            self.handle.update({"text/plain": ""}, raw=True)


@contextmanager
def observer_for_here(progress: bool) -> Iterator[Observer]:
    if not progress:
        yield Warnings()
        return
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    observer = Notebook() if hasattr(shell, "kernel") else Console()
    try:
        yield observer
    finally:
        observer.clear()


class Warnings(Observer):
    """Without progress, what may make a score untrue is still not kept from the user."""

    def say(self, text: str) -> None:
        if text.startswith("Warning: "):
            warnings.warn(one_line(text.removeprefix("Warning: ")), stacklevel=1)
