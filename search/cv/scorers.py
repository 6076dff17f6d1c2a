"""Our metrics as scikit-learn scorers."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer_names, make_scorer

from objectives.metrics.at_cut import AtCut
from objectives.metrics.metric import Metric
from objectives.metrics.names import STAND_INS, described, is_own, parse_metric
from objectives.private.sklearn import StrOptions
from search.running.options import parse_cut
from spaces.errors import InputError

DEFAULT_CUT = 0.5


def scorer(name: str, *, cut: float | None = None, positive: object = None) -> Callable[..., float]:
    """A scorer for a metric such as "tpr@1%fpr", "recall@90%precision", "cost:fn=5,fp=1" or "pinball:0.9".

    A scorer sees one fold, so it cannot learn a cut on the others: a metric such as "f2" calls rows at `cut`, by
    default 0.5. `positive` is by default the greater label, as in scikit-learn. A cost is negated: higher is better.
    """
    metric = _metric(name, cut)
    if _is_for_regression(name):
        return make_scorer(_measure_regression, greater_is_better=metric.sign > 0, name=name)
    by_rank = isinstance(metric, AtCut) and metric.floor is not None
    return make_scorer(
        _measure,
        response_method=("predict_proba", "decision_function") if by_rank else "predict_proba",
        greater_is_better=metric.sign > 0,
        name=name,
        cut=cut,
        pos_label=positive,
    )


def with_our_scorers(scoring: Any) -> object:
    """`scoring` as SearchCV takes it, with a scorer for each name that is ours and not scikit-learn's."""
    if isinstance(scoring, list | tuple) and any(map(_is_ours, scoring)) and len(set(scoring)) == len(scoring):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {key: scorer(value) if _is_ours(value) else value for key, value in scoring.items()}
    return scorer(scoring) if _is_ours(scoring) else scoring


class OurMetricNames(StrOptions):
    def __init__(self) -> None:
        super().__init__(set())

    def is_satisfied_by(self, value: object) -> bool:
        return _is_ours(value)

    def __str__(self) -> str:
        return "the name of a foldsearch metric, such as 'tpr@1%fpr'"


def _is_ours(name: object) -> bool:
    try:
        return isinstance(name, str) and name not in get_scorer_names() and bool(_metric(name, None))
    except InputError:
        return False


def _is_for_regression(name: str) -> bool:
    kind = name.strip().lower().partition(":")[0]
    return any(kind == known.partition(":")[0] for known in described("regression"))


def _metric(name: str, cut: float | None) -> Metric:
    if is_own(name):
        raise InputError(f"'{name}' is not one of the built-in metrics. Give your own function to make_scorer.")
    if _is_for_regression(name):
        return parse_metric(name, "regression", cut)
    metric = parse_metric(name, "binary")
    if metric.columns:
        raise InputError(f"A scorer cannot see the column '{metric.columns[0]}'. Use `search.run` for {name}.")
    if cut is None and (metric.learns_cut or metric.name in STAND_INS):
        cut = DEFAULT_CUT
    return metric if cut is None else parse_metric(name, "binary", parse_cut(cut))


def _weights(sample_weight: ArrayLike | None) -> np.ndarray | None:
    return None if sample_weight is None else np.ravel(sample_weight).astype(float)


def _measure_regression(
    y_true: ArrayLike, predicted: ArrayLike, name: str, sample_weight: ArrayLike | None = None
) -> float:
    return _metric(name, None).of(np.ravel(y_true).astype(float), np.ravel(predicted), _weights(sample_weight))


def _measure(
    y_true: ArrayLike,
    scores: np.ndarray,
    name: str,
    cut: float | None,
    pos_label: object = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    y, labels = np.ravel(y_true), np.unique(y_true)
    if len(labels) > 2 or np.ndim(scores) > 1:
        raise ValueError(f"{name} is for two classes, and this target has more.")
    metric = _metric(name, cut)
    if len(labels) < 2:
        warnings.warn(f"{name} is not defined on rows that are all of one class.", UndefinedMetricWarning, stacklevel=2)
        return np.nan
    if not (scores.min() >= 0 and scores.max() <= 1):  # a decision function, of which only the order counts
        scores = np.unique(scores, return_inverse=True)[1] / len(scores)
    return metric.of(
        (y == (labels[-1] if pos_label is None else pos_label)).astype(int), scores, _weights(sample_weight)
    )
