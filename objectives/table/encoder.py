"""New rows as the model's matrix, read the way the training rows were."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from objectives.table.read.cells import Cells, Parsed, keys_of, parse_categories
from objectives.table.read.dates import PARTS, date_order, doubtful_date, parse_dates
from objectives.table.read.numbers import parse_numbers
from objectives.table.schema import Feature, Schema
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    """np.column_stack, in pieces that fit the processor's cache: several times faster on long columns."""
    x = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(x), 2048):
        piece = np.array([column[start : start + 2048] for column in columns], float)
        piece += 0.0  # Turns -0 into 0, as a spreadsheet does.
        x[start : start + 2048] = piece.T
    return x


class Encoder:
    """Encodes batch after batch, and counts the cells that it could not read."""

    def __init__(self, schema: Schema, found: Mapping[str, str]) -> None:
        """`found` gives the batches' own name for each of the schema's columns."""
        self.schema = schema
        self.found = found
        self.rows = self.blank_rows = 0
        self.unread: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.level_keys = {feature.name: keys_of(feature.levels) for feature in schema.features if feature.levels}
        self.date_orders = {feature.date: feature.date_order for feature in schema.features if feature.date}

    def x(self, batch: pa.Table, decimal: str) -> np.ndarray:
        self.rows += batch.num_rows
        seconds: dict[str, np.ndarray] = {}
        columns = []
        for feature in self.schema.features:
            if feature.name in self.found:
                columns.append(self._plain(feature, batch[self.found[feature.name]], decimal))
                continue
            if feature.date not in seconds:
                seconds[feature.date] = self._seconds(feature.date, batch[self.found[feature.date]])
            columns.append(PARTS[feature.part](seconds[feature.date]))
        x = side_by_side(columns)
        self.blank_rows += int(np.isnan(x[np.isnan(x[:, 0])]).all(axis=1).sum())
        return x

    def labels(self, batch: pa.Table, decimal: str) -> Parsed:
        schema = self.schema
        cells = batch[self.found[schema.target]]
        if schema.task == "regression":
            return parse_numbers(cells, decimal, schema.na)
        parsed = parse_categories(cells, keys_of([*schema.labels, *schema.negatives]), schema.na)
        return Parsed(np.where(parsed.values >= len(schema.labels), 0, parsed.values), parsed.unread, parsed.example)

    def _plain(self, feature: Feature, cells: Cells, decimal: str) -> np.ndarray:
        if feature.levels:
            return self._counted(feature.name, parse_categories(cells, self.level_keys[feature.name], self.schema.na))
        return self._counted(feature.name, parse_numbers(cells, decimal, self.schema.na))

    def _seconds(self, name: str, cells: Cells) -> np.ndarray:
        order = self.date_orders[name] = date_order(cells) or self.date_orders[name]
        if order is None and (doubtful := doubtful_date(cells)):
            raise InputError(
                f"Column {quoted(name)} has dates such as {quoted(doubtful)}, and neither they nor the training table "
                "show whether the day or the month comes first. Write them as year-month-day."
            )
        return self._counted(name, parse_dates(cells, order, self.schema.na))

    def _counted(self, name: str, parsed: Parsed) -> np.ndarray:
        if parsed.unread:
            self.unread[name] += parsed.unread
            self.examples.setdefault(name, parsed.example)
        return parsed.values

    def check_readable(self, source: str) -> None:
        """New categories are to be expected, and so is a stray cell in a file of one or two rows."""
        for name, count in self.unread.items():
            if name not in self.level_keys and count > max(self.rows / 2, 2):
                kind = "dates" if name in self.date_orders else "numbers"
                raise InputError(
                    f"Column {quoted(name)} of {source} should hold {kind}, but {count:,} of its {self.rows:,} cells "
                    f"are like {quoted(self.examples[name])}. "
                    "Correct it or, if that means a missing value, give it to --na."
                )

    def notes(self) -> list[str]:
        notes = []
        for is_category, what in ((True, "with a category not seen in training"), (False, "that could not be read")):
            counts = {name: n for name, n in self.unread.most_common() if (name in self.level_keys) == is_category}
            places = [f"{n:,} in {quoted(name)} (such as {quoted(self.examples[name])})" for name, n in counts.items()]
            if places:
                notes.append(f"{counted(sum(counts.values()), 'cell')} {what}, taken as missing: {listed(places)}.")
        if self.blank_rows:
            notes.append(f"{counted(self.blank_rows, 'row')} had no value in any column that the model uses.")
        return notes
