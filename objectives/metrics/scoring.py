"""Everything that a leaderboard row says about a candidate's out-of-fold predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from objectives.metrics import confusion
from objectives.metrics.at_cut import F1, AtCut
from objectives.metrics.metric import Metric
from objectives.metrics.names import PLAIN, TIE_BREAKS
from objectives.metrics.own import Own
from objectives.metrics.sample import Sample, samples
from objectives.targets import Targets, Task

BATCH_CELLS = 150_000
"""Batches this small stay in the processor's cache."""
MOST_CHECKED_CELLS = 1_000_000
RATES = {"recall": confusion.recall, "precision": confusion.precision, "fpr": confusion.fpr}


@dataclass(frozen=True)
class Score:
    value: float
    tie_break: float
    """A smooth measure, higher is better: it orders equal scores and steers a search by a noisy metric."""
    by_fold: list[float | None]
    metrics: dict[str, float]
    cut: float | None = None
    marked: bool = False
    """Whether it reached its score by flagging nearly every row, or nearly none."""


def operating_metric(metric: Metric) -> AtCut:
    """The metric whose best cut a binary candidate is used at."""
    return metric if isinstance(metric, AtCut) else F1


def check_metric(metric: Metric, targets: Targets) -> None:
    """Refuse a metric that cannot score these rows, or that would rank the worst model first."""
    truth = Sample.of(targets.y, targets.y, targets.weights, targets.columns)
    if isinstance(metric, Own):
        truth = truth.only(slice(None, None, 1 + math.prod(targets.shape[1:]) // MOST_CHECKED_CELLS))
        if targets.task == "multiclass":
            truth = replace(truth, scores=np.eye(targets.classes)[None, truth.y.astype(int)])
        metric.check_direction(truth)
    elif metric.columns or targets.task == "regression":
        metric.measure(truth)


def batches(predictions: Sequence[np.ndarray], most: int = 64) -> Iterator[np.ndarray]:
    # Freeing one large block makes glibc keep memory between batches, which saves a quarter of the time in page faults.
    np.empty(30_000_000, np.uint8)
    size = min(most, max(1, BATCH_CELLS // predictions[0].size)) if len(predictions) else 1
    return (np.stack(predictions[start : start + size]) for start in range(0, len(predictions), size))


def score_all(metric: Metric, targets: Targets, predictions: Sequence[np.ndarray]) -> list[Score]:
    return [score for batch in batches(predictions) for score in _score_batch(metric, targets, batch)]


def _score_batch(metric: Metric, targets: Targets, batch: np.ndarray) -> Iterator[Score]:
    repeats = [_figures(metric, targets.task, sample) for sample, _ in samples(targets, batch)]
    by_fold = np.concatenate([figures.pop("by_fold") for figures in repeats]).T.tolist()
    means = {name: np.mean([figures[name] for figures in repeats], axis=0).tolist() for name in repeats[0]}
    for index, folds in enumerate(by_fold):
        own = {name: values[index] for name, values in means.items()}
        value, tie_break, cut, marked = (
            own.pop("value"),
            own.pop("tie_break"),
            own.pop("cut", None),
            own.pop("marked", 0),
        )
        yield Score(value, tie_break, [None if math.isnan(fold) else fold for fold in folds], own, cut, marked >= 0.5)


def _figures(metric: Metric, task: Task, sample: Sample) -> dict[str, np.ndarray]:
    tie_break = TIE_BREAKS[task]
    figures = {"tie_break": tie_break.sign * tie_break.measure(sample).score}
    if task == "binary":
        operating = operating_metric(metric)
        point = operating.point(sample)
        measured = operating.read(sample, point) if operating is metric else metric.measure(sample)
        figures |= {"cut": point.cut, **{name: rate(point.pooled) for name, rate in RATES.items()}}
        if operating.sane is not None:
            figures["marked"] = ~operating.sane.holds(point.pooled)
    else:
        measured = metric.measure(sample)
        figures |= {other.name: other.measure(sample).score for other in PLAIN[task]}
    return {**figures, "value": measured.score, "by_fold": measured.by_fold}
