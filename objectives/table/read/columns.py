"""A whole source in memory, with its plain numbers held as numbers and not as the far larger text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from objectives.table import limits
from objectives.table.options import TableOptions
from objectives.table.read.cells import Cells, is_text
from objectives.table.read.dates import date_order, doubtful_date, parse_dates
from objectives.table.read.numbers import decimal_mark, doubtful_number
from objectives.table.read.source import Expected, Source
from objectives.wording import quoted
from spaces.errors import InputError


@dataclass(frozen=True)
class Columns:
    cells: dict[str, Cells]
    decimal: str
    options: TableOptions
    warnings: tuple[str, ...] = ()
    positions: np.ndarray | None = None
    """Where these rows stood among the source's, if any were left out."""

    def keep(self, wanted: np.ndarray) -> "Columns":
        """Some of the rows. The columns move one by one, so that the table is never held twice."""
        if wanted.all():
            return self
        mask = pa.array(wanted)
        cells = {name: self.cells.pop(name).filter(mask) for name in list(self.cells)}
        positions = np.flatnonzero(wanted) if self.positions is None else self.positions[wanted]
        return replace(self, cells=cells, positions=positions)

    def rows(self, wanted: np.ndarray) -> pa.Table:
        return pa.table(self.cells).filter(wanted)

    def date_order(self, name: str) -> str | None:
        """What the column shows, or else the user says, or else the table's other dates show."""
        cells = self.cells[name]
        if (order := date_order(cells) or self.options.date_order) or not (doubtful := doubtful_date(cells)):
            return order
        others = {date_order(other) for other in list(self.cells.values()) if is_text(other)} - {None}
        if len(others) != 1:
            raise InputError(
                f"Column {quoted(name)} has dates such as {quoted(doubtful)}, and none shows whether the day or the "
                "month comes first. Give --date-order dmy or --date-order mdy."
            )
        return others.pop()

    def seconds(self, name: str) -> np.ndarray:
        return parse_dates(self.cells[name], self.date_order(name), self.options.na).values


def read_columns(source: Source, options: TableOptions, verbatim: Collection[str]) -> Columns:
    """`verbatim` columns keep their spelling, even if they hold numbers."""
    _check_cells(source, source.rows)
    expected = Expected()
    batches = (batch for batch in source.batches(expected) if batch.num_rows)
    if (first := next(batches, None)) is None:
        raise InputError(f"{source.name} has no rows of data. Give a table with a row for each example.")
    expected.decimal, warnings = _choose_decimal(first.columns, options.decimal or source.decimal)
    chunks: dict[str, list[pa.Array]] = {name: [] for name in source.columns}
    rows = 0
    for batch in chain([first], batches):
        _check_cells(source, rows + batch.num_rows)
        for name, cells in zip(source.columns, batch.columns, strict=True):
            plain = name in expected.numbers if rows else name not in verbatim
            chunks[name] += (expected.convert(name, cells) if plain else cells).chunks
        rows += batch.num_rows
    if mixed := [name for name, parts in chunks.items() if len({part.type for part in parts}) > 1]:
        chunks |= _read_again(source, mixed)
    whole = {name: pa.chunked_array(parts) for name, parts in chunks.items()}
    return Columns(whole, expected.decimal, options, warnings)


def _read_again(source: Source, names: Collection[str]) -> dict[str, list[pa.Array]]:
    """The text of columns that began as numbers and then held something else."""
    whole = pa.concat_tables(batch.select(list(names)) for batch in source.batches(Expected()))
    return {name: whole[name].chunks for name in names}


def _check_cells(source: Source, rows: int) -> None:
    limits.check_limit(rows * len(source.columns), limits.CELLS, source.name, "cells", "Use a sample of its rows.")


def _choose_decimal(columns: Sequence[Cells], given: str | None) -> tuple[str, tuple[str, ...]]:
    if mark := given or decimal_mark(columns):
        return mark, ()
    if (doubtful := doubtful_number(columns)) is None:
        return ".", ()
    reading = "thousands" if "," in doubtful else "decimals"
    return ".", (
        f"Nothing shows the decimal mark, so numbers such as {doubtful} are read as {reading}. "
        "If that is wrong, give --decimal ','.",
    )
