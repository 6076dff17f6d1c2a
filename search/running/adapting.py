"""Settling what a space leaves to the table."""

from collections.abc import Sequence

import numpy as np

from objectives.metrics.losses import AbsoluteError, Deviance, PercentageError, Pinball, SquaredLogError
from objectives.metrics.metric import Metric
from objectives.prepare.categories import as_numbers
from objectives.prepare.numbers import SKEWED, skew
from objectives.prepare.ridge import Ridge
from objectives.prepare.target import TargetScale
from objectives.prepare.training import INNER_FOLDS, Training, evenly
from objectives.table.table import Table
from search.running.own_columns import with_own_columns
from spaces.space import Space
from spaces.values import Choice, Range

SAMPLE_CELLS = 200_000
SAMPLE_ROWS = (500, 5000)


def adapt_spaces(spaces: Sequence[Space], table: Table, metric: Metric) -> list[Space]:
    """Replace each "auto" by the values worth trying. A resumed run has the same table, so it gets the same."""
    spaces = [
        _with_objective(space, table, metric) if "auto" in space.params.get("objective", ()) else space
        for space in spaces
    ]
    spaces = [_without_idle_ranges(with_own_columns(space, table), table) for space in spaces]
    is_open = ["auto" in space.params.get("log_target", ()) for space in spaces]
    values = _log_target_values(table, metric) if any(is_open) else ()
    return [_with_log_target(space, values) if open_ else space for space, open_ in zip(spaces, is_open, strict=True)]


def _without_idle_ranges(space: Space, table: Table) -> Space:
    for name in () if any(table.schema.levels) else space.family.for_categories:
        if isinstance(space.params.get(name), Range):
            space = space.with_values(name, None)
    return space


def _with_objective(space: Space, table: Table, metric: Metric) -> Space:
    family, (kinds, number) = space.family, _training_losses(metric)
    if any(feature.monotone for feature in table.schema.features):  # the libraries cannot constrain the other kinds
        kinds = tuple(kind for kind in kinds if kind not in ("absolute", "relative", "quantile"))
    if not (objectives := tuple(family.objectives[kind] for kind in kinds if kind in family.objectives)):
        return space.with_values("objective", None) if family.objectives else space
    space = space.with_values("objective", Choice(objectives))
    if (parameter := family.objective_parameters.get(kinds[0])) and parameter not in space.params:
        space = space.with_values(parameter, Choice((number,)))
    if isinstance(metric, Deviance) and "auto" in space.params.get("log_target", ()):
        return space.with_values("log_target", None)  # these objectives predict a logarithm themselves
    return space


def _training_losses(metric: Metric) -> tuple[tuple[str, ...], float | None]:
    """Return the kinds of loss worth training on for this metric, the likeliest first, and the first one's number."""
    match metric:
        case AbsoluteError():
            return ("absolute", "squared"), None
        case PercentageError():
            return ("absolute", "relative"), None
        case Pinball(quantile=quantile):
            return ("quantile",), quantile
        case Deviance(power=power):
            return ("poisson" if power == 1 else "tweedie" if power < 2 else "gamma",), power
    return (), None


def _with_log_target(space: Space, values: tuple[bool | str, ...]) -> Space:
    return space.with_values("log_target", Choice(values) if values else None)


def _log_target_values(table: Table, metric: Metric) -> tuple[bool | str, ...]:
    """Both, the better first, for a skewed target that is never negative. Otherwise there is nothing to try."""
    y = table.targets.y
    if isinstance(metric, SquaredLogError) and y.min() >= 0:
        return ("log1p",)
    if table.targets.task != "regression" or y.min() < 0 or skew(y) <= SKEWED:
        return ()
    logged = TargetScale.learn(y, "fixed", log=True, non_negative=True)
    if abs(skew(logged(y))) > 0.95 * skew(y):  # as for two values, or a tail that is small beside its offset
        return ()
    rows = evenly(len(y), int(np.clip(SAMPLE_CELLS // table.x.shape[1], *SAMPLE_ROWS)))
    on_log, on_plain = (
        metric.sign * metric.of(y[rows], _quick_predictions(table, rows, scale), *table.targets.weighing(rows))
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
