"""The segments of `--by`: each row's value of a column, or its range if the values are many numbers or dates."""

from itertools import pairwise

import numpy as np

from objectives.table.read.columns import Columns
from objectives.table.read.names import names_a_code
from objectives.table.read.numbers import is_zero_padded, parse_numbers
from objectives.table.table import FEWEST_ROWS, Segments

MOST_SEGMENTS = 100
MOST_VALUES = 36
RANGES = 5
MISSING, OTHERS = "(missing)", "(others)"


def find_segments(name: str, columns: Columns) -> Segments:
    """Values of fewer than five rows are pooled, so that no segment's name tells of a single row."""
    names, codes = _values(name, columns)
    names, codes = [*names, MISSING], np.where(codes < 0, len(names), codes)
    counts = np.bincount(codes, minlength=len(names))
    largest = np.sort(np.argsort(-counts, kind="stable")[:MOST_SEGMENTS])
    named = largest[counts[largest] >= FEWEST_ROWS]
    place = np.full(len(names), len(named), np.uint8)
    place[named] = np.arange(len(named))
    return Segments(np.array([*(names[code] for code in named), OTHERS]), place[codes])


def _values(name: str, columns: Columns) -> tuple[list[str], np.ndarray]:
    """The names of the values, and each row's position among them, which is -1 for a missing cell."""
    categories = columns.categories(name)
    if len(categories.levels) > MOST_VALUES and name not in columns.options.categorical:
        if dates := columns.dates(name):
            return _periods(dates.parsed.values)
        numbers = parse_numbers(columns.cells[name], columns.decimal, columns.options.na)
        if numbers.unread < numbers.read / 20 and not (names_a_code(name) or is_zero_padded(columns.cells[name])):
            return _ranges(numbers.values)
    return categories.levels.to_pylist(), categories.codes


def _periods(seconds: np.ndarray) -> tuple[list[str], np.ndarray]:
    known, codes = ~np.isnan(seconds), np.full(len(seconds), -1)
    moments = seconds[known].astype("datetime64[s]")
    for unit in "hDMY":
        periods, codes[known] = np.unique(moments.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) <= MOST_VALUES:
            break
    return list(map(str, periods)), codes


def _ranges(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Ranges with about as many rows each. Their ends are rounded, so that none is one row's value."""
    ends = np.nanquantile(values, np.arange(1, RANGES) / RANGES, method="lower")
    for digits in range(3, 16):
        rounded = np.unique([float(f"{end:.{digits}g}") for end in ends])
        if len(rounded) == len(np.unique(ends)):
            break
    texts = [f"{end:.15g}" for end in rounded]
    names = [f"up to {texts[0]}", *(f"over {low}, up to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]
    return names, np.where(np.isnan(values), -1, np.searchsorted(rounded, values))
