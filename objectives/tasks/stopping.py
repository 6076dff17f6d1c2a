"""Early stopping: how many trees or epochs a recipe is worth, judged on its first fold."""

import time
from collections.abc import Sequence

import numpy as np

from objectives.learners.base import Fit
from objectives.metrics.losses import Loss
from objectives.metrics.metric import Metric
from objectives.metrics.names import LOG_LOSS, RMSE
from objectives.targets import Targets
from objectives.tasks.evidence import steering_metric
from objectives.tasks.folds import Prepared

PATIENCE = 2
"""Checkpoints without a gain. Each is further than the last, so two of them double the fit."""
LEAST_PATIENCE = 10
"""Trees or epochs without a gain. The first few checkpoints are too close together to show a trend."""
LEAST_GAIN = 0.001
"""A smaller share of the score is not worth the longer fit."""
CALIBRATION_SHARE = 0.7
"""A balanced or logged recipe is fitted once more, on about this share of the rows."""


class EarlyStopping:
    """Ends a fit when neither its loss nor its steering score improves, or when the next stop would be too late.

    Both are watched: the loss is the smoother, but class weights make it worse while the order of rows improves.
    """

    def __init__(self, metric: Metric, targets: Targets, split: int, seconds: float, warm_up: float) -> None:
        """Up to `warm_up` seconds of importing and compiling are not counted, as no other fold will need them."""
        loss = metric if isinstance(metric, Loss) else RMSE if targets.task == "regression" else LOG_LOSS
        self.metrics = (steering_metric(metric, targets.task), loss)
        self.weighing = targets.weighing(targets.held_rows[split])
        self.seconds, self.counted_from = seconds, time.perf_counter() + warm_up
        self.stops: list[int] = []
        self.curves: tuple[list[float], list[float]] = ([], [])

    def go_on(self, prepared: Prepared, fit: Fit) -> bool:
        stop = fit.stops[len(self.stops)]
        self.stops.append(stop)
        scores = prepared.restore(fit.scores[stop])
        for metric, curve in zip(self.metrics, self.curves, strict=True):
            curve.append(metric.sign * metric.of(prepared.held_y, scores, *self.weighing))
        fit.best_stop = self.best_stop
        gained = max(map(_last_gain, self.curves))
        if len(self.stops) - 1 - gained >= PATIENCE and stop - self.stops[gained] >= LEAST_PATIENCE:
            return False
        following = fit.stops[min(len(self.stops), len(fit.stops) - 1)]
        preparing = max(0.0, fit.started - self.counted_from)
        fits = 1 + CALIBRATION_SHARE * bool(prepared.preparation.calibration)
        return preparing + fits * fit.seconds[stop] * following / stop <= self.seconds

    @property
    def best_stop(self) -> int:
        """By the steering score, and between equals by the loss."""
        return self.stops[np.lexsort(np.nan_to_num(self.curves[::-1]))[-1]]

    @property
    def useful_stops(self) -> list[int]:
        """They reach one past the last gain, since other folds may want a little more."""
        past_the_gain = self.stops[: _last_gain(self.curves[1]) + 2][-1]
        return [stop for stop in self.stops if stop <= max(self.best_stop, past_the_gain)]


def _last_gain(values: Sequence[float]) -> int:
    """The position of the last value that clearly gained on all before it."""
    best = 0
    for position, value in enumerate(values):
        if value > values[best] + LEAST_GAIN * abs(values[best]):
            best = position
    return best
