"""Leaderboards for the page. Their figures go as text, spelt by the code that `leaderboard` prints with."""

import math
import time
from collections.abc import Sequence
from typing import Any

from objectives.metrics.names import metric_names
from search.report.budget import Budget
from search.report.subject import Subject
from search.results.formats import headline, remarks
from search.results.leaderboard import Leaderboard, Row, build_leaderboard, chosen_metric
from search.text import figure

MOST_CELLS = 320_000
"""Keeps the page under 10 MB: 10,000 candidates with ten folds and ten parameters."""
OTHER_METRICS_CELLS = 6_000
FIXED_CELLS = 12
FIRST_METRICS = ("roc_auc", "tpr@1%fpr", "f1", "average_precision", "log_loss", "accuracy")
SECONDS_A_CANDIDATE, SECONDS_A_CELL, SECONDS_A_RANKING = 6e-4, 3e-7, 0.08


def rankings(boards: Sequence[Leaderboard]) -> dict[str, Any]:
    """The first is listed at length, and the others' leaders. What is true under every metric is held once."""
    listed = [_listed(board, OTHER_METRICS_CELLS if place else MOST_CELLS) for place, board in enumerate(boards)]
    names: dict[tuple[str, ...], int] = {}
    candidates = {
        row.id: [
            row.family,
            f"{row.seconds:.2f}",
            names.setdefault(tuple(row.params), len(names)),
            [value if type(value) is int else str(value) for value in row.params.values()],
        ]
        for rows in listed
        for row in rows
    }
    ranked = [_ranking(board, rows) for board, rows in zip(boards, listed, strict=True)]
    return {"rankings": ranked, "candidates": candidates, "parameters": list(names)}


def other_metrics(board: Leaderboard) -> list[str]:
    """The usual ones first."""
    names = [name for name in metric_names(board.task) if name != board.metric]  # type: ignore[arg-type]
    return sorted(names, key=lambda name: FIRST_METRICS.index(name) if name in FIRST_METRICS else len(FIRST_METRICS))


def other_boards(subject: Subject, asked: Sequence[str], budget: Budget) -> list[Leaderboard]:
    """By every metric that was asked for, then by as many others as the budget allows."""
    results, boards = subject.results, {subject.board.metric: subject.board}
    cells = math.prod(results.targets.shape)
    seconds = SECONDS_A_RANKING + len(results.kept) * (SECONDS_A_CANDIDATE + cells * SECONDS_A_CELL)
    taken: list[float] = []
    for name in (*asked, *other_metrics(subject.board)):
        if name in asked or budget.allows(1.5 * max(taken) if taken else seconds):
            started, metric = time.monotonic(), chosen_metric(subject.run, name)
            if metric.name not in boards:
                boards[metric.name] = build_leaderboard(results, metric)
                taken.append(time.monotonic() - started)
    return list(boards.values())[1:]


def _listed(board: Leaderboard, cells: int) -> list[Row]:
    width = max((len(row.folds) + len(row.params) for row in board.candidates), default=0)
    return board.candidates[: max(10, cells // (FIXED_CELLS + width))]


def _ranking(board: Leaderboard, rows: Sequence[Row]) -> dict[str, Any]:
    binary = board.task == "binary"
    others = [name for row in rows[:1] for name in row.metrics if binary or name != board.metric]
    return {
        "metric": board.metric,
        "words": board.metric_words,
        "verdict": [headline(board), *remarks(board)],
        "total": len(board.candidates),
        "columns": ["cut"] * binary + others,
        "rows": [
            [
                row.id,
                *map(figure, (row.score, row.low, row.high)),
                "marked" if row.marked else {True: "yes", False: "no", None: ""}[row.tied],
                [figure(value) for value in (*[row.cut] * binary, *map(row.metrics.get, others))],
                " ".join(map(figure, row.folds)),
            ]
            for row in rows
        ],
    }
