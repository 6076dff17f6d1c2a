"""report.html: written in what time is left at the end of a run, and again in full by `report`."""

import time
from collections.abc import Sequence
from pathlib import Path

from search.files import write_whole
from search.report.budget import Budget
from search.report.content import content
from search.report.page import render
from search.report.subject import Subject
from search.results.folder import REPORT, RunFolder
from search.results.leaderboard import Leaderboard, leaderboard

RUN_SHARE = 0.06
"""The most that costly parts may add to a run's time."""
WRITING_SECONDS, SECONDS_A_CANDIDATE = 0.15, 3e-5


def write_report(run: RunFolder, board: Leaderboard, seconds: float) -> None:
    """`seconds` is what is left of the run's time limit."""
    started, subject = time.monotonic(), Subject(run, board)
    writing = WRITING_SECONDS + SECONDS_A_CANDIDATE * len(board.candidates)
    budget = Budget(started + min(seconds, RUN_SHARE * subject.seconds) - writing)
    write_whole(run.path / REPORT, render("report.html", **content(subject, budget)))


def rebuild_report(
    path: Path,
    out: Path | None = None,
    seconds: float = 60.0,
    metrics: Sequence[str] = (),
    rows: bool = True,
    trust: bool = False,
) -> Path:
    """From the run's folder alone. Returns the file written."""
    budget, out = Budget.of(seconds), out or path / REPORT
    with RunFolder(path) as run:
        shown = content(Subject(run, leaderboard([run]), rows, trust), budget, metrics)
        write_whole(out, render("report.html", **shown))
    return out
