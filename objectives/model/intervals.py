"""Prediction intervals for a regression, from quantiles of the out-of-fold errors of rows with a like prediction."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from objectives.model.error_scale import ColumnScale, learn_scales
from objectives.prepare.training import evenly
from objectives.table.schema import Schema
from objectives.targets import Targets
from spaces.annotations import JsonObject
from spaces.errors import InputError

LEVELS = (0.0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
KNOTS = 21
LEAST_SHARE = 1 / 15
ROWS_OUTSIDE = 10
"""A level is measured on enough neighbouring rows that about this many fall outside its interval."""
LEAST_ROWS_FOR_INPUTS = 300
MOST_ROWS, CHECKED_ROWS = 100_000, 10_000
LEAST_MISSES, MOST_MISSES = 0.85, 1.6
"""As multiples of the promised misses, these are the least over all rows and the most around any prediction."""


@dataclass(frozen=True)
class Band:
    """How far one level's interval reaches below and above a prediction, at a few predicted values."""

    level: float
    predicted: list[float]
    below: list[float]
    above: list[float]

    def reach(self, predictions: np.ndarray) -> np.ndarray:
        return np.array([np.interp(predictions, self.predicted, side) for side in (self.below, self.above)])


@dataclass(frozen=True)
class ErrorBands:
    """A summary of a model's errors that holds no row, so it can travel with an exported model."""

    bands: tuple[Band, ...]
    non_negative: bool
    scales: tuple[ColumnScale, ...] = ()

    @classmethod
    def learn(cls, targets: Targets, predictions: np.ndarray) -> "ErrorBands":
        """`predictions` are out of fold. Further repeats hold the same rows again, so only the first is used."""
        return cls._of(_SortedErrors.of(targets, predictions[0], np.ones(len(targets.y))))

    def by_inputs(
        self, targets: Targets, predictions: np.ndarray, schema: Schema, rows: np.ndarray, x: np.ndarray
    ) -> "ErrorBands":
        """If inputs plainly tell where errors are larger, learn again from the sample `rows`, whose inputs are `x`."""
        counted = _is_counted(targets)[rows]
        rows, x, predicted = rows[counted], x[counted], predictions[0, rows[counted]]
        if len(rows) < LEAST_ROWS_FOR_INPUTS:
            return self
        low, high = self.around(predicted, 0.8)
        usual = high - low + 0.05 * (high - low).mean()
        if not usual.all() or not (scales := learn_scales(schema, x, np.abs(targets.y[rows] - predicted) / usual)):
            return self
        factors = np.full(len(targets.y), np.nan)
        factors[rows] = replace(self, scales=scales).factors(x)
        return replace(self._of(_SortedErrors.of(targets, predictions[0], factors)), scales=scales)

    @classmethod
    def _of(cls, errors: "_SortedErrors") -> "ErrorBands":
        # Even the range of n errors covers only (n - 1) / (n + 1) of new rows.
        levels = [level for level in LEVELS if level <= (len(errors.y) - 1) / (len(errors.y) + 1)]
        return cls(tuple(map(errors.band, levels)), errors.non_negative)._calibrated(errors)

    def _calibrated(self, errors: "_SortedErrors") -> "ErrorBands":
        """Where many rows have the same target, their intervals cover nearly all, and the others can be narrower."""
        bands, rows = [], evenly(len(errors.y), CHECKED_ROWS)
        for band in self.bands:
            low, high = self.around(errors.predicted[rows], band.level, errors.factors[rows])
            covered = np.average((low <= errors.y[rows]) & (errors.y[rows] <= high), weights=errors.weights[rows])
            stands_for = np.clip(1 - (1 - covered) / LEAST_MISSES, band.level, 1 - (1 - band.level) / MOST_MISSES)
            bands.append(replace(band, level=float(stands_for)))
        higher = [band for before, band in pairwise(bands) if band.level > before.level]
        return replace(self, bands=(bands[0], *higher))

    @classmethod
    def from_json(cls, saved: JsonObject) -> "ErrorBands":
        scales = tuple(ColumnScale(**scale) for scale in saved.get("scales", ()))
        return cls(tuple(Band(**band) for band in saved["bands"]), saved["non_negative"], scales)

    @property
    def highest_level(self) -> float:
        return max(level for level in LEVELS if level <= self.bands[-1].level)

    def factors(self, x: np.ndarray) -> np.ndarray:
        """How much each row's inputs widen its interval."""
        return np.prod([np.ones(len(x)), *(scale(x) for scale in self.scales)], axis=0)

    def around(
        self, predictions: np.ndarray, level: float, factors: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `low` and `high`. They hold the prediction, and the interval of every lower level."""
        reach, last_level = np.zeros((2, len(predictions))), -1e-9
        for band in self.bands:
            share = min(1.0, (level - last_level) / (band.level - last_level))
            reach += share * np.maximum(band.reach(predictions) - reach, 0)
            if (last_level := band.level) >= level:
                break
        reach *= factors
        floor = 0.0 if self.non_negative else -np.inf
        # The ends have the predictions' precision, so that rounding cannot put a prediction outside them.
        low, high = np.maximum([predictions - reach[0], predictions + reach[1]], floor).astype(predictions.dtype)
        return low, high


@dataclass(frozen=True)
class _SortedErrors:
    """The scored rows, in the order of their predictions."""

    predicted: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    factors: np.ndarray
    non_negative: bool

    @classmethod
    def of(cls, targets: Targets, predicted: np.ndarray, factors: np.ndarray) -> "_SortedErrors":
        """A row whose factor is NaN is left out."""
        # Shuffling first keeps the file's order from deciding which of the rows with one prediction are neighbours.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(_is_counted(targets) & ~np.isnan(factors)))
        rows = rows[np.argsort(predicted[rows[:MOST_ROWS]], kind="stable")]
        weights = np.ones(len(rows)) if targets.weights is None else targets.weights[rows]
        return cls(predicted[rows].astype(float), targets.y[rows], weights, factors[rows], bool(targets.y.min() >= 0))

    def band(self, level: float) -> Band:
        rows = len(self.y)
        needed = ROWS_OUTSIDE / min(1 - level, 0.1) * rows / effective_rows(self.weights)
        size = min(rows, math.ceil(max(LEAST_SHARE * rows, needed)))
        starts = np.unique(np.linspace(0, rows - size, KNOTS).astype(int))
        knots = np.array([self._knot(slice(start, start + size), level) for start in starts])
        # Windows that share their mean prediction, as all of a constant model's do, become one knot.
        predicted, knot_of = np.unique(knots[:, 0].astype(np.float32), return_inverse=True)
        below, above = (np.bincount(knot_of, side) / np.bincount(knot_of) for side in knots.T[1:])
        return Band(level, predicted.tolist(), below.tolist(), above.tolist())

    def _knot(self, window: slice, level: float) -> tuple[float, float, float]:
        predicted, y, weights = self.predicted[window], self.y[window], self.weights[window]
        errors, tail = (y - predicted) / self.factors[window], (1 - level) / 2
        if self.non_negative and weights[y == 0].sum() > tail * weights.sum():
            # Where zeros are common, as with claims, the interval starts at 0 and all its misses lie above it.
            [high] = _quantiles(errors, weights, [level])
            return predicted.mean(), (predicted / self.factors[window]).max(), high
        low, high = _quantiles(errors, weights, [tail, 1 - tail])
        return predicted.mean(), -low, high


def _is_counted(targets: Targets) -> np.ndarray:
    return (targets.fold_of[0] >= 0) & (True if targets.weights is None else targets.weights > 0)


def effective_rows(weights: np.ndarray) -> float:
    """This many rows of equal weight would give a mean that is as precise (Kish's effective sample size)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _quantiles(values: np.ndarray, weights: np.ndarray, shares: list[float]) -> np.ndarray:
    """A new value falls below the k-th of n values with a probability of k / (n + 1), so that is its place."""
    order, rows = np.argsort(values), effective_rows(weights)
    middles = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return np.interp(shares, 0.5 + (middles - 0.5) * rows / (rows + 1), values[order])


def parse_level(value: str | float) -> float:
    """90%, 90 and 0.9 all mean the same."""
    text = str(value).strip()
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        level = round(number / 100 if text.endswith("%") or number > 1 else number, 9)
        if 0.1 <= level < 1:
            return level
    raise InputError(
        f"--interval {text[:40]} is not a share of rows to cover. Give one from 10% to 99.9%, such as 90%."
    )
