"""The labels and folds: all that a metric needs besides predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

Task = Literal["binary", "multiclass", "regression"]
ORDINARY_MEAN_WEIGHT = (0.1, 100.0)


@dataclass(frozen=True)
class Targets:
    task: Task
    y: np.ndarray
    """Class numbers from 0 (binary: 1 is positive), or the values to regress."""
    classes: int
    """0 for regression."""
    fold_of: np.ndarray
    """(repeats, rows): the fold that scores each row. -1 is the first block of an ordered table: never scored."""
    ordered: bool = False
    """Whether a fold trains only on the folds before it."""
    clusters: np.ndarray | None = None
    """For each row, the number (from 0) of its group, or of its time in rising order. None if rows are independent."""
    weights: np.ndarray | None = None
    """Each row counts this many times, in fits and in scores. None means once."""
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    """These are the table's columns that the metric asks for, such as each row's cost."""
    withheld: np.ndarray | None = None
    """(splits, rows): the rows that a split must not train on, because they are too close to those that it scores."""

    @cached_property
    def folds(self) -> int:
        return int(self.fold_of.max()) + 1

    @property
    def repeats(self) -> int:
        return len(self.fold_of)

    @property
    def splits(self) -> int:
        """A split is one fold of one repeat, numbered repeat * folds + fold."""
        return self.repeats * self.folds

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one candidate's out-of-fold predictions."""
        return (*self.fold_of.shape, self.classes) if self.task == "multiclass" else self.fold_of.shape

    @cached_property
    def held_rows(self) -> list[np.ndarray]:
        """The rows that each split scores."""
        return [np.flatnonzero(fold_of == fold) for fold_of in self.fold_of for fold in range(self.folds)]

    def cells(self, split: int) -> tuple[int, np.ndarray]:
        """The index of a split's part of the out-of-fold predictions: its repeat and its rows."""
        return split // self.folds, self.held_rows[split]

    @cached_property
    def fit_weights(self) -> np.ndarray | None:
        """Ordinary weights pass unchanged. Others are rescaled, or their unit would swamp a learner's penalties."""
        if self.weights is None:
            return None
        positive, (least, most) = self.weights[self.weights > 0], ORDINARY_MEAN_WEIGHT
        if (mean := positive.mean()) < least:
            return self.weights / mean
        return self.weights / max(positive.min(), mean / most) if mean > most else self.weights

    def weighing(self, rows: np.ndarray | slice) -> tuple[np.ndarray | None, dict[str, np.ndarray]]:
        """Return these rows' weights and columns, as `Metric.of` takes them."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return None if self.weights is None else self.weights[rows], columns

    def training_rows(self, split: int) -> np.ndarray:
        repeat, fold = divmod(split, self.folds)
        training = self.fold_of[repeat] < fold if self.ordered else self.fold_of[repeat] != fold
        return np.flatnonzero(training if self.withheld is None else training & ~self.withheld[split])
