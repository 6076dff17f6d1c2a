"""Taking logarithms of, imputing and scaling a matrix's numbers, in that order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

SKEWED = 1.0


@dataclass(frozen=True, eq=False)
class Numbers:
    """Each field has a value for every column, or is None where that step is off."""

    logged: np.ndarray | None = None
    fill: np.ndarray | None = None
    centre: np.ndarray | None = None
    spread: np.ndarray | None = None

    @classmethod
    def learn(cls, x: np.ndarray, continuous: np.ndarray, *, log: bool, impute: bool, scale: bool) -> "Numbers":
        """Columns that are not `continuous` hold categories, and stay as they are."""
        if not (log or impute or scale):
            return cls()
        logged = np.zeros(x.shape[1], dtype=bool)
        fill, centre, spread = np.zeros(x.shape[1]), np.zeros(x.shape[1]), np.ones(x.shape[1])
        for column in np.flatnonzero(continuous):
            values = x[:, column].copy()
            if (missing := np.isnan(values)).any():
                values = values[~missing]
            if not len(values):
                continue
            if log and _log_helps(values):
                logged[column], values = True, _signed_log(values)
            if impute:
                fill[column] = np.median(values)
            if impute and len(values) < len(x):
                values = np.append(values, np.full(len(x) - len(values), fill[column]))
            if scale:
                centre[column], spread[column] = values.mean(), _spread(values)
        return cls(logged if log else None, fill if impute else None, *((centre, spread) if scale else ()))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.logged is not None:
            x = x.copy()
            x[:, self.logged] = _signed_log(x[:, self.logged])
        if self.fill is not None and (missing := np.isnan(x)).any():
            x = np.where(missing, self.fill, x)
        if self.centre is not None:
            x = x - self.centre
            x /= self.spread
        return x

    def to_json(self) -> dict[str, Any]:
        return {step: values.tolist() for step, values in vars(self).items() if values is not None}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Numbers":
        return cls(**{step: np.array(values) for step, values in saved.items()})


def _signed_log(values: np.ndarray) -> np.ndarray:
    """log(1 + x), mirrored below zero so that a new row's negative value has a place too."""
    return np.sign(values) * np.log1p(np.abs(values))


def _spread(values: np.ndarray) -> float:
    """The standard deviation; 1 for a column that is constant but for rounding."""
    deviation = values.std()
    return deviation if deviation > 1e-14 * abs(values.mean()) else 1.0


def _skew(values: np.ndarray) -> float:
    standard = (values - values.mean()) / _spread(values)
    return abs(np.mean(standard * standard * standard))


def _log_helps(values: np.ndarray) -> bool:
    # The margin leaves out columns of two values, whose skew no transform changes.
    skew = _skew(values)
    return skew > SKEWED and _skew(_signed_log(values)) < skew - 1e-6
