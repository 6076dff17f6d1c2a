"""The runs in a served folder, and what the live page says of them. No run is held open between requests."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from glob import glob
from pathlib import Path

from objectives.metrics.names import metric_names
from search.report.budget import Budget
from search.report.content import NO_ROWS, LeftOut, attempt, content
from search.report.display import Figures
from search.report.explanations import Explanations
from search.report.page import render
from search.report.ranking import other_metrics, rankings
from search.report.state import state_of
from search.report.subject import Subject
from search.report.tuning import progress
from search.results.folder import MANIFEST, STORE, RunFolder, is_being_written
from search.results.leaderboard import leaderboard
from search.serve.what_if import WhatIf
from spaces.errors import InputError

DEPTH = 3
PAGE_SECONDS, ROW_SECONDS = 3.0, 30.0
"""What a page's explanations may take, and what fitting a model to explain one row may take."""
WHILE_SEARCHING = LeftOut("This comes when the search has ended.")


@dataclass(frozen=True)
class ServedRun:
    """A run at one moment. It is equal to an earlier one until its store changes, so it serves as a cache's key."""

    name: str
    path: Path
    trust: bool
    stamp: tuple[int, int] | None
    is_searching: bool

    @contextmanager
    def subject(self, metric: str | None = None) -> Iterator[Subject]:
        with RunFolder(self.path) as run:
            yield Subject(run, leaderboard([run], metric), rows_allowed=True, trust=self.trust)


def find_runs(folder: Path, trust: bool) -> dict[str, ServedRun]:
    """By name, the newest first. A run with a link that leads out of the folder is left out."""
    folder, found = folder.resolve(), []
    # Unlike pathlib's, these two walks pass over a folder that a live run removes under them.
    for manifest in (
        folder / name for depth in range(DEPTH + 1) for name in glob("*/" * depth + MANIFEST, root_dir=folder)
    ):
        path = manifest.parent
        inside = (Path(parent, name) for parent, folders, files in os.walk(path) for name in folders + files)
        with suppress(OSError, RuntimeError):  # it was removed meanwhile, or its links go round in a circle
            if all(own.resolve().is_relative_to(folder) for own in (path, *inside)):
                found.append((manifest.stat().st_mtime, _served_run(path, folder, trust)))
    return {run.name: run for _, run in sorted(found, key=lambda pair: -pair[0])}


def _served_run(path: Path, folder: Path, trust: bool) -> ServedRun:
    name = "." if path == folder else path.relative_to(folder).as_posix().encode(errors="replace").decode()
    store = (path / STORE).stat() if (path / STORE).exists() else None
    return ServedRun(name, path, trust, store and (store.st_mtime_ns, store.st_size), is_being_written(path))


@lru_cache(maxsize=8)
def run_page(served: ServedRun, restart: str) -> bytes:
    with served.subject() as subject:
        if served.is_searching:  # Explanations would take processor time from the search.
            shown = content(subject, Budget.of(0), live=True, is_searching=True)
            shown |= {name: WHILE_SEARCHING for name, part in shown.items() if isinstance(part, LeftOut)}
            form: object = WHILE_SEARCHING
        else:
            form = attempt(lambda: WhatIf(subject.model, subject.examples).form()) if subject.board.candidates else None
            shown = content(subject, Budget.of(PAGE_SECONDS), live=True)
        return render("report.html", restart, **shown, name=served.name, what_if=form)


@lru_cache(maxsize=2)
def what_if(served: ServedRun) -> WhatIf:
    with served.subject() as subject:
        if not subject.board.candidates:
            raise InputError("No candidate has finished.")
        return WhatIf(subject.model, subject.examples)


def explained_row(served: ServedRun, position: int) -> Figures:
    return _explanations(served).single_row(position, Budget.of(0 if served.is_searching else ROW_SECONDS))


@lru_cache(maxsize=2)
def _explanations(served: ServedRun) -> Explanations:
    with served.subject() as subject:
        if subject.examples is None:
            raise InputError(NO_ROWS)
        explanations = Explanations(subject, subject.examples)
        _ = explanations.fold_models  # They are set up while the run is open.
        return explanations


@lru_cache(maxsize=1000)
def summary(served: ServedRun, metric: str | None = None) -> Figures:
    """By the run's own metric, unless another is given."""
    try:
        with served.subject(metric) as subject:
            run, board = subject.run, subject.board
            return {
                "name": served.name,
                "state": state_of(subject, served.is_searching),
                "folder": subject.folder,
                "target": subject.schema.target,
                "task": board.task,
                "fingerprint": run.fingerprint,
                "metric": board.metric,
                "metric_words": board.metric_words,
                "other_metrics": other_metrics(board),
                "family": board.candidates[0].family if board.candidates else "",
                "score": board.candidates[0].score if board.candidates else None,
                "expected": board.expected,
                "finished": board.counts["finished"],
                "seconds": subject.seconds,
                "progress": progress(subject),
            }
    except InputError as error:
        return {"name": served.name, "problem": str(error)}


@lru_cache(maxsize=16)
def ranking(served: tuple[ServedRun, ...], metric: str) -> Figures:
    """Only by a built-in metric: any other name would load code."""
    with ExitStack() as stack:
        runs = {own.name: stack.enter_context(RunFolder(own.path)) for own in served}
        if metric not in metric_names(runs[served[0].name].schema.task):
            raise InputError("The page ranks only by the metrics that it lists. For others, use `leaderboard`.")
        return rankings([leaderboard(list(runs.values()), metric)], runs)
