"""The runs in a served folder, and what the live page says of them. No run is held open between requests."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from glob import glob
from pathlib import Path
from typing import Any

from objectives.metrics.names import metric_names
from search.report.budget import Budget
from search.report.content import LeftOut, attempt, content
from search.report.page import render
from search.report.ranking import other_metrics, rankings
from search.report.subject import Subject
from search.report.tuning import progress
from search.results.folder import MANIFEST, STORE, RunFolder
from search.results.leaderboard import leaderboard
from search.serve.what_if import WhatIf
from spaces.errors import InputError

DEPTH = 3
QUIET_SECONDS = 900
"""A run that has stored nothing for this long is taken to have been killed."""
EXPLAINING_SECONDS = 3.0
WHILE_SEARCHING = LeftOut("This comes when the search has ended.")


@dataclass(frozen=True)
class ServedRun:
    """A run at one moment. It is equal to an earlier one until its store changes, so it serves as a cache's key."""

    name: str
    path: Path
    trust: bool
    stamp: tuple
    is_open: bool
    """Whether a search seems to be writing it."""

    @contextmanager
    def subject(self) -> Iterator[Subject]:
        with RunFolder(self.path) as run:
            yield Subject(run, leaderboard([run]), trust=self.trust)

    def status(self, run: RunFolder) -> str:
        if run.store.note("model_of") == run.store.version():
            return "finished"
        return "searching" if self.is_open else "stopped"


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
    store, log = _stat(path / STORE), _stat(path / f"{STORE}-wal")
    stamp = tuple((file.st_mtime_ns, file.st_size) for file in (store, log) if file and file.st_size)
    is_open = bool(log and log.st_size and time.time() - log.st_mtime < QUIET_SECONDS)
    return ServedRun(name, path, trust, stamp, is_open)


def _stat(file: Path) -> os.stat_result | None:
    try:
        return file.stat()
    except FileNotFoundError:  # the log comes and goes
        return None


@lru_cache(maxsize=8)
def run_page(served: ServedRun) -> bytes:
    with served.subject() as subject:
        status = served.status(subject.run)
        if status == "searching":  # explanations would take processor time from the search
            shown = content(subject, Budget.of(0), metrics=None)
            shown |= {name: WHILE_SEARCHING for name, part in shown.items() if isinstance(part, LeftOut)}
            form = WHILE_SEARCHING
        else:
            form = attempt(lambda: WhatIf(subject.model, subject.examples).form())
            shown = content(subject, Budget.of(EXPLAINING_SECONDS), metrics=None)
        return render("report.html", served=True, **shown, name=served.name, status=status, what_if=form)


@lru_cache(maxsize=2)
def what_if(served: ServedRun) -> WhatIf:
    with served.subject() as subject:
        return WhatIf(subject.model, subject.examples)


@lru_cache(maxsize=1000)
def summary(served: ServedRun) -> dict[str, Any]:
    try:
        with served.subject() as subject:
            run, board = subject.run, subject.board
            return {
                "name": served.name,
                "status": served.status(run),
                "target": subject.schema.target,
                "fingerprint": run.fingerprint,
                "metric": board.metric,
                "metric_words": board.metric_words,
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
def ranking(served: tuple[ServedRun, ...], metric: str | None = None) -> dict[str, Any]:
    """Only by a built-in metric: any other name would load code."""
    with ExitStack() as stack:
        runs = [stack.enter_context(RunFolder(own.path)) for own in served]
        if metric is not None and metric not in metric_names(runs[0].schema.task):
            raise InputError("The page ranks only by the metrics that it lists. For others, use `leaderboard`.")
        board = leaderboard(runs, metric)
    return {**rankings([board]), "unranked": other_metrics(board)}


def comparison(served: Sequence[ServedRun]) -> dict[str, Any]:
    runs = list(map(summary, served))
    judged = [run for run in runs if run.get("expected")]
    same_metric = len({(run["metric"], run["metric_words"]) for run in judged}) == 1
    shown = {"comparing": True, "runs": runs, "race": judged if same_metric else None}
    if len({run["fingerprint"] for run in judged}) > 1:
        return shown | {"caveat": "These runs differ in their data or folds, so their scores are not like for like."}
    try:
        return shown | {"ranking": ranking(tuple(served))}
    except InputError as error:
        return shown | {"caveat": str(error)}
