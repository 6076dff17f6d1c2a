"""Where a run's report is, and the command that uses its model."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from search.results.folder import REPORT


def next_steps(folder: Path, choice: Sequence[str] = (), purpose: str = "Next") -> list[str]:
    """`choice` holds the options that make `predict` use the model that is shown, if it is not the run's own."""
    report = folder / REPORT
    return [
        f"Report: {report}" if report.exists() else f"Write a report: {_command('report', folder)}",
        f"{purpose}: {_command('predict', folder, 'NEW.csv', *choice, '--out', 'predictions.csv')}",
    ]


def _command(name: str, folder: Path, *arguments: str) -> str:
    place = f"./{folder}" if str(folder).startswith("-") else str(folder)
    return shlex.join(["python", "-m", "search", name, place, *arguments])
