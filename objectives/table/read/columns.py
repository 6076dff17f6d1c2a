"""A whole source in memory, with its plain numbers held as numbers and not as the far larger text."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from objectives.table import limits
from objectives.table.options import TableOptions
from objectives.table.read.calendar import first_year_around, first_year_of, holds_compact_dates
from objectives.table.read.cells import Categories, Cells, Parsed, find_categories, is_text, sample_of
from objectives.table.read.codes import WORDS, case_matters, count_spellings, na_is_a_code
from objectives.table.read.dates import date_order, doubtful_date, looks_like_dates, named_zones, parse_dates
from objectives.table.read.names import names_a_code
from objectives.table.read.numbers import decimal_mark, doubtful_number, is_zero_padded
from objectives.table.read.source import Expected, Source
from objectives.table.schema import DateRules
from objectives.table.weighing import Weighing
from objectives.wording import quoted
from spaces.errors import InputError


@dataclass(frozen=True)
class Dates:
    parsed: Parsed
    order: str | None
    rules: DateRules


@dataclass(frozen=True)
class Columns:
    cells: dict[str, Cells]
    decimal: str
    options: TableOptions
    warnings: tuple[str, ...] = ()
    positions: np.ndarray | None = None
    """Where these rows stood among the source's, if any were left out."""
    typed: bool = False
    durations: frozenset[str] = frozenset()
    """These two are the source's."""
    weighing: Weighing = field(default_factory=Weighing)

    def keep(self, wanted: np.ndarray) -> "Columns":
        """Some of the rows. The columns move one by one, so that the table is never held twice."""
        if wanted.all():
            return self
        mask = pa.array(wanted)
        cells = {name: self.cells.pop(name).filter(mask) for name in list(self.cells)}
        positions = np.flatnonzero(wanted) if self.positions is None else self.positions[wanted]
        return replace(self, cells=cells, positions=positions, weighing=self.weighing.only(wanted))

    def weighed(self, source: Source, metric_columns: Sequence[str]) -> "Columns":
        """Read the weights and the metric's columns, which must be done before finding roles uses the cells up."""
        found = {name: source.column(name, "--metric") for name in metric_columns}
        if (weight := self.options.weight) is not None:
            found[weight] = source.column(weight, "--weight")
        cells = {name: self.cells[column] for name, column in found.items()}
        weighing = Weighing.read(cells.__getitem__, weight, metric_columns, self.decimal, self.options.na)
        return replace(self, weighing=weighing)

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

    def dates(self, name: str) -> Dates | None:
        """Read a column as dates, with the hour as written. Return None if it holds something else."""
        cells, na = self.cells[name], self.options.na
        spelt_out = is_text(cells) and looks_like_dates(sample_of(cells, na))
        if not spelt_out and not holds_compact_dates(name, cells, na):
            return None
        order = self.date_order(name) if spelt_out else None
        rules = DateRules(first_year_of(name, cells), zones=named_zones(cells))
        parsed = parse_dates(cells, order, na, rules)
        if parsed.read <= 4 * parsed.unread:
            return None
        return Dates(parsed, order, replace(rules, first_year=rules.first_year or first_year_around(parsed.values)))

    def seconds(self, name: str) -> np.ndarray:
        """Return true instants, by which rows of different zones can be put in order."""
        cells = self.cells[name]
        rules = DateRules(first_year_of(name, cells), to_utc=True)
        return parse_dates(cells, self.date_order(name), self.options.na, rules).values

    def marks_as_values(self, spellings: Counter[str]) -> tuple[str, ...]:
        """Return the usual marks of a missing cell that are values in a column with these spellings."""
        if self.typed:
            return WORDS
        return ("na",) if na_is_a_code(spellings) else ()

    def categories(self, name: str) -> Categories:
        cells = self.cells[name]
        spellings = count_spellings(cells)
        return find_categories(cells, self.options.na, self.marks_as_values(spellings), case_matters(spellings))


def read_columns(source: Source, options: TableOptions, verbatim: Collection[str]) -> Columns:
    """`verbatim` columns keep their spelling, even if they hold numbers, and so do columns of codes."""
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
            plain = (
                name in expected.numbers
                if rows
                else name not in verbatim and not (names_a_code(name) or is_zero_padded(cells))
            )
            chunks[name] += (expected.convert(name, cells) if plain else cells).chunks
        rows += batch.num_rows
    if mixed := [name for name, parts in chunks.items() if len({part.type for part in parts}) > 1]:
        chunks |= _read_again(source, mixed)
    whole = {name: pa.chunked_array(parts) for name, parts in chunks.items()}
    return Columns(whole, expected.decimal, options, warnings, typed=source.typed, durations=source.durations)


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
