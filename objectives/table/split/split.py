"""How a table's rows were divided, and why. Imports no data library."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from objectives.table.options import TableOptions


@dataclass(frozen=True)
class Split:
    """Its fields are the keys of `split` in the leaderboard's JSON."""

    kind: Literal["shuffled", "ordered", "grouped", "given"]
    column: str | None
    """None for shuffled folds, and for groups that are copies of a row."""
    why: str
    other: str | None = None
    """If the table cannot show which split is meant, the rows that the other one stands for, such as "later rows"."""


@dataclass(frozen=True)
class Comparison:
    """A quick model's predictions for the same rows under two splits."""

    y: np.ndarray
    shuffled: np.ndarray
    strict: np.ndarray
    """From ordered or grouped folds."""


def requested_split(options: TableOptions) -> Split | None:
    """None if the user has left the choice to the run."""
    if options.cv is not None:
        return Split("given", options.group, "cv was given")
    if options.fold_column is not None:
        return Split("given", options.fold_column, "--fold-column was given")
    if options.order_by is not None:
        return Split("ordered", options.order_by, "--order-by was given")
    if options.group is not None:
        return Split("grouped", options.group, "--group was given")
    return Split("shuffled", None, "--shuffle was given") if options.shuffle else None
