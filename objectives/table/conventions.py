"""One decimal mark and one order of day and month for a whole file of new rows.

They are the training table's unless the cells rule that out. Rows are read a batch at a time, so a batch that depends
on the choice and does not show it makes the reader look ahead.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read.cells import Cells, is_text
from objectives.table.read.dates import date_order, doubtful_date
from objectives.table.read.measures import bare_numbers
from objectives.table.read.numbers import column_mark, decimal_mark, doubtful_number
from objectives.table.read.source import Expected, Source
from objectives.table.schema import Feature, Schema
from objectives.wording import listed, quoted
from spaces.errors import InputError

MARKS = {".": "point", ",": "comma"}
ORDERS = {"dmy": "day", "mdy": "month"}


def check_conventions(decimal: str | None, order: str | None) -> None:
    if decimal is not None and decimal not in MARKS:
        raise InputError(f"--decimal takes '.' or ',', not {quoted(decimal)}.")
    if order is not None and order not in ORDERS:
        raise InputError(f"--date-order takes dmy or mdy, not {quoted(order)}.")


@dataclass
class Conventions:
    source: Source
    schema: Schema
    found: Mapping[str, str]
    """The source's own name for each of the schema's columns."""
    given_decimal: str | None = None
    given_order: str | None = None
    decimal: str | None = None
    """The file's mark, once a cell has depended on it."""
    marks: dict[str, str] = field(default_factory=dict)
    orders: dict[str, str] = field(default_factory=dict)
    """These two hold what is settled for each column."""
    notes: list[str] = field(default_factory=list)

    def settle(self, batch: pa.Table) -> None:
        """Decide whatever this batch depends on. No decision is ever changed."""
        if self.decimal is None:
            self._settle_decimal(batch)
        self._settle_orders(batch)

    @cached_property
    def numbers(self) -> list[Feature]:
        schema = self.schema
        numbers = [feature for feature in schema.features if not (feature.levels or feature.date or feature.text)]
        if schema.task == "regression" and schema.target in self.found:
            numbers.append(Feature(schema.target, unit=schema.target_unit))
        return numbers

    def _whole_file(self) -> Iterator[pa.Table]:
        return self.source.batches(Expected())

    def _cells(self, feature: Feature, batch: pa.Table) -> Cells:
        return bare_numbers(batch[self.found[feature.name]], feature.unit)

    def _shown_mark(self, batch: pa.Table) -> tuple[str | None, bool]:
        """Return the mark that a batch shows, and whether any of its cells depends on the mark."""
        columns = [self._cells(feature, batch) for feature in self.numbers if feature.decimal is None]
        if mark := decimal_mark(columns):
            return mark, True
        marked = [
            pc.unique(cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))))
            for cells in filter(is_text, columns)
        ]
        cells = pa.chunked_array(marked, pa.string())
        return decimal_mark([cells], len(cells)), doubtful_number([cells], len(cells)) is not None

    def _settle_decimal(self, batch: pa.Table) -> None:
        if self.given_decimal:
            self.decimal = self.given_decimal
            self.marks = {feature.name: self.decimal for feature in self.numbers}
            return
        shown, matters = (self.source.decimal, True) if self.source.decimal else self._shown_mark(batch)
        if not matters:
            return
        shown = shown or next(filter(None, (self._shown_mark(later)[0] for later in self._whole_file())), None)
        self.decimal = shown or self.schema.decimal
        changed = []
        for feature in self.numbers:
            cells, trained = self._cells(feature, batch), feature.decimal or self.schema.decimal
            likely = trained if self.decimal == self.schema.decimal else self.decimal
            self.marks[feature.name] = column_mark(cells, likely)
            if self.marks[feature.name] != trained and is_text(cells) and not self.source.decimal:
                changed.append(feature.name)
        if changed:
            self.notes.append(
                f"Numbers in {listed(map(quoted, changed))} were read with a decimal {MARKS[self.marks[changed[0]]]}, "
                f"unlike the training table's, as cells of {self.source.name} show. --decimal overrules this."
            )

    @cached_property
    def _trained_orders(self) -> dict[str, str | None]:
        features = self.schema.features
        return {f.date: f.date_order for f in features if f.date and f.name not in self.found}

    def _settle_orders(self, batch: pa.Table) -> None:
        if self.given_order:
            self.orders = dict.fromkeys(self._trained_orders, self.given_order)
        self._take_shown_orders(batch)
        doubtful = [name for name in self._unsettled(batch) if doubtful_date(batch[self.found[name]])]
        if not doubtful:
            return
        for later in self._whole_file():
            self._take_shown_orders(later)
            if self.orders.keys() >= set(doubtful):
                return
        # A column that shows nothing follows the others, if those have left the training table's order.
        changed = {order for name, order in self.orders.items() if order != self._trained_orders[name]}
        for name in doubtful:
            order = next(iter(changed)) if len(changed) == 1 else self._trained_orders[name]
            if order and name not in self.orders:
                self._take_order(name, order)

    def _unsettled(self, batch: pa.Table) -> list[str]:
        return [name for name in self._trained_orders if name not in self.orders and is_text(batch[self.found[name]])]

    def _take_shown_orders(self, batch: pa.Table) -> None:
        for name in self._unsettled(batch):
            if order := date_order(batch[self.found[name]]):
                self._take_order(name, order)

    def _take_order(self, name: str, order: str) -> None:
        self.orders[name] = order
        if self._trained_orders[name] not in (None, order):
            self.notes.append(
                f"Dates in {quoted(name)} were read with the {ORDERS[order]} first, unlike the training table's, "
                f"as cells of {self.source.name} show. --date-order overrules this."
            )
