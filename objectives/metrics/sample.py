"""The rows that one repeat scored, and the candidates' scores for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from objectives.metrics.curve import Curve
from objectives.targets import Targets


@dataclass(frozen=True, eq=False)
class Sample:
    y: np.ndarray
    scores: np.ndarray
    """(candidates, rows), or (candidates, rows, classes)."""
    fold: np.ndarray
    folds: int = 1
    ordered: bool = False

    @classmethod
    def of(cls, y: np.ndarray, scores: np.ndarray) -> "Sample":
        """One candidate on one set of rows."""
        return cls(y, scores[None].astype(np.float64), np.zeros(len(y), np.intp))

    @cached_property
    def curve(self) -> Curve:
        return Curve(self.y, self.scores)

    @cached_property
    def fold_counts(self) -> np.ndarray:
        return self.curve.counts(self.fold, self.folds)

    def fold_rows(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.fold == fold) for fold in range(self.folds)]


def samples(targets: Targets, predictions: np.ndarray) -> Iterator[tuple[Sample, np.ndarray | slice]]:
    """For each repeat, its sample and which of the table's rows that holds."""
    for repeat, fold in enumerate(targets.fold_of):
        rows = np.flatnonzero(fold >= 0) if fold.min() < 0 else slice(None)
        scores = np.ascontiguousarray(predictions[:, repeat, rows], dtype=np.float64)
        yield Sample(targets.y[rows], scores, fold[rows].astype(np.intp), targets.folds, targets.ordered), rows
