"""A table that is ready to search."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from objectives.table.schema import Schema
from objectives.table.split.split import Comparison, Split
from objectives.table.texts import Texts
from objectives.table.weighing import Weighing
from objectives.targets import Targets

SAMPLE_ROWS, SAMPLE_CELLS = 5000, 250_000
FEWEST_ROWS = 5
"""No figure that is meant to be shared describes fewer rows than this."""


@dataclass(frozen=True)
class Segments:
    """The parts of the table by one column of `--by`."""

    names: np.ndarray
    codes: np.ndarray
    """Each row's position in `names`."""


@dataclass(frozen=True)
class Table:
    x: np.ndarray
    """(rows, features) of float64 in file order, without the holdout. NaN is missing; a category is its position."""
    targets: Targets
    schema: Schema
    fingerprint: str
    """A hash of the values, labels and folds: the same however the file was saved."""
    facts: tuple[str, ...] = ()
    """What was understood, a line each: rows, columns used and left out, classes, folds."""
    warnings: tuple[str, ...] = ()
    """What the checks found, each with its meaning for the score."""
    holdout: tuple[np.ndarray, np.ndarray] | None = None
    """Its x and y."""
    positions: np.ndarray | None = None
    """Where the rows of `x` stood among the source's, if any were left out."""
    unscored: np.ndarray | None = None
    """The positions of rows that were set aside with the holdout, but are too close to searched ones to be scored."""
    split: Split | None = None
    """None for a table that was read again, since its run has the record."""
    comparison: Comparison | None = None
    sample_ids: dict[str, list[str]] | None = None
    """If the source has a column of ids, this holds its name and its cells in the rows of the `sample`."""
    holdout_weighing: Weighing = field(default_factory=Weighing)
    holdout_texts: Texts = field(default_factory=Texts)
    texts: Texts = field(default_factory=Texts)
    """This is the free text whose keys are in `x`."""
    segments: Mapping[str, Segments] = field(default_factory=dict)
    """This is empty for a table that was read again, since its run has them."""

    @property
    def sample(self) -> np.ndarray:
        """The rows of `x` that a run's folder keeps for its report."""
        rows, columns = self.x.shape
        count = min(rows, SAMPLE_ROWS, max(100, SAMPLE_CELLS // columns))
        return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


class TableChanged(Exception):
    """The source does not hold the rows that the run was made with."""


@dataclass(frozen=True)
class SavedTable:
    """What a run keeps of its table. The fields are those of `Table`."""

    schema: Schema
    targets: Targets
    positions: np.ndarray | None
    fingerprint: str
    facts: tuple[str, ...]
    unscored: np.ndarray | None
