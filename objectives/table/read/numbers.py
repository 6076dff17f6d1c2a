"""Cells as numbers: decimal commas, thousands, currency and percent signs."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read.cells import MISSING, Cells, Parsed, as_text, distinct, is_missing, is_text, keys_of, matches

# Tree libraries hold their input as float32, and refuse anything larger.
LARGEST = float(np.finfo(np.float32).max)
NO_NUMBER = ("none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "missing", "nil")
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
WITH_POINT = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)(e[-+]?\d+)?$"
WITH_COMMA = r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+)(e[-+]?\d+)?$"
DRESSING = (
    (r"^['\"](.*)['\"]$|^=\"(.*)\"$|^'(.*)$", r"\1\2\3"),
    (r"\pZ*\p{Sc}\pZ*", ""),
    (r"(\d)[\pZ'\x{2019}](\d{3})", r"\1\2"),
    (r"(\d)[\pZ'\x{2019}](\d{3})", r"\1\2"),  # Matches cannot overlap, so millions take a second pass.
    (r"^\(([\d.,]+)\)$|^[\x{2212}\x{2013}](.+)$|^([\d.,]+)-$", r"-\1\2\3"),
    (r"\pZ?%$", "e-2"),
    (r"^true$", "1"),
    (r"^false$", "0"),
)
SAMPLE_CELLS = 10_000
USUAL_BLANKS = sorted({space + form for space in ("", " ") for text in MISSING for form in (text, text.upper(), "NaN")})


def may_be_numbers(sample: pa.Array) -> bool:
    """A quick way to rule out most text."""
    return len(sample) < 20 or bool(matches(sample, r"(?i)^[^a-z]*\d[^a-z]*(e[-+]?\d+)?$|^(true|false)$").any())


def plain_numbers(cells: Cells, decimal: str) -> Cells | None:
    """The quick way, for a column of nothing but bare numbers and blanks. None for any other."""
    if not is_text(cells):
        return cells
    if decimal == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    # A cast that fails is slow, so a few cells go first.
    return None if _cast(cells[:50]) is None else _cast(cells)


def _cast(text: Cells) -> Cells | None:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
    try:
        return pc.if_else(pc.is_in(text, pa.array(USUAL_BLANKS)), None, text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def parse_numbers(cells: Cells, decimal: str, na: Sequence[str], settled: bool = False) -> Parsed:
    """`decimal` decides only cells such as 1,234. Unless it is `settled`, the column's other cells overrule it."""
    if (plain := plain_numbers(cells, decimal)) is not None:
        parsed = Parsed(np.asarray(plain.cast(pa.float64(), safe=False).combine_chunks()))
    else:
        texts, places = distinct(cells)
        missing = is_missing(keys_of(texts), (*NO_NUMBER, *na))
        parsed = Parsed.spread(_values(texts, decimal, settled), missing, texts, places)
    values = parsed.values
    if not na and values.min(initial=0) >= -LARGEST and values.max(initial=0) <= LARGEST:
        return parsed
    huge = np.abs(values) > LARGEST
    example = parsed.example or (str(values[huge][0]) if huge.any() else "")
    missing = huge | np.isnan(values) | np.isin(values, _missing_codes(tuple(na)))
    return Parsed(np.where(missing, np.nan, values), parsed.unread + int(huge.sum()), example)


@cache
def _missing_codes(na: tuple[str, ...]) -> tuple[float, ...]:
    return tuple(_values(pa.array(na, pa.string()), ".")) if na else ()


def _undressed(text: Cells) -> Cells:
    text = pc.ascii_lower(pc.utf8_trim_whitespace(text))
    if not matches(text, r"[^\d.,e+-]|-$").any():
        return text
    for pattern, replacement in DRESSING:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _values(texts: pa.Array, decimal: str, settled: bool = False) -> np.ndarray:
    text = _undressed(texts)
    point, comma = matches(text, WITH_POINT), matches(text, WITH_COMMA)
    mark = decimal if settled else _commoner_mark(point, comma) or decimal
    by_comma = comma if mark == "," else comma & ~point
    bare = pc.if_else(
        by_comma,
        pc.replace_substring(pc.replace_substring(text, ".", ""), ",", "."),
        pc.replace_substring(text, ",", ""),
    )
    return np.asarray(pc.if_else(point | comma, bare, None).cast(pa.float64()))


def _commoner_mark(point: np.ndarray, comma: np.ndarray) -> str | None:
    lead = int(point.sum()) - int(comma.sum())
    return None if lead == 0 else "." if lead > 0 else ","


def column_mark(cells: Cells, decimal: str) -> str:
    """Return the mark with which `parse_numbers` reads this column."""
    if plain_numbers(cells, decimal) is not None:
        return decimal
    text = _undressed(distinct(cells)[0])
    return _commoner_mark(matches(text, WITH_POINT), matches(text, WITH_COMMA)) or decimal


def is_zero_padded(cells: Cells) -> bool:
    """Whether the cells are digits that zeros fill to one width, as in 02714."""
    if not is_text(cells) or pc.any(pc.match_substring(cells[:50], ".")).as_py():
        return False
    if not matches(cells.filter(pc.greater(pc.binary_length(cells), 1)), r"^\s*0\d+\s*$").any():
        return False
    filled = pc.utf8_trim_whitespace(cells.filter(matches(cells, r"\d")))
    widths = np.asarray(pc.binary_length(filled.filter(pc.ascii_is_decimal(filled))))
    return bool(np.bincount(widths, minlength=1).max() >= 0.9 * len(filled))


def _sample(columns: Iterable[Cells], cells: int) -> Cells:
    text = [column for column in columns if is_text(column)]
    chunks = [chunk for column in text for chunk in as_text(column[: cells // len(text) + 1]).chunks]
    return _undressed(pa.chunked_array(chunks, pa.string()).combine_chunks())


def decimal_mark(columns: Sequence[Cells], cells: int = SAMPLE_CELLS) -> str | None:
    """The mark that a table's first rows show, if they show one."""
    text = _sample(columns, cells)
    if mark := _commoner_mark(matches(text, WITH_POINT), matches(text, WITH_COMMA)):
        return mark
    grouped = matches(text, EITHER_MARK).any() and any(map(_has_thousands_points, filter(is_text, columns)))
    return "," if grouped else None


def _has_thousands_points(cells: Cells) -> bool:
    """950 among many like 1.234: were those decimals, the writer would have put 950.000, or 1.23 somewhere."""
    text = pc.utf8_trim_whitespace(cells[:1000])
    return bool(matches(text, r"^-?[1-9]\d\d$").any() and matches(text, r"^-?[1-9]\d{0,2}\.\d{3}$").sum() >= 20)


def doubtful_number(columns: Iterable[Cells], cells: int = SAMPLE_CELLS) -> str | None:
    """A cell of the first rows, such as 1,234, whose value hangs on the decimal mark."""
    text = _sample(columns, cells)
    doubtful = text.filter(matches(text, EITHER_MARK))
    return doubtful[0].as_py() if len(doubtful) else None
