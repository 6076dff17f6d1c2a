"""Rows that are not examples: empty ones, a last row of totals, and the headers of files joined end to end."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read.cells import Cells, as_text, is_text, matches

TOTAL = r"(?i)^\s*(grand |overall )?(totals?|sum|summe|gesamt|totale|totaal)\s*:?\s*$"


def _holding(table: pa.Table, suspects: np.ndarray, names_too: bool) -> np.ndarray:
    """The suspects whose every cell is blank or, with `names_too`, its column's name."""
    rows = np.flatnonzero(suspects)
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if len(rows):
            allowed = pa.array(["", name] if names_too else [""])
            rows = rows[np.asarray(pc.is_in(_trimmed(cells.take(rows)), allowed))]
    found = np.zeros(table.num_rows, bool)
    found[rows] = True
    return found


def _trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim_whitespace(as_text(cells))


def empty_rows(table: pa.Table, suspects: np.ndarray) -> np.ndarray:
    return _holding(table, suspects, names_too=False)


def header_rows(table: pa.Table, target: str) -> np.ndarray:
    if not is_text(table[target]):
        return np.zeros(table.num_rows, bool)
    return _holding(table, np.asarray(pc.equal(_trimmed(table[target]), target)), names_too=True)


def totals_row(table: pa.Table) -> np.ndarray:
    """The last row, if one of its first cells says Total and no cell above that one does."""
    found = np.zeros(table.num_rows, bool)
    for cells in filter(is_text, table.columns[:3]):
        if matches(cells[-200:], TOTAL).any() and (says := matches(cells, TOTAL)).sum() == 1:
            after = np.arange(table.num_rows) > says.argmax()
            found = says if np.array_equal(empty_rows(table, after), after) else found
    return found
