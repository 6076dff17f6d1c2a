"""The form in which a learner gets a target that is a number, and the way back to the user's unit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

ORDINARY_SPREAD = (0.01, 1e9)
"""Outside this, XGBoost's least gain for a split or float32's range decides what is learnt."""
MOST_OFFSET = 1000
"""Beyond this many standard deviations from zero, float32 labels and sums lose the differences between rows."""
MOST_OVERSHOOT = 3
"""A logarithm's error multiplies, so its prediction is held to this many times the largest training value."""

Loss = Literal["mean", "quantile", "positive", "fixed"]
"""What a loss lets us do to the target. The first two allow any unit and offset, and `positive` any unit."""
LOSSES: Mapping[Loss, str] = {
    "mean": "reg:squarederror reg:linear reg:pseudohubererror regression regression_l2 l2 mse mean_squared_error "
    "rmse l2_root root_mean_squared_error huber fair squared_error friedman_mse",
    "quantile": "reg:absoluteerror reg:quantileerror regression_l1 l1 mae mean_absolute_error quantile absolute_error",
    "positive": "count:poisson reg:gamma reg:tweedie poisson gamma tweedie",
}


def loss_of(params: Mapping[str, object]) -> Loss:
    """Any other loss, such as the user's own, may depend on the target's unit, and so gets it unchanged."""
    name = params.get("objective") or params.get("criterion") or "squared_error"
    if params.get("base_score") is not None:
        return "fixed"
    return next((loss for loss, names in LOSSES.items() if name in names.split()), "fixed")


@dataclass(frozen=True)
class TargetScale:
    centre: float = 0.0
    spread: float = 1.0
    log_unit: float | None = None
    """If set, the learner fits log(1 + y / log_unit)."""
    log_limit: float = 0.0
    factor: float = 1.0
    """The mean of a logarithm lies below the logarithm of the mean. `restoring` finds what makes up for that."""
    non_negative: bool = False

    @classmethod
    def learn(cls, y: np.ndarray, loss: Loss, *, log: bool | str, non_negative: bool) -> "TargetScale":
        """An ordinary target passes unchanged, so that a fit equals the library's own."""
        scale = cls(non_negative=bool(non_negative and y.min() >= 0))
        if log in (True, "log1p") and y.max() > 0:
            unit = 1.0 if log == "log1p" else _log_unit(y)
            scale = replace(scale, log_unit=unit, log_limit=float(np.log1p(MOST_OVERSHOOT * y.max() / unit)))
        values = scale(y)
        mean, spread = float(values.mean()), float(values.std())
        if loss == "fixed" or spread <= 1e-15 * abs(mean):
            return scale
        if loss != "positive" and abs(mean) > MOST_OFFSET * spread:
            scale = replace(scale, centre=mean)
        return scale if ORDINARY_SPREAD[0] <= spread <= ORDINARY_SPREAD[1] else replace(scale, spread=spread)

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.log_unit:
            y = np.log1p(y / self.log_unit)
        return (y - self.centre) / self.spread if self._is_rescaled else y

    def restore(self, raw: np.ndarray) -> np.ndarray:
        if self._is_rescaled:
            raw = raw.astype(float) * self.spread + self.centre
        if self.log_unit:
            raw = self.factor * self.log_unit * np.expm1(raw.astype(float).clip(max=self.log_limit))
        return np.maximum(raw, 0) if self.non_negative else raw

    @property
    def _is_rescaled(self) -> bool:
        return self.centre != 0 or self.spread != 1


def _log_unit(y: np.ndarray) -> float:
    """With no zeros this gives nearly the plain logarithm. More zeros make it milder, or they would be the outliers."""
    positive = y[y > 0]
    return float(max(np.quantile(positive, 0.01) / 10, np.mean(y == 0) * positive.mean()))
