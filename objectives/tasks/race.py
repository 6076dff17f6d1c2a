"""Judging a recipe before all its folds are fitted."""

import time
from collections.abc import Sequence

from objectives.learners.base import Fit
from objectives.metrics.metric import Metric
from objectives.metrics.names import LOG_LOSS, RMSE, TIE_BREAKS
from objectives.metrics.scoring import Score
from objectives.targets import Targets, Task
from objectives.tasks.folds import Prepared

PATIENCE = 2
LEAST_GAIN = 0.001


def race_order(targets: Targets) -> list[int]:
    """The splits in the order that they are fitted. The last block of an ordered table trains on the most rows."""
    return sorted(range(targets.splits), reverse=targets.ordered)


def race_splits(targets: Targets) -> list[int]:
    return race_order(targets)[: 2 if targets.folds > 3 else 1]


def steering_metric(metric: Metric, task: Task) -> Metric:
    return metric if metric.smooth else TIE_BREAKS[task]


def steering_value(metric: Metric, score: Score) -> float:
    return metric.sign * score.value if metric.smooth else score.tie_break


def loss_metric(task: Task) -> Metric:
    """The smoothest measure there is, for telling whether a fit still improves."""
    return RMSE if task == "regression" else LOG_LOSS


def last_gain(losses: Sequence[float]) -> int:
    """The position of the last stop that clearly gained on all before it."""
    best = 0
    for position, loss in enumerate(losses):
        if loss < losses[best] * (1 - LEAST_GAIN):
            best = position
    return best


class Patience:
    """Ends a raced fit once its stops no longer improve, or the next would take too long.

    This only decides which stops exist: those that every fold has reached.
    """

    def __init__(self, task: Task, seconds_a_fit: float, once: float, by_loss: bool) -> None:
        """Up to `once` seconds of getting ready will not be spent again. Without `by_loss`, only time ends it."""
        self.by_loss = by_loss
        self.loss, self.seconds_a_fit = loss_metric(task), seconds_a_fit
        self.losses: list[float] = []
        self.began = time.perf_counter() + once

    def go_on(self, prepared: Prepared, fit: Fit) -> bool:
        stop, following = fit.stops[len(fit.scores) - 1 : len(fit.scores) + 1]
        if self.by_loss:
            self.losses.append(self.loss.of(prepared.held_y, prepared.restore(fit.scores[stop])))
        stale = len(self.losses) - 1 - last_gain(self.losses) >= PATIENCE
        getting_ready = max(0.0, fit.started - self.began)
        return not stale and getting_ready + fit.seconds[stop] * following / stop <= self.seconds_a_fit
