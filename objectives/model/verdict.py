"""How a saved model does on labelled rows that it has never seen."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from objectives.metrics.at_cut import F1, AtCut
from objectives.metrics.metric import Metric
from objectives.metrics.names import PLAIN
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import RATES
from objectives.model.model import Model


def verdict(metric: Metric, model: Model, y: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """`metrics` are at the saved cut. So is `score`, unless a floor sets the metric's cut, as in tpr@1%fpr."""
    if isinstance(metric, AtCut) and metric.floor is None:
        metric = replace(metric, fixed=model.cut)
    one_class = model.schema.task == "binary" and len(np.unique(y)) < 2
    score = math.nan if one_class and isinstance(metric, AtCut) and metric.floor else metric.of(y, scores)
    found = {"metric": metric.name, "score": score if math.isfinite(score) else None, "rows": len(y), "cut": model.cut}
    if model.schema.task != "binary":
        return {**found, "metrics": {other.name: other.of(y, scores) for other in PLAIN[model.schema.task]}}
    counts = replace(F1, fixed=model.cut).point(Sample.of(y, scores)).pooled
    tp, fp, positives, negatives = (int(count[0]) for count in counts)
    rates = {name: float(rate(counts)[0]) for name, rate in {**RATES, "f1": F1.formula}.items()}
    return {**found, "metrics": rates, "confusion": {"tp": tp, "fp": fp, "fn": positives - tp, "tn": negatives - fp}}
