"""Turning a category's position into the columns that a learner takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from objectives.prepare.means import outputs_of, target_means
from objectives.prepare.ridge import Ridge
from objectives.prepare.training import Training
from objectives.targets import Task
from spaces.annotations import JsonObject

MOST_ONE_HOT = 64
FEWEST_ONE_HOT = 8
ONE_HOT_CELLS = 100_000_000
TARGET_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Lookup:
    """Every encoding of one column is a table to look its values up in."""

    row_of: np.ndarray
    """For each level, and last for a missing value, its row of `table`."""
    table: np.ndarray
    new_row: int | None = None
    """The row for a category that the training table lacks, which comes as -1. Without one, it counts as missing."""

    def __call__(self, column: np.ndarray) -> np.ndarray:
        rows = self.row_of[positions(column, len(self.row_of) - 1)]
        return self.table[rows if self.new_row is None else np.where(column < 0, self.new_row, rows)]

    def to_json(self) -> JsonObject:
        return {"row_of": self.row_of.tolist(), "table": to_plain(self.table), "new_row": self.new_row}

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Lookup":
        return cls(np.array(saved["row_of"], dtype=np.intp), from_plain(saved["table"]), saved.get("new_row"))


def to_plain(values: np.ndarray) -> list:
    """JSON has no NaN, so it is written as null."""
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


def from_plain(values: list) -> np.ndarray:
    return np.array(values, dtype=float)


def native(column: np.ndarray, levels: int) -> Lookup:
    return Lookup(_seen_or_missing(column, levels), np.append(np.arange(levels), np.nan)[:, None])


def most_columns(training: Training) -> int:
    """The most columns that one category may become; fewer on a table that they would make too large to hold."""
    cells = len(training.y) * max(1, int(np.count_nonzero(training.levels)))
    return min(max(ONE_HOT_CELLS // cells, FEWEST_ONE_HOT), MOST_ONE_HOT)


def one_hot(column: np.ndarray, levels: int, width: int) -> Lookup:
    """A column for each value in the training rows, missing included. Beyond `width`, the rarest share the last."""
    counts = np.bincount(positions(column, levels), minlength=levels + 1)
    seen = np.flatnonzero(counts)
    own = seen if len(seen) <= width else np.sort(np.argsort(-counts, kind="stable")[: width - 1])
    width = min(width, len(seen))
    row_of = np.where(counts > 0, width - 1, width)
    row_of[own] = np.arange(len(own))
    return Lookup(row_of[_seen_or_missing(column, levels)], np.eye(width + 1, width))


def target(column: np.ndarray, levels: int, y: np.ndarray, task: Task, seed: int) -> tuple[Lookup, np.ndarray]:
    """The encoding for new rows, and the training rows' own values, each made without that row's label."""
    from sklearn.model_selection import KFold, StratifiedKFold
    from sklearn.preprocessing import TargetEncoder

    counts = np.zeros(1) if task == "regression" else np.unique(y, return_counts=True)[1]
    splitter = StratifiedKFold if counts.min() >= TARGET_FOLDS else KFold
    encoder = TargetEncoder(
        categories=[np.arange(levels + 1)],
        target_type=("continuous", "binary", "multiclass")[min(len(counts), 3) - 1],
        cv=splitter(min(TARGET_FOLDS, len(y)), shuffle=True, random_state=seed),
    )
    cross_fitted = encoder.fit_transform(positions(column, levels)[:, None], y)
    return Lookup(_seen_or_missing(column, levels), np.column_stack(encoder.encodings_)), cross_fitted


def means(training: Training, columns: Sequence[int], width: int) -> dict[int, tuple[Lookup, np.ndarray]]:
    """For each of the columns, up to `width` means of the target: for new rows, and the training rows' own."""
    if not columns:
        return {}
    if training.task != "regression":
        outputs = outputs_of(training, width)
        return {column: _means(training, column, outputs) for column in columns}
    # A value has few rows, so its plain mean would mostly show what those rows' other columns happened to be.
    # What those columns explain within the category's values is taken away first.
    x, y = as_numbers(training), training.y
    ridge = Ridge(x, y)
    adjusted = (y - ridge.effects(y - x[:, column], without=column) for column in columns)
    return {column: _means(training, column, own[None]) for column, own in zip(columns, adjusted, strict=True)}


def as_numbers(training: Training) -> np.ndarray:
    """The training rows, with each category as its out-of-fold mean of `y`."""
    x = training.x.copy()
    for column in np.flatnonzero(training.levels).tolist():
        x[:, column] = _means(training, column, training.y[None])[1][:, 0]
    return x


def _means(training: Training, column: int, outputs: np.ndarray) -> tuple[Lookup, np.ndarray]:
    levels = training.levels[column]
    table, own = target_means(training, positions(training.x[:, column], levels), levels + 2, outputs)
    return Lookup(np.arange(levels + 1), table, new_row=levels + 1), own


def expand(x: np.ndarray, blocks: dict[int, np.ndarray], sources: Sequence[int]) -> np.ndarray:
    """`x` with each encoded column's block in its place."""
    if not blocks:
        return x
    expanded = x.take(sources, axis=1)
    for column, block in blocks.items():
        first = sources.index(column)
        expanded[:, first : first + block.shape[1]] = block
    return expanded


def positions(column: np.ndarray, levels: int) -> np.ndarray:
    """Whole numbers, with `levels` standing for missing."""
    return np.where((column >= 0) & (column < levels), column, levels).astype(np.intp)


def _seen_or_missing(column: np.ndarray, levels: int) -> np.ndarray:
    seen = np.bincount(positions(column, levels), minlength=levels + 1) > 0
    return np.where(seen, np.arange(levels + 1), levels)
