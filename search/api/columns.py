"""Values that are given beside a table, as in `run(X, y)`, become columns of it."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from objectives.table.read.typed import TableLike, dense
from objectives.table.schema import Schema
from spaces.errors import InputError


def with_columns(table: TableLike, by_row: Mapping[str, object]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table with these options' values as more columns, and the columns' names."""
    frame, names = _frame(table, next(iter(by_row))), {}
    has_header = not isinstance(frame.columns, pd.RangeIndex)
    for option, values in by_row.items():
        column = _column(option, values, frame)
        name = str(option if column.name is None else column.name) if has_header else len(frame.columns)
        # A target that is taken from the table itself would be a perfect leak if it were added again.
        if not (name in frame.columns and frame[name].equals(column)):
            while name in frame.columns:
                name = f"{name}_"
            frame = pd.concat([frame, column.rename(name)], axis=1)
        names[option] = str(name)
    return frame if has_header else frame.set_axis(pd.RangeIndex(frame.shape[1]), axis=1), names


def with_target(table: TableLike, target: object, schema: Schema) -> pd.DataFrame:
    """Rows for a model to be judged on."""
    frame = _frame(table, "target").rename(columns=str)
    if not hasattr(table, "columns") or isinstance(table.columns, pd.RangeIndex):
        frame.columns = [name for name in schema.columns if name != schema.target][: frame.shape[1]]
    return frame.assign(**{schema.target: _column("target", target, frame)})


def _frame(table: TableLike, option: str) -> pd.DataFrame:
    if table is None or isinstance(table, str | PathLike):
        raise InputError(f"With a file, the {option} is one of its columns. To give its values, give a DataFrame.")
    table = dense(table)
    if not hasattr(table, "columns") and np.ndim(table) != 2:
        raise InputError(f"Give a file, a DataFrame or a 2-D array, not this {type(table).__name__}.")
    return table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table, copy=False)


def _column(option: str, values: Any, frame: pd.DataFrame) -> pd.Series:
    """Rows are matched by position, as in scikit-learn, and not by index."""
    if np.shape(values) not in ((len(frame),), (len(frame), 1)):
        raise InputError(
            f"{option} has the shape {np.shape(values)}, and the table has {len(frame):,} rows. "
            "Give a value for each row, or the name of a column."
        )
    column = pd.DataFrame(values).iloc[:, 0].set_axis(frame.index)
    return column if isinstance(column.name, str) else column.rename(None)
