"""A few rows that are given as dicts, encoded in microseconds where building a table would take milliseconds.

Only a cell with one possible reading is taken here. Any other cell sends the rows to the full reader, so every rule
and every message stays there.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from objectives.table.read.cells import level_keys, parse_categories
from objectives.table.read.dates import PARTS
from objectives.table.read.numbers import LARGEST, parse_numbers
from objectives.table.schema import Feature, Schema

NUMBER_TYPES = frozenset({float, int, np.float64, np.int64})
PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)
PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)
EPOCH = datetime(1970, 1, 1)
REMEMBERED_SPELLINGS = 4096


class RecordEncoder:
    def __init__(self, schema: Schema) -> None:
        self.readers = [(feature.column, _reader(feature, schema)) for feature in schema.features]

    def x(self, records: Sequence[Mapping[str, object]]) -> np.ndarray | None:
        """Return the model's matrix, or None if the rows need the full reader."""
        try:
            rows = [
                [math.nan if (cell := record[column]) is None else read(cell) for column, read in self.readers]
                for record in records
            ]
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        return None if any(all(map(math.isnan, row)) for row in rows) else np.array(rows)


def _reader(feature: Feature, schema: Schema) -> Callable[[object], float]:
    """The function that is returned raises ValueError for a cell that is not plain."""
    if feature.levels:
        return _category_reader(feature, schema.na)
    if feature.date and not schema.na:
        return partial(_date_part, PARTS[feature.part])
    if not feature.is_number:
        return _refuse
    codes = frozenset(parse_numbers(pa.chunked_array([schema.na]), ".", ()).values.tolist() if schema.na else ())
    takes_text = schema.decimal == "." and feature.decimal is None and not schema.na
    return partial(_number, codes, takes_text)


def _refuse(cell: object) -> float:
    raise ValueError


def _number(missing_codes: frozenset[float], takes_text: bool, cell: object) -> float:
    if type(cell) not in NUMBER_TYPES and not (takes_text and type(cell) is str and PLAIN_NUMBER.fullmatch(cell)):
        raise ValueError
    value = float(cell) + 0.0  # type: ignore[arg-type]
    if abs(value) > LARGEST or value in missing_codes:
        raise ValueError
    return value


def _date_part(part: Callable[[np.ndarray], np.ndarray], cell: object) -> float:
    text = cell.isoformat() if isinstance(cell, date) else cell
    if not isinstance(text, str) or not PLAIN_DATE.fullmatch(text):
        raise ValueError
    return float(part(np.array((datetime.fromisoformat(text) - EPOCH).total_seconds())))


def _category_reader(feature: Feature, na: Sequence[str]) -> Callable[[object], float]:
    """A known category is found at once. The full reader's rule finds any other spelling, which is remembered."""
    positions = {level: float(position) for position, level in enumerate(feature.levels)}
    keys = level_keys(feature.levels)

    @lru_cache(REMEMBERED_SPELLINGS)
    def respelt(text: str) -> float:
        parsed = parse_categories(pa.chunked_array([[text]]), keys, na)
        if parsed.unread:
            raise ValueError
        return float(parsed.values[0])

    def read(cell: object) -> float:
        if isinstance(cell, float) and math.isnan(cell):
            return math.nan
        if isinstance(cell, float) and cell.is_integer() and 0 < abs(cell) < 1e9:
            cell = int(cell)
        if not isinstance(cell, str | int | np.integer):
            raise ValueError
        return positions[text] if (text := str(cell)) in positions else respelt(text)

    return read
