"""A fold's training rows, and the inner folds that keep a row's own label out of its inputs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from objectives.table.texts import Texts
from objectives.targets import Task

INNER_FOLDS = 5
INNER_BLOCKS = 10
"""Rows in time order need more parts, because the first has no earlier rows to learn from."""


@dataclass(frozen=True, eq=False)
class Training:
    x: np.ndarray
    y: np.ndarray
    levels: tuple[int, ...]
    """For each column, its number of categories; 0 for a number."""
    task: Task
    seed: int
    clusters: np.ndarray | None = None
    """Each row's group or, if `ordered`, its time."""
    ordered: bool = False
    weights: np.ndarray | None = None
    text_columns: tuple[int, ...] = ()
    texts: Texts = field(default_factory=Texts)

    @cached_property
    def inner_fold(self) -> np.ndarray:
        """Each row's inner fold. The rows of one group or one time stay together."""
        clusters = np.arange(len(self.y)) if self.clusters is None else self.clusters
        if self.ordered:
            return np.searchsorted(np.sort(clusters), clusters) * INNER_BLOCKS // len(clusters)
        return self.dealt(INNER_FOLDS)

    def dealt(self, parts: int) -> np.ndarray:
        """Each row's part in a random deal of whole groups."""
        groups = None if self.ordered else self.clusters
        units = np.arange(len(self.y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        # The run's folds are drawn from the bare seed, and these must not line up with them.
        return (np.random.default_rng([self.seed, parts]).permutation(units.max() + 1) % parts)[units]

    def totals(self, codes: np.ndarray, size: int, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each code's total over all rows and, for each row, its code's total in the other (or earlier) inner folds."""
        folds = self.inner_fold.max() + 1
        cells = self.inner_fold * size + codes
        by_fold = np.bincount(cells, weights, folds * size).reshape(folds, size)
        whole = by_fold.sum(axis=0)
        others = (by_fold.cumsum(axis=0) if self.ordered else whole) - by_fold
        return whole, others.ravel()[cells]


def evenly(rows: int, most: int) -> slice:
    """At most `most` rows, spread evenly."""
    return slice(None, None, max(1, -(-rows // most)))
