"""Judging a candidate on one fold, so that it can be compared with its rivals before all its folds are fitted."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from objectives.metrics.metric import Metric
from objectives.metrics.names import TIE_BREAKS
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import Score
from objectives.targets import Targets, Task
from objectives.tasks.unit import Evidence, Record

BLOCKS = 10
"""Enough to estimate the noise of a difference, while each block of a small fold still holds every class."""
STANDARD_ERRORS = 1.0
"""A candidate is dropped this far behind. One that would clearly win on five folds is so far behind on the first
about one time in fifty."""


def race_order(targets: Targets) -> list[int]:
    """The splits in the order that they are fitted. The last block of an ordered table trains on the most rows."""
    return sorted(range(targets.splits), reverse=targets.ordered)


def steering_metric(metric: Metric, task: Task) -> Metric:
    """A metric that depends on a threshold is too noisy to steer a search by, so a smooth one stands in for it."""
    return metric if metric.smooth else TIE_BREAKS[task]


def steering_value(metric: Metric, score: Score) -> float:
    return metric.sign * score.value if metric.smooth else score.tie_break


def best_by_steering(metric: Metric, records: Iterable[Record | None]) -> Record | None:
    """None if none of them has finished."""
    finished = (record for record in records if record and record.score)
    return max(finished, key=lambda record: steering_value(metric, record.scored), default=None)


def fold_evidence(
    metric: Metric, targets: Targets, split: int, scores: Mapping[int, np.ndarray]
) -> dict[int, Evidence]:
    """`scores` and the result are by stop."""
    if not scores:
        return {}
    rows = targets.held_rows[split]
    block = blocks_of(targets, rows)
    stacked = np.array(list(scores.values()), dtype=np.float64)
    in_blocks = Sample(targets.y[rows], stacked, block, int(block.max()) + 1, False, *targets.weighing(rows))
    if in_blocks.weights is not None:
        in_blocks = in_blocks.only(np.flatnonzero(in_blocks.weights))
    whole = replace(in_blocks, fold=np.zeros_like(in_blocks.fold), folds=1)
    steering = steering_metric(metric, targets.task)
    # A fold of one class has no score, for every candidate alike.
    values = np.nan_to_num(steering.sign * steering.measure(whole).score)
    own = values if steering is metric else np.nan_to_num(metric.sign * metric.measure(whole).score)
    blocks = steering.sign * steering.measure(in_blocks).by_fold.T
    return {stop: Evidence(*parts) for stop, *parts in zip(scores, values, blocks, own, strict=True)}


def is_behind(own: Evidence, best: Evidence) -> bool:
    """Both were scored on the same blocks of rows, so the spread of their differences gives the noise."""
    differences = (best.blocks - own.blocks)[~np.isnan(best.blocks - own.blocks)]
    if len(differences) < 2 or own.score > best.score:
        return False
    return bool(best.steering - own.steering > STANDARD_ERRORS * differences.std(ddof=1) / np.sqrt(len(differences)))


def blocks_of(targets: Targets, rows: np.ndarray) -> np.ndarray:
    """Rows are dealt out class by class. Groups and stretches of time stay whole, since their rows are alike."""
    if targets.clusters is not None:
        cluster = np.unique(targets.clusters[rows], return_inverse=True)[1]
        return cluster * min(BLOCKS, cluster.max() + 1) // (cluster.max() + 1)
    y = targets.y[rows]
    fewest = np.bincount(y).min() if targets.task == "binary" else len(y) // 2
    block = np.empty(len(y), np.intp)
    block[np.argsort(y, kind="stable")] = np.arange(len(y)) % np.clip(fewest, 1, BLOCKS)
    return block
