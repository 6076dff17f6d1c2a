"""Taking logarithms of, imputing and scaling a matrix's numbers, in that order."""

from dataclasses import dataclass, replace

import numpy as np

from objectives.prepare.training import evenly
from spaces.annotations import JsonObject

SKEWED = 1.0
LEAST_GAP = 1e-7
"""scikit-learn's trees take values that are closer than this as equal."""
FLOAT32_STEP = float(np.finfo(np.float32).eps)
CHECKED_ROWS = 1000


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

    def sharpened(self, x: np.ndarray, continuous: np.ndarray) -> "Numbers":
        """Also centre and scale any column whose unit or offset would blur it for a tree. Others stay as they are."""
        if self.centre is not None:
            return self
        sample = np.sort(self(x[evenly(len(x), CHECKED_ROWS)]).T)
        centre, spread = np.zeros(x.shape[1]), np.ones(x.shape[1])
        for column in np.flatnonzero(continuous & _is_blurred(sample)):
            centre[column], spread[column] = _sharp_scale(sample[column])
        return replace(self, centre=centre, spread=spread) if centre.any() or (spread != 1).any() else self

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

    def to_json(self) -> JsonObject:
        return {step: values.tolist() for step, values in vars(self).items() if values is not None}

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Numbers":
        return cls(**{step: np.array(values) for step, values in saved.items()})


def _gaps(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gaps between neighbouring values, as NaN where they are only rounding, and float32's step at each."""
    gaps, sizes = np.diff(ordered), np.abs(ordered[..., 1:])
    # Arithmetic leaves gaps that are minute beside both the values and their range. Those are not worth seeing.
    width = _usual_range(ordered)
    is_rounding = (gaps <= 1e-13 * width) | ((gaps < 1e-9 * sizes) & (gaps < 1e-6 * width)) | (gaps < 1e-15 * sizes)
    return np.where(is_rounding, np.nan, gaps), FLOAT32_STEP * sizes


def _usual_range(ordered: np.ndarray) -> np.ndarray:
    """The range of the middle 80% of sorted values or, if those are all equal, of them all."""
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True) - 1, 0)
    least, low, high, most = (np.take_along_axis(ordered, last * tenths // 10, -1) for tenths in (0, 1, 9, 10))
    return np.where(high > low, high - low, most - least)


def _is_blurred(ordered: np.ndarray) -> np.ndarray:
    """For each row of sorted values, whether a tree would miss at least half of its gaps."""
    gaps, steps = _gaps(ordered)
    missed = (gaps < np.maximum(steps, 2 * LEAST_GAP)).sum(axis=1)
    return 2 * missed >= np.maximum((gaps > 0).sum(axis=1), 1)


def _sharp_scale(ordered: np.ndarray) -> tuple[float, float]:
    gaps, steps = _gaps(ordered)
    values = np.unique(ordered[~np.isnan(ordered)])
    # Centring values that span many powers of ten would blur the smallest, so only an offset is taken away.
    centre = np.median(values) if 8 * (gaps < steps).sum() > (gaps > 0).sum() else 0.0
    spread = min(values.std(), np.nanquantile(gaps, 0.1) / (1000 * LEAST_GAP))
    return centre, max(spread, np.abs(values - centre).max() * 1e-25)  # the largest must still fit in float32


def _signed_log(values: np.ndarray) -> np.ndarray:
    """log(1 + x), mirrored below zero so that a new row's negative value has a place too."""
    return np.sign(values) * np.log1p(np.abs(values))


def _spread(values: np.ndarray) -> float:
    """The standard deviation; 1 for a column that is constant but for rounding."""
    deviation = values.std()
    return deviation if deviation > 1e-14 * abs(values.mean()) else 1.0


def skew(values: np.ndarray) -> float:
    standard = (values - values.mean()) / _spread(values)
    return np.mean(standard * standard * standard)


def _log_helps(values: np.ndarray) -> bool:
    # The margin leaves out columns of two values, whose skew no transform changes.
    before = abs(skew(values))
    return before > SKEWED and abs(skew(_signed_log(values))) < before - 1e-6
