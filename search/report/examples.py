"""The run's sample of rows, with what the model said of each when it was held out (in the first repeat)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from objectives.table.schema import Schema
from objectives.table.texts import Texts
from search.report.bins import Bins, bin_categories, bin_column
from search.report.display import short

OUTCOMES = ["True negatives", "False positives", "False negatives", "True positives"]
MISSES = ["Far too low", "Close", "Far too high"]
MOST_GROUPS, MOST_SCREENED, WORST_ROWS = 8, 100, 12


@dataclass(frozen=True, eq=False)
class Examples:
    schema: Schema
    numbers: np.ndarray
    """Each row's place in the user's table, from 1."""
    x: np.ndarray
    y: np.ndarray
    scores: np.ndarray
    cut: float | None
    ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The table's column of ids, if it has one, with its cell in each row."""
    texts: Texts = field(default_factory=Texts)

    @cached_property
    def called(self) -> np.ndarray:
        if self.schema.task == "multiclass":
            return self.scores.argmax(axis=1)
        return self.scores if self.cut is None else (self.scores >= self.cut).astype(int)

    @cached_property
    def errors(self) -> np.ndarray:
        """1 for a row that was called wrongly; for regression, the size of the miss."""
        return (self.called != self.y).astype(float) if self.schema.labels else np.abs(self.scores - self.y)

    @cached_property
    def worst(self) -> np.ndarray:
        """The positions of the worst mistakes, the furthest from the truth first."""
        if self.schema.task == "multiclass":
            distance = 1 - self.scores[np.arange(len(self.y)), self.y.astype(int)]
        else:
            distance = np.abs(self.scores - self.y)
        order = np.argsort(-distance, kind="stable")
        return order[self.errors[order] > 0][:WORST_ROWS]

    @cached_property
    def outcomes(self) -> Bins:
        if self.schema.task == "binary":
            return Bins(OUTCOMES, 2 * self.y.astype(int) + self.called)
        if self.schema.task == "multiclass":
            return bin_categories(self.called, [f"Called {label}" for label in self.schema.labels], MOST_GROUPS)
        misses = self.scores - self.y
        return Bins(MISSES, 1 + np.sign(misses).astype(int) * (self.errors > np.quantile(self.errors, 0.8)))

    @cached_property
    def in_turns(self) -> np.ndarray:
        """Positions drawn at random from each outcome in turn, so that the first few already show every outcome."""
        groups = self.outcomes
        shuffled = np.random.default_rng(0).permutation(len(groups.index))
        by_group = shuffled[np.argsort(groups.index[shuffled], kind="stable")]
        turn = np.arange(len(by_group)) - (np.cumsum(groups.counts) - groups.counts)[groups.index[by_group]]
        return by_group[np.argsort(turn, kind="stable")]

    @cached_property
    def columns_by_errors(self) -> list[int]:
        return list(self.strengths(self.errors[None]))

    def strengths(self, values: np.ndarray) -> dict[int, float]:
        """The share of the values' variance that each column explains alone, the strongest column first.

        `values` is (series, rows). Of a wide table, only the columns that pass a quick screening are measured.
        """
        variances, found = values.var(axis=1), {}
        for column in self._screened(values):
            bins = bin_column(self.schema.features[column], self.x[:, column], 8)
            found[column] = float(np.dot([bins.explained(own) for own in values], variances) / (variances.sum() or 1))
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    def by_class(self, labels: np.ndarray) -> np.ndarray:
        """Class numbers as a series of 0 and 1 for each of the commonest classes."""
        classes = bin_categories(labels, self.schema.labels, MOST_GROUPS)
        return np.eye(len(classes.labels))[:, classes.index]

    def about(self, position: int) -> dict[str, str | int]:
        labels, score = self.schema.labels, self.scores[position]
        grouped = bool(np.abs(self.y).max() >= 1e4)
        actual, called = (
            labels[int(value)] if labels else short(value, 4, grouped)
            for value in (self.y[position], self.called[position])
        )
        return {
            "position": int(position),
            "number": f"{self.numbers[position]:,}",
            "id": next((cells[position] for cells in self.ids.values()), ""),
            "actual": actual,
            "called": called,
            "probability": short(score.max(), 3) if labels else "",
        }

    def _screened(self, values: np.ndarray) -> list[int]:
        """The columns whose quarters differ most in the values. All columns are tried at once, which is quick."""
        rows, columns = self.x.shape
        if columns <= MOST_SCREENED or rows < 4:
            return list(range(min(columns, MOST_SCREENED)))
        shuffled = np.random.default_rng(0).permutation(rows)  # Tied cells must not keep the order of a sorted file.
        order = shuffled[np.argsort(self.x[shuffled], axis=0, kind="stable")]
        spreads = sum(np.var([own[part].mean(axis=0) for part in np.array_split(order, 4)], axis=0) for own in values)
        varies = np.fmax.reduce(self.x) > np.fmin.reduce(self.x)
        return np.argsort(-spreads * varies, kind="stable")[:MOST_SCREENED].tolist()
