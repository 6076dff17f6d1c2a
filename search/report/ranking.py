"""Leaderboards for the page. Their figures go as text, spelt by the code that `leaderboard` prints with."""

import math
import shlex
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from objectives.metrics.names import metric_names, parse_metric
from search.report.budget import Budget
from search.report.display import Figures
from search.report.subject import Subject
from search.results.folder import RunFolder
from search.results.leaderboard import Leaderboard, Row, build_leaderboard, chosen_metric
from search.results.sentences import headline, remarks
from search.text import figure

MOST_CELLS = 320_000
"""Keeps the page under 10 MB: 10,000 candidates with ten folds and ten parameters."""
OTHER_METRICS_CELLS = 27_000
FIXED_CELLS = 12
LEAST_A_FAMILY = 10
FIRST_METRICS = ("roc_auc", "tpr@1%fpr", "f1", "average_precision", "log_loss", "accuracy")
SECONDS_A_CANDIDATE, SECONDS_A_CELL, SECONDS_A_RANKING = 6e-4, 3e-7, 0.08


def rankings(boards: Sequence[Leaderboard], runs: Mapping[str, RunFolder]) -> Figures:
    """The first is listed at length, and the others' leaders. What is true under every metric is held once.

    `runs` are those that the candidates come from, by name.
    """
    listed = [_listed(board, OTHER_METRICS_CELLS if place else MOST_CELLS) for place, board in enumerate(boards)]
    finished = [finished_ids(run) for run in runs.values()] if len(runs) > 1 else []
    names: dict[tuple[str, ...], int] = {}
    candidates = {
        row.id: [
            row.family,
            float(f"{row.seconds:.5g}"),
            row.predict_us,
            names.setdefault(tuple(row.params), len(names)),
            [value if type(value) is int else str(value) for value in row.params.values()],
            [place for place, ids in enumerate(finished) if row.id in ids] or [0],
        ]
        for rows in listed
        for row in rows
    }
    return {
        "rankings": [_ranking(board, rows, runs) for board, rows in zip(boards, listed, strict=True)],
        "candidates": candidates,
        "parameters": list(names),
        "runs": list(runs),
    }


def finished_ids(run: RunFolder) -> set[str]:
    return {record.candidate.id for record in run.store.records() if record.status == "finished"}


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
    """As many leaders as fit in the cells, and the best few of every family."""
    width = max((len(row.folds) + len(row.params) for row in board.candidates), default=0)
    leaders, places, listed = cells // (FIXED_CELLS + width), Counter[str](), []
    for row in board.candidates:
        places[row.family] += 1
        if row.rank <= leaders or places[row.family] <= LEAST_A_FAMILY:
            listed.append(row)
    return listed


def _ranking(board: Leaderboard, rows: Sequence[Row], runs: Mapping[str, RunFolder]) -> Figures:
    binary, task = board.task == "binary", next(iter(runs.values())).schema.task
    others = [name for row in rows[:1] for name in row.metrics if binary or name != board.metric]
    higher_is_better = [name in metric_names(task) and parse_metric(name, task).sign > 0 for name in others]
    return {
        "metric": board.metric,
        "words": board.metric_words,
        "higher_is_better": board.higher_is_better,
        "verdict": [headline(board), *remarks(board)],
        "total": len(board.candidates),
        "columns": [("threshold", False)] * binary + list(zip(others, higher_is_better, strict=True)),
        "exports": [_export_command(run, board) for run in runs.values()],
        "saved_cut": figure(board.model_cut),
        "rows": [
            [
                row.rank,
                row.id,
                *map(figure, (row.score, row.low, row.high)),
                "marked" if row.marked else {True: "yes", False: "no", None: ""}[row.tied],
                [figure(value) for value in (*[row.cut] * binary, *map(row.metrics.get, others))],
                " ".join(map(figure, row.folds)),
            ]
            for row in rows
        ],
    }


def _export_command(run: RunFolder, board: Leaderboard) -> str:
    """Up to the candidate's id. Without the ranking's metric, the model would get the run's own threshold."""
    is_runs_own = (run.metric.name, run.metric.words) == (board.metric, board.metric_words)
    metric = [] if is_runs_own else ["--metric", board.metric]
    return shlex.join(["python", "-m", "search", "export", str(run.path), *metric, "--out", "exported", "--model"])
