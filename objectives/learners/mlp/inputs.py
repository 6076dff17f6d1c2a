"""What a network does to the prepared columns before its first layer."""

from typing import NamedTuple

import numpy as np

SAMPLED_ROWS = 10_000
TAIL = 0.05
"""This share of a column's values at each end has no effect on its centre and spread."""
MOST_BINNED = 64
"""Each binned column widens the first layer, so a wide table bins only those with the most distinct values."""
LEAST_BIN_WIDTH = 0.02
"""Tied quantiles would otherwise make a jump, which a rounding error could cross."""


class Inputs(NamedTuple):
    """The columns are scaled robustly and clipped smoothly, and an input is added for each bin of each number."""

    centre: np.ndarray
    spread: np.ndarray
    clip: np.ndarray
    """No scaled value passes this bound. It is infinite where nothing is clipped."""
    binned: np.ndarray
    """For each bin, its column."""
    starts: np.ndarray
    widths: np.ndarray

    @classmethod
    def learn(cls, x: np.ndarray, clip: float, bins: int) -> "Inputs":
        if len(x) > SAMPLED_ROWS:
            x = x[np.random.default_rng(0).choice(len(x), SAMPLED_ROWS, replace=False)]
        x = np.sort(x.astype(float), axis=0)
        distinct = 1 + np.count_nonzero(np.diff(x, axis=0), axis=0)
        low, high = np.quantile(x, [TAIL, 1 - TAIL], axis=0)
        # The middle 90% of a normal column spans about three standard deviations.
        spread = np.where(high > low, (high - low) / 3, x.std(axis=0))
        spread = np.select([distinct == 1, distinct == 2], [1, x[-1] - x[0]], spread)
        centre, bound = x.clip(low, high).mean(axis=0), np.array(clip or np.inf, float)

        richest = np.argsort(-distinct, kind="stable")[:MOST_BINNED]
        numbers = np.sort(richest[distinct[richest] > 2])
        scaled = _clipped((x - centre) / spread, bound)
        edges = np.quantile(scaled, np.linspace(0, 1, bins + 1), axis=0)[:, numbers]
        widths = np.maximum(np.diff(edges, axis=0), LEAST_BIN_WIDTH)
        return cls(centre, spread, bound, np.tile(numbers, bins), edges[:-1].ravel(), widths.ravel())

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """A bin's input rises in a straight line from -1 at its start to 1 at its end."""
        scaled = _clipped((x - self.centre) / self.spread, self.clip)
        filled = np.clip((scaled[:, self.binned] - self.starts) / self.widths, 0, 1)
        return np.hstack([scaled, 2 * filled - 1])


def _clipped(values: np.ndarray, bound: np.ndarray) -> np.ndarray:
    return values / np.sqrt(1 + (values / bound) ** 2)
