"""Predicting for a category that the training rows lack.

A tree has no branch for it, and would treat it as whichever known value it happens to fall beside. So the row is
predicted several times, with known values in proportion to their rows standing in, and gets the mean.
"""

from dataclasses import dataclass, field

import numpy as np

from objectives.prepare.categories import MOST_ONE_HOT, from_plain, positions, to_plain
from objectives.prepare.training import Training
from spaces.annotations import JsonObject

COPIES = 20
OFTEN_NEW = 0.02
"""Where more of a large category's rows than this are new to their inner fold, the model learns what to give them."""


@dataclass(frozen=True, eq=False)
class StandIns:
    seen: dict[int, np.ndarray] = field(default_factory=dict)
    """For each column, whether training saw each level, and last a missing value."""
    values: dict[int, np.ndarray] = field(default_factory=dict)
    """For each column, the value that stands in for an unseen one in each copy of the row."""

    @classmethod
    def learn(cls, training: Training) -> "StandIns":
        seen, values, random = {}, {}, np.random.default_rng(training.seed)
        for column, levels in enumerate(training.levels):
            if not levels:
                continue
            codes = positions(training.x[:, column], levels)
            if levels > MOST_ONE_HOT and _is_often_new(training, codes, levels):
                continue
            seen[column] = np.bincount(codes, minlength=levels + 1) > 0
            # Shuffled, so that two unseen cells of one row do not take their highest values together.
            typical = random.permutation(_typical(codes, training.y))
            values[column] = np.where(typical < levels, typical, np.nan)
        return cls(seen, values)

    def copies(self, x: np.ndarray) -> np.ndarray | None:
        """How many times each row is predicted; None if every row is predicted once."""
        unseen = np.zeros(len(x), dtype=bool)
        for column in self.seen:
            unseen |= self._is_unseen(x, column)
        return np.where(unseen, COPIES, 1) if unseen.any() else None

    def filled_in(self, x: np.ndarray, copies: np.ndarray | None) -> np.ndarray:
        if copies is None:
            return x
        x = x.repeat(copies, axis=0)
        copy_number = np.arange(len(x)) - (copies.cumsum() - copies).repeat(copies)
        for column, values in self.values.items():
            unseen = self._is_unseen(x, column)
            x[unseen, column] = values[copy_number[unseen]]
        return x

    def _is_unseen(self, x: np.ndarray, column: int) -> np.ndarray:
        seen, cells = self.seen[column], x[:, column]
        return (cells < 0) | ~seen[positions(cells, len(seen) - 1)]

    def to_json(self) -> JsonObject:
        return {
            str(column): {"seen": seen.astype(int).tolist(), "values": to_plain(self.values[column])}
            for column, seen in self.seen.items()
        }

    @classmethod
    def from_json(cls, saved: JsonObject) -> "StandIns":
        return cls(
            {int(column): np.array(own["seen"], dtype=bool) for column, own in saved.items()},
            {int(column): from_plain(own["values"]) for column, own in saved.items()},
        )


def averaged(scores: np.ndarray, copies: np.ndarray | None) -> np.ndarray:
    """One score for each row, from those of its copies."""
    if copies is None:
        return scores
    sums = np.add.reduceat(scores, copies.cumsum() - copies, dtype=float)
    return (sums.T / copies).T.astype(scores.dtype)


def _is_often_new(training: Training, codes: np.ndarray, levels: int) -> bool:
    last_fold = training.inner_fold == training.inner_fold.max()
    return np.mean(training.totals(codes, levels + 1)[1][last_fold] == 0) > OFTEN_NEW


def _typical(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The codes at even steps through the rows, taken in the order of each code's mean target."""
    counts = np.bincount(codes)
    order = np.argsort(np.bincount(codes, y) / np.maximum(counts, 1), kind="stable")
    steps = (np.arange(COPIES) + 0.5) * len(codes) / COPIES
    return order[np.searchsorted(counts[order].cumsum(), steps)]
