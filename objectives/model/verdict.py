"""How a saved model does on labelled rows that it has never seen."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NotRequired, TypedDict

import numpy as np

from objectives.metrics.at_cut import F1, AtCut
from objectives.metrics.metric import Metric
from objectives.metrics.names import PLAIN
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import RATES
from objectives.model.model import Model


class _Scored(TypedDict):
    metric: str
    score: float | None
    rows: int
    cut: float | None


class Verdict(_Scored):
    """Its keys are those of `evaluate --format json`."""

    metrics: dict[str, float]
    confusion: NotRequired[dict[str, float]]
    weight: NotRequired[str]
    instead_of: NotRequired[str]
    unlabelled: NotRequired[int]


def verdict(
    metric: Metric,
    model: Model,
    y: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None = None,
    columns: Mapping[str, np.ndarray] | None = None,
) -> Verdict:
    """`metrics` are at the saved cut. So is `score`, unless a floor sets the metric's cut, as in tpr@1%fpr."""
    if isinstance(metric, AtCut) and metric.floor is None:
        metric = replace(metric, fixed=model.cut)
    sample, task = Sample.of(y, scores, weights, columns), model.schema.task
    needs_both_classes = isinstance(metric, AtCut) and metric.floor
    score = math.nan if needs_both_classes and len(np.unique(sample.y)) < 2 else float(metric.measure(sample).score[0])
    found: _Scored = {
        "metric": metric.name,
        "score": score if math.isfinite(score) else None,
        "rows": len(y),
        "cut": model.cut,
    }
    if task != "binary":
        return {**found, "metrics": {other.name: float(other.measure(sample).score[0]) for other in PLAIN[task]}}
    counts = replace(F1, fixed=model.cut).point(sample).pooled
    tp, fp, positives, negatives = (float(count[0]) for count in counts)
    cells = {"tp": tp, "fp": fp, "fn": positives - tp, "tn": negatives - fp}
    rates = {name: float(rate(counts)[0]) for name, rate in {**RATES, "f1": F1.formula}.items()}
    confusion = {name: int(count) if count.is_integer() else count for name, count in cells.items()}
    return {**found, "metrics": rates, "confusion": confusion}
