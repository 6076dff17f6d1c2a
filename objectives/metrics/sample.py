"""The rows that one repeat scored, and the candidates' scores for them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from objectives.metrics.curve import Curve
from objectives.targets import Targets
from spaces.errors import InputError


@dataclass(frozen=True, eq=False)
class Sample:
    y: np.ndarray
    scores: np.ndarray
    """The shape is (candidates, rows), or (candidates, rows, classes)."""
    fold: np.ndarray
    folds: int = 1
    ordered: bool = False
    weights: np.ndarray | None = None
    """Each row counts this many times. None means once."""
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    """These are the table's columns that a metric asked for."""

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
        columns: Mapping[str, np.ndarray] | None = None,
    ) -> "Sample":
        """Hold one candidate's scores on one set of rows."""
        whole = cls(y, scores[None].astype(np.float64), np.zeros(len(y), np.intp), 1, False, weights, columns or {})
        return whole if weights is None else whole.only(np.flatnonzero(weights))

    def only(self, rows: np.ndarray | slice) -> "Sample":
        return replace(
            self,
            y=self.y[rows],
            scores=np.ascontiguousarray(self.scores[:, rows], dtype=np.float64),
            fold=self.fold[rows].astype(np.intp),
            weights=None if self.weights is None else self.weights[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
        )

    def reweighted(self, weights: np.ndarray) -> "Sample":
        other = replace(self, weights=weights)
        vars(other)["curve"] = self.curve  # the order of the rows is the same, and sorting is the slow part
        return other

    def column(self, name: str) -> np.ndarray:
        if name not in self.columns:
            raise InputError(f"This metric needs the column '{name}', which the run did not keep. Run again with it.")
        return self.columns[name]

    @cached_property
    def curve(self) -> Curve:
        return Curve(self.y, self.scores)

    def counts(self, part: np.ndarray, parts: int, picked: np.ndarray | None = None) -> np.ndarray:
        """Return `Curve.counts`, with the rows' weights."""
        return self.curve.counts(part, parts, picked, self.weights)

    @cached_property
    def fold_counts(self) -> np.ndarray:
        return self.counts(self.fold, self.folds)

    def by_fold(self) -> list["Sample"]:
        return [self.only(np.flatnonzero(self.fold == fold)) for fold in range(self.folds)]


def samples(targets: Targets, predictions: np.ndarray) -> Iterator[tuple[Sample, np.ndarray | slice]]:
    """For each repeat, give its sample and which of the table's rows that holds. A row of weight 0 is left out."""
    for repeat, fold in enumerate(targets.fold_of):
        counts = fold >= 0 if targets.weights is None else (fold >= 0) & (targets.weights > 0)
        rows = slice(None) if counts.all() else np.flatnonzero(counts)
        about = (fold, targets.folds, targets.ordered, targets.weights, targets.columns)
        yield Sample(targets.y, predictions[:, repeat], *about).only(rows), rows
