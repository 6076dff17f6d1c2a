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
LEAST_PATIENCE, LEAST_PATIENCE_IF_LARGE, LARGE_ROWS = 10, 4, 4000
"""Trees or epochs without a gain. The first few checkpoints are too close together to show a trend, though less so
where a fold has many rows, which make its scores smooth and its epochs long."""
FEW_ROWS = 20
"""With fewer rows outside its commonest class, a fold's best stop is mostly luck. The fit then gets twice the
patience, and the other folds judge every stop."""
LEAST_GAIN = 0.001
"""A smaller share of the score is not worth the longer fit."""
CALIBRATION_SHARE = 0.7
"""A balanced or logged recipe is fitted once more, on about this share of the rows."""
SHARE_TOLERANCE, MOST_RESCALINGS = 0.1, 20
"""A fit without class weights predicts each class's share this closely, and is left as it is."""


class EarlyStopping:
    """Ends a fit when neither its loss nor its steering score improves, or when the next stop would be too late.

    Both are watched: the loss is the smoother, but it can worsen while the order of rows improves.
    """

    def __init__(self, metric: Metric, targets: Targets, split: int, seconds: float, warm_up: float) -> None:
        """Up to `warm_up` seconds of importing and compiling are not counted, as no other fold will need them."""
        loss = metric if isinstance(metric, Loss) else RMSE if targets.task == "regression" else LOG_LOSS
        self.metrics = (steering_metric(metric, targets.task), loss)
        self.weights, self.columns = targets.weighing(targets.held_rows[split])
        self.has_classes, y = bool(targets.classes), targets.y[targets.held_rows[split]]
        self.is_noisy = len(y) - (np.bincount(y.astype(int)).max() if self.has_classes else 0) < FEW_ROWS
        self.least_patience = LEAST_PATIENCE_IF_LARGE if len(y) >= LARGE_ROWS else LEAST_PATIENCE
        self.seconds, self.counted_from = seconds, time.perf_counter() + warm_up
        self.stops: list[int] = []
        self.curves: tuple[list[float], list[float]] = ([], [])

    def go_on(self, prepared: Prepared, fit: Fit) -> bool:
        stop = fit.stops[len(self.stops)]
        self.stops.append(stop)
        scores = prepared.restore(fit.scores[stop])
        for_loss = _with_true_shares(scores, prepared.held_y, self.weights) if self.has_classes else scores
        for metric, own, curve in zip(self.metrics, (scores, for_loss), self.curves, strict=True):
            curve.append(metric.sign * metric.of(prepared.held_y, own, self.weights, self.columns))
        fit.best_stop = self.best_stop
        gained = max(map(_last_gain, self.curves))
        patience = 2 * PATIENCE if self.is_noisy else PATIENCE
        if len(self.stops) - 1 - gained >= patience and stop - self.stops[gained] >= self.least_patience:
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
        if self.is_noisy:
            return self.stops
        past_the_gain = self.stops[: _last_gain(self.curves[1]) + 2][-1]
        return [stop for stop in self.stops if stop <= max(self.best_stop, past_the_gain)]


def _with_true_shares(scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Class weights inflate a class's probabilities, so the loss would rise even while the fit is learning."""
    by_class = np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
    true = np.bincount(y.astype(int), weights, by_class.shape[1])
    for _ in range(MOST_RESCALINGS):
        predicted = by_class.sum(axis=0) if weights is None else weights @ by_class
        ratios = (true + 1) / (predicted + 1)
        if np.abs(ratios - 1).max() <= SHARE_TOLERANCE:
            break
        by_class = by_class * ratios
        by_class /= by_class.sum(axis=1, keepdims=True)
    return by_class[:, 1] if scores.ndim == 1 else by_class


def _last_gain(values: Sequence[float]) -> int:
    """The position of the last value that clearly gained on all before it."""
    best = 0
    for position, value in enumerate(values):
        if value > values[best] + LEAST_GAIN * abs(values[best]):
            best = position
    return best
