"""New rows as the model's matrix, read the way the training rows were."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from objectives.table.read.cells import Cells, Parsed, level_keys, parse_categories
from objectives.table.read.dates import PARTS, date_order, doubtful_date, named_zones, parse_dates
from objectives.table.read.measures import parse_measures
from objectives.table.read.prose import parse_texts
from objectives.table.schema import DateRules, Feature, Schema
from objectives.table.texts import Texts
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError

UNSEEN = -1
"""This stands for a category that training never saw. It is not NaN, since being missing can itself be telling."""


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
        self.level_keys = {feature.name: level_keys(feature.levels) for feature in schema.features if feature.levels}
        self.dates = {feature.date for feature in schema.features if feature.date}
        self.marks: Mapping[str, str] = {}
        self.orders: Mapping[str, str] = {}
        """These two are settled for a whole file. A column in neither is read as its batch shows, as in training."""
        self.other_zones: dict[str, str] = {}
        self.texts = Texts()
        """This is the free text of the latest batch."""

    def x(self, batch: pa.Table, decimal: str) -> np.ndarray:
        self.rows += batch.num_rows
        seconds: dict[str, np.ndarray] = {}
        columns, self.texts = [], Texts()
        for feature in self.schema.features:
            if feature.name in self.found:
                columns.append(self._counted(feature.name, self._plain(feature, batch, decimal)))
                continue
            if feature.date not in seconds:
                seconds[feature.date] = self._seconds(feature, batch[self.found[feature.date]])
            columns.append(PARTS[feature.part](seconds[feature.date]))
        x = side_by_side(columns)
        self.blank_rows += int(np.isnan(x[np.isnan(x[:, 0])]).all(axis=1).sum())
        return x

    def labels(self, batch: pa.Table, decimal: str) -> Parsed:
        schema = self.schema
        if schema.task == "regression":
            return self._plain(Feature(schema.target, unit=schema.target_unit), batch, decimal)
        known = level_keys([*schema.labels, *schema.negatives])
        parsed = parse_categories(batch[self.found[schema.target]], known, schema.na)
        return Parsed(np.where(parsed.values >= len(schema.labels), 0, parsed.values), parsed.unread, parsed.example)

    def _plain(self, feature: Feature, batch: pa.Table, decimal: str) -> Parsed:
        cells, na = batch[self.found[feature.name]], self.schema.na
        if feature.text:
            keys, texts = parse_texts(cells, feature.text, na)
            self.texts = Texts.joined([self.texts, texts])
            return Parsed(keys)
        if feature.levels:
            return parse_categories(cells, self.level_keys[feature.name], na, UNSEEN)
        mark = self.marks.get(feature.name)
        return parse_measures(cells, feature.unit, mark or feature.decimal or decimal, na, settled=mark is not None)

    def _seconds(self, feature: Feature, cells: Cells) -> np.ndarray:
        name, rules = feature.date, feature.date_rules or DateRules()
        order = self.orders.get(name) or date_order(cells) or feature.date_order
        if order is None and (doubtful := doubtful_date(cells)):
            raise InputError(
                f"Column {quoted(name)} has dates such as {quoted(doubtful)}, and neither they nor the training table "
                "show whether the day or the month comes first. Give --date-order, or write them as year-month-day."
            )
        if rules.zones and (zones := named_zones(cells)) not in ("", rules.zones):
            self.other_zones[name] = "UTC" if zones == "utc" else "local time"
        return self._counted(name, parse_dates(cells, order, self.schema.na, rules))

    def _counted(self, name: str, parsed: Parsed) -> np.ndarray:
        if parsed.unread:
            self.unread[name] += parsed.unread
            self.examples.setdefault(name, parsed.example)
        return parsed.values

    def check_readable(self, source: str) -> None:
        """New categories are to be expected, and so is a stray cell in a file of one or two rows."""
        for name, count in self.unread.items():
            if name not in self.level_keys and count > max(self.rows / 2, 2):
                kind = "dates" if name in self.dates else "numbers"
                raise InputError(
                    f"Column {quoted(name)} of {source} should hold {kind}, but {count:,} of its {self.rows:,} cells "
                    f"are like {quoted(self.examples[name])}. "
                    "Correct it or, if that means a missing value, give it to --na."
                )

    def notes(self) -> list[str]:
        notes = []
        kinds = {True: "with a category not seen in training", False: "that could not be read, taken as missing"}
        for is_category, what in kinds.items():
            counts = {name: n for name, n in self.unread.most_common() if (name in self.level_keys) == is_category}
            places = [f"{n:,} in {quoted(name)} (such as {quoted(self.examples[name])})" for name, n in counts.items()]
            if places:
                notes.append(f"{counted(sum(counts.values()), 'cell')} {what}: {listed(places)}.")
        for name, zone in self.other_zones.items():
            notes.append(
                f"Times in {quoted(name)} are in {zone}, and the training table's were not. "
                "Hours are taken as written: convert them if the clocks differ."
            )
        if self.blank_rows:
            notes.append(f"{counted(self.blank_rows, 'row')} had no value in any column that the model uses.")
        return notes
