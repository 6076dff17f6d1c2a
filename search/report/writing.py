"""report.html: written in the time that a run has kept for it, and again in full by `report`."""

from collections.abc import Sequence
from pathlib import Path

from search.files import write_whole
from search.report.budget import Budget
from search.report.content import content
from search.report.page import render
from search.report.subject import Subject
from search.results.folder import REPORT, RunFolder
from search.results.leaderboard import Leaderboard, leaderboard
from spaces.errors import InputError

REPORT_WITH_ROWS = "report-rows.html"
WRITING_SECONDS, SECONDS_A_CANDIDATE = 0.15, 3e-5
"""What filling the templates and writing the file take, once the figures are worked out."""


def write_report(run: RunFolder, board: Leaderboard, seconds: float) -> None:
    """Takes at most about `seconds`, unless the parts that every report has take longer."""
    # Whoever is searching a run that holds code has written that code, or has given --trust.
    subject = Subject(run, board, trust=bool(run.manifest.get("has_code")))
    budget = Budget.of(seconds - WRITING_SECONDS - SECONDS_A_CANDIDATE * len(board.candidates))
    write_whole(run.path / REPORT, render("report.html", **content(subject, budget)))


def rebuild_report(
    path: Path,
    out: Path | None = None,
    seconds: float = 60.0,
    metrics: Sequence[str] = (),
    rows: bool = False,
    trust: bool = False,
) -> Path:
    """From the run's folder alone. Returns the file written."""
    budget, out = Budget.of(seconds), out or path / (REPORT_WITH_ROWS if rows else REPORT)
    if rows and out.resolve() == (path / REPORT).resolve():
        raise InputError(f"{out} is the report that is safe to send, so it never holds rows. Choose another --out.")
    with RunFolder(path) as run:
        shown = content(Subject(run, leaderboard([run]), rows, trust), budget, metrics)
        write_whole(out, render("report.html", **shown))
    return out
