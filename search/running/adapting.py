"""Settling what a space leaves to the table."""

from collections.abc import Sequence

import numpy as np

from objectives.metrics.metric import Metric
from objectives.prepare.categories import as_numbers
from objectives.prepare.numbers import SKEWED, skew
from objectives.prepare.ridge import Ridge
from objectives.prepare.target import TargetScale
from objectives.prepare.training import INNER_FOLDS, Training, evenly
from objectives.table.table import Table
from spaces.space import Space
from spaces.values import Choice

SAMPLE_CELLS = 200_000
SAMPLE_ROWS = (500, 5000)


def adapt_spaces(spaces: Sequence[Space], table: Table, metric: Metric) -> list[Space]:
    """Replace `log_target = "auto"` by the values worth trying. A resumed run has the same table, so gets the same."""
    is_open = ["auto" in space.params.get("log_target", ()) for space in spaces]
    values = _log_target_values(table, metric) if any(is_open) else ()
    return [_with_log_target(space, values) if open_ else space for space, open_ in zip(spaces, is_open, strict=True)]


def _with_log_target(space: Space, values: tuple[bool, ...]) -> Space:
    return space.with_values("log_target", Choice(values) if values else None)


def _log_target_values(table: Table, metric: Metric) -> tuple[bool, ...]:
    """Both, the better first, for a skewed target that is never negative. Otherwise there is nothing to try."""
    y = table.targets.y
    if table.targets.task != "regression" or y.min() < 0 or skew(y) <= SKEWED:
        return ()
    logged = TargetScale.learn(y, "fixed", log=True, non_negative=True)
    if abs(skew(logged(y))) > 0.95 * skew(y):  # as for two values, or a tail that is small beside its offset
        return ()
    rows = evenly(len(y), int(np.clip(SAMPLE_CELLS // table.x.shape[1], *SAMPLE_ROWS)))
    on_log, on_plain = (
        metric.sign * metric.of(y[rows], _quick_predictions(table, rows, scale))
        for scale in (logged, TargetScale(non_negative=True))
    )
    return (True, False) if on_log > on_plain else (False, True)


def _quick_predictions(table: Table, rows: slice, scale: TargetScale) -> np.ndarray:
    """Out of fold, from a linear fit, and scaled to the target's mean."""
    y = table.targets.y[rows]
    training = Training(table.x[rows], scale(y), table.schema.levels, "regression", seed=0)
    ridge, raw = Ridge(as_numbers(training), training.y), np.zeros(len(y))
    for fold in range(INNER_FOLDS):
        held = training.inner_fold == fold
        raw[held] = training.y[~held].mean() + ridge.effects(training.y, np.flatnonzero(~held))[held]
    predictions = scale.restore(raw)
    return predictions * y.sum() / predictions.sum() if predictions.any() else predictions
