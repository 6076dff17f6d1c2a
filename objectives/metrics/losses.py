"""Metrics that are the mean of a loss on each row. Each equals scikit-learn's wherever that is defined."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objectives.metrics.confusion import ratio
from objectives.metrics.sample import Sample
from objectives.metrics.sums import Summed, add_up
from spaces.errors import InputError

EPSILON = np.finfo(np.float64).eps
LEAST_MEAN = 1e-9
"""A deviance has no value at a prediction of 0 or less, which counts as this share of the largest target."""


class Domain(NamedTuple):
    """The targets that a loss is defined for."""

    words: str
    holds: Callable[[np.ndarray], np.ndarray]
    instead: str


@dataclass(frozen=True, kw_only=True)
class Loss(Summed):
    sign: int = -1
    bounds: tuple[float, float] = (0.0, math.inf)
    root: bool = False

    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return an array of (candidates, rows)."""
        return (scores - y) ** 2

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(y, weights=weights))

    @property
    def domain(self) -> Domain | None:
        return None

    def allows(self, y: np.ndarray) -> bool:
        return self.domain is None or bool(self.domain.holds(y).all())

    def sums(self, sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
        if (domain := self.domain) and (outside := sample.y[~domain.holds(sample.y)]).size:
            raise InputError(
                f"{self.name} needs targets that are {domain.words}, but {outside.size:,} of {len(sample.y):,} "
                f"are not, such as {outside[0]:g}. Leave those rows out, or use --metric {domain.instead}."
            )
        return add_up(sample, part, parts, self.losses(sample.y, sample.scores))

    def finish(self, sums: np.ndarray) -> np.ndarray:
        mean = np.where(sums[..., 1] > 0, ratio(sums[..., 0], sums[..., 1]), np.nan)
        return np.sqrt(mean) if self.root else mean


@dataclass(frozen=True, kw_only=True)
class LogLoss(Loss):
    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if scores.ndim == 3:
            right = scores[:, np.arange(len(y)), y.astype(np.intp)]
        else:
            right = np.where(y == 1, scores, 1 - scores)
        return -np.log(np.clip(right, EPSILON, 1 - EPSILON))


@dataclass(frozen=True, kw_only=True)
class AbsoluteError(Loss):
    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.abs(scores - y)

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return _quantile(y, weights, 0.5)


@dataclass(frozen=True, kw_only=True)
class Pinball(Loss):
    quantile: float

    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.maximum(self.quantile * (y - scores), (1 - self.quantile) * (scores - y))

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return _quantile(y, weights, self.quantile)


@dataclass(frozen=True, kw_only=True)
class PercentageError(Loss):
    @property
    def domain(self) -> Domain:
        return Domain("not 0", lambda y: y != 0, "mae")

    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.abs((scores - y) / y)

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return _quantile(y, weights / np.abs(y), 0.5)


@dataclass(frozen=True, kw_only=True)
class SquaredLogError(Loss):
    @property
    def domain(self) -> Domain:
        return Domain("above -1", lambda y: y > -1, "rmse")

    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """A prediction of -1 or less has no logarithm, and counts as the nearest one that has."""
        return (np.log1p(np.maximum(scores, EPSILON - 1)) - np.log1p(y)) ** 2

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return float(np.expm1(np.average(np.log1p(y), weights=weights)))


@dataclass(frozen=True, kw_only=True)
class Deviance(Loss):
    """This is the Tweedie deviance, which is Poisson's at a power of 1 and the gamma's at 2."""

    power: float

    @property
    def domain(self) -> Domain:
        if self.power < 2:
            return Domain("0 or more", lambda y: y >= 0, "rmse")
        return Domain("above 0", lambda y: y > 0, "tweedie:1.5, which allows 0")

    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        mean, power = np.where(scores <= 0, LEAST_MEAN * (y.max(initial=0) or 1), scores), self.power
        if power == 1:
            return 2 * (y * np.log(np.where(y > 0, y, 1) / mean) - y + mean)
        if power == 2:
            return 2 * (np.log(mean / y) + y / mean - 1)
        of_mean = mean ** (1 - power) * (mean / (2 - power) - y / (1 - power))
        return 2 * (y ** (2 - power) / ((1 - power) * (2 - power)) + of_mean)


def _quantile(y: np.ndarray, weights: np.ndarray, share: float) -> float:
    order = np.argsort(y)
    reached = np.cumsum(weights[order])
    return float(y[order[reached.searchsorted(share * reached[-1])]])
