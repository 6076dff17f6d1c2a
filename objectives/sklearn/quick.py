"""scikit-learn's commonest metrics without their checks, which on a small fold take a third as long as a shared fit.

Each gives scikit-learn's number to the last bit, or ties would be ordered differently: so these follow its order of
operations, and are not our own metrics. Anything unusual is left to the metric itself.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import trapezoid
from sklearn import metrics

from objectives.private.sklearn import MultimetricScorer, Scorer, metric_in, scorers_in, with_metric, with_scorers

MOST_ROWS = 5000
MOST_REMEMBERED = 10_000
OF_CONFUSION = (
    metrics.accuracy_score,
    metrics.balanced_accuracy_score,
    metrics.f1_score,
    metrics.fbeta_score,
    metrics.matthews_corrcoef,
    metrics.precision_score,
    metrics.recall_score,
)


def quickened(scorer: Callable) -> Callable:
    """A scorer that gives the same scores."""
    if type(scorer) is MultimetricScorer:
        return with_scorers(scorer, {name: quickened(one) for name, one in scorers_in(scorer).items()})
    if type(scorer) is not Scorer:
        return scorer
    metric = metric_in(scorer)
    if metric in OF_CONFUSION:
        return with_metric(scorer, _remembering(metric))
    return with_metric(scorer, _direct(metric, OF_TWO_CLASSES[metric])) if metric in OF_TWO_CLASSES else scorer


def _remembering(metric: Callable) -> Callable:
    """Candidates often make the same number of mistakes of each kind."""
    known: dict[tuple, float] = {}

    @wraps(metric)
    def measure(y_true: ArrayLike, predicted: ArrayLike, **options: object) -> float:
        if "sample_weight" in options or not _is_usual(y_true, predicted) or len(known) > MOST_REMEMBERED:
            return metric(y_true, predicted, **options)
        (labels, actual), (calls, called) = (np.unique(own, return_inverse=True) for own in (y_true, predicted))
        cells, counts = np.unique(actual * len(calls) + called, return_counts=True)
        if (key := (tuple(labels), tuple(calls), cells.tobytes(), counts.tobytes())) not in known:
            known[key] = metric(y_true, predicted, **options)
        return known[key]

    return measure


def _direct(metric: Callable, arithmetic: Callable[[np.ndarray, np.ndarray], float | None]) -> Callable:
    @wraps(metric)
    def measure(y_true: ArrayLike, scores: np.ndarray, **options: object) -> float:
        found = None
        if not options and _is_usual(y_true, scores) and scores.dtype in (np.float32, np.float64):
            labels, actual = np.unique(y_true, return_inverse=True)
            if len(labels) == 2 and np.isfinite(scores).all() and (labels.dtype.kind != "f" or not any(labels % 1)):
                found = arithmetic(actual, scores)
        return metric(y_true, scores, **options) if found is None else found

    return measure


def _is_usual(y_true: ArrayLike, predicted: Any) -> bool:
    is_column = isinstance(predicted, np.ndarray) and predicted.ndim == 1
    return is_column and np.shape(y_true) == predicted.shape and len(predicted) <= MOST_ROWS


def _roc_auc(positive: np.ndarray, scores: np.ndarray) -> float:
    order = np.argsort(scores)[::-1]
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    hits = np.cumsum(positive[order])[ends]
    curve = np.stack([ends + 1 - hits, hits])
    if len(ends) > 2:
        curve = curve[:, np.r_[True, np.diff(curve, 2).any(axis=0), True]]
    fpr, tpr = np.insert(curve, 0, 0, axis=1) / curve[:, -1:]
    return float(trapezoid(tpr, fpr))


def _log_loss(positive: np.ndarray, scores: np.ndarray) -> float | None:
    if scores.min() < 0 or scores.max() > 1:
        return None
    least = np.finfo(scores.dtype).eps
    given = np.clip(np.where(positive, scores, 1 - scores), least, 1 - least)
    return float(np.mean(-np.log(given)))


OF_TWO_CLASSES = {metrics.roc_auc_score: _roc_auc, metrics.log_loss: _log_loss}
