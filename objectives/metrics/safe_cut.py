"""The cut to save with a model: one whose promise holds on new rows, not only in hindsight."""

import math
from typing import NamedTuple

import numpy as np

from objectives.metrics import confusion
from objectives.metrics.at_cut import Floor
from objectives.metrics.confusion import Confusion
from objectives.metrics.curve import NEVER
from objectives.metrics.metric import Metric
from objectives.metrics.sample import Sample, samples
from objectives.metrics.scoring import operating_metric
from objectives.targets import Targets

LUCK = 0.44
"""A winner had lucky rows near its cut. This many standard errors, set by simulation, make up for it."""


class SafeCut(NamedTuple):
    cut: float
    caveat: str | None = None
    """What can be promised instead, where the table is too small for the metric's promise."""


def safe_cut(metric: Metric, targets: Targets, predictions: np.ndarray) -> SafeCut:
    cuts = [_one_repeat(metric, sample) for sample, _ in samples(targets, predictions[None])]
    return SafeCut(float(np.mean([cut for cut, _ in cuts])), cuts[0].caveat)


def too_few_rows(metric: Metric, y: np.ndarray, weights: np.ndarray | None = None) -> str | None:
    """With n rows of a class, even a cut beyond them all is passed by 1 in n + 1 new ones."""
    floor = operating_metric(metric).floor
    if floor is None or floor.rate not in (confusion.fpr, confusion.recall):
        return None
    label, noun, share = (0, "negative", floor.value) if floor.at_most else (1, "positive", 1 - floor.value)
    rows = int((y == label).sum()) if weights is None else round(_effective_rows(weights[y == label]))
    if share * (rows + 1) >= 1:
        return None
    promise = f"an FPR of {1 / (rows + 1):.2%}" if floor.at_most else f"a recall of {rows / (rows + 1):.2%}"
    effective = "" if weights is None else "effective "
    needed = f" It takes at least {math.ceil(1 / share) - 1:,}." if share else ""
    return (
        f"{rows:,} {effective}{noun} rows are too few for {metric.name}: the score depends on a single one, "
        f"and the most that a decision threshold can promise on new rows is {promise}.{needed}"
    )


def _one_repeat(metric: Metric, sample: Sample) -> SafeCut:
    operating, scores = operating_metric(metric), sample.scores[0]
    floor, weights = operating.floor, np.ones(len(scores)) if sample.weights is None else sample.weights
    if floor is None or floor.rate is confusion.flagged_per_positive:
        return SafeCut(float(operating.point(sample).cut[0]))
    if floor.rate is confusion.precision:
        return _for_precision(sample, floor, weights[sample.y == 0])
    if floor.rate is confusion.fpr:
        passed_by_few = -_order_statistic(-scores[sample.y == 0], weights[sample.y == 0], floor.value)
        # One step up in single precision, so that rows tied with that negative stay unflagged in every library.
        cut = min(float(np.nextafter(np.float32(passed_by_few), np.float32(2))), NEVER)
    else:
        cut = _order_statistic(scores[sample.y == 1], weights[sample.y == 1], 1 - floor.value)
    return SafeCut(cut, too_few_rows(metric, sample.y, sample.weights))


def _effective_rows(weights: np.ndarray) -> float:
    """Return how many rows of equal weight would tell as much (Kish 1965). A large weight is no more evidence."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def _order_statistic(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """A value that, on average, at most `share` of new values fall below: the k-th lowest of n gives k / (n + 1)."""
    rows, order = _effective_rows(weights), np.argsort(values)
    rank = share * (rows + 1)
    rank -= LUCK * math.sqrt(rank * (1 - share))
    return float(np.interp(rank, np.cumsum(weights[order]) * (rows / weights.sum()), values[order]))


def _for_precision(sample: Sample, floor: Floor, negatives: np.ndarray) -> SafeCut:
    """The last cut that keeps a floor sits on a lucky run of positives, so count some false alarms more."""
    counts = Confusion.of(sample.fold_counts.sum(axis=0))
    one = negatives.sum() / (_effective_rows(negatives) or 1)
    wary = confusion.precision(counts._replace(fp=counts.fp + one + 2 * LUCK * np.sqrt(one * counts.fp)))[0]
    if (kept := np.flatnonzero(wary >= floor.value)).size:
        return SafeCut(float(sample.curve.cuts[0, kept[-1]]))
    caveat = (
        f"No decision threshold can promise a precision of {floor.value:.0%} on new rows; "
        f"the saved one should give {wary.max():.0%}."
    )
    return SafeCut(float(sample.curve.cuts[0, wary.argmax()]), caveat)
