"""Cells as text: which are missing, and which spell the same value."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Cells: TypeAlias = pa.ChunkedArray
"""One column, of text or of numbers."""

# "None" and "-" are absent on purpose: they are real categories and labels too often.
MISSING = (
    *("", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n"),
    *("#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
)


def as_text(cells: Cells) -> Cells:
    return pc.fill_null(cells.cast(pa.string()), "")


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def matches(text: Cells, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern))


def keys_of(text: Cells | Sequence[str], cased: bool = False) -> Cells:
    """Set aside outer spaces, single quotes, the spelling of a number and, unless `cased`, letter case."""
    text = text if isinstance(text, pa.Array | pa.ChunkedArray) else pa.array(text, pa.string())
    keys = pc.utf8_normalize(pc.utf8_trim_whitespace(text), "NFKD")
    keys = pc.replace_substring_regex(keys if cased else pc.utf8_lower(keys), r"^'(.+)'$", r"\1")
    keys = pc.replace_substring_regex(keys, r"^(-?\d+),(\d{1,2})$", r"\1.\2")
    return pc.replace_substring_regex(keys, r"^(?:\+|(-))?0*(\d+)(?:\.0+)?$", r"\1\2")


def level_keys(levels: Cells | Sequence[str]) -> Cells:
    """Return the keys by which known categories are found. They keep their case if only that tells two apart."""
    keys = keys_of(levels)
    return keys if len(pc.unique(keys)) == len(keys) else keys_of(levels, cased=True)


def is_missing(keys: Cells, na: Sequence[str], values: Collection[str] = ()) -> np.ndarray:
    """`values` are the usual marks that are values in this column. The user's `na` overrules them."""
    return np.asarray(pc.is_in(keys, _missing_keys(tuple(na), tuple(values))))


@cache
def _missing_keys(na: tuple[str, ...], values: tuple[str, ...]) -> pa.Array:
    return keys_of([*(mark for mark in MISSING if mark not in values), *na])


def sample_of(text: Cells, na: Sequence[str]) -> pa.Array:
    """A few hundred of a column's cells that are not missing, from all along it."""
    marks = pa.array([*MISSING, *map(str.upper, MISSING), " ", *na])
    # A long column is thinned first, unless that leaves too few cells.
    for step in (len(text) // 5_000 + 1, 1):
        cells = text.take(np.arange(0, len(text), step)) if step > 1 else text
        filled = np.flatnonzero(pc.invert(pc.is_in(cells, marks)))
        if len(filled) >= 300 or step == 1:
            break
    return pc.utf8_trim_whitespace(cells.take(filled[:: len(filled) // 300 + 1]).combine_chunks())


def distinct(cells: Cells) -> tuple[pa.Array, np.ndarray]:
    """A column's different texts, and each row's place among them: text is then interpreted once, not once a row."""
    encoded = pc.dictionary_encode(cells.combine_chunks(), null_encoding="encode")
    return pc.utf8_trim_whitespace(as_text(encoded.dictionary)), np.asarray(encoded.indices)


@dataclass(frozen=True)
class Parsed:
    values: np.ndarray
    """float64; NaN where a cell is missing or unreadable."""
    unread: int = 0
    """How many cells held something else than a value or a mark for a missing one."""
    example: str = ""

    @classmethod
    def spread(cls, values: np.ndarray, missing: np.ndarray, texts: pa.Array, places: np.ndarray) -> "Parsed":
        """From the values of a column's distinct texts to those of its rows."""
        unread = np.isnan(values) & ~missing
        example = texts[int(unread.argmax())].as_py() if unread.any() else ""
        return cls(np.where(missing, np.nan, values)[places], int(unread[places].sum()), example)

    @property
    def read(self) -> int:
        return len(self.values) - int(np.isnan(self.values).sum())


@dataclass(frozen=True)
class Categories:
    codes: np.ndarray
    """Each row's position in levels; -1 where it is missing."""
    levels: pa.Array
    """The commonest spelling of each category, in an order that does not depend on the order of rows."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))


def find_categories(cells: Cells, na: Sequence[str], values: Collection[str] = (), cased: bool = False) -> Categories:
    texts, places = distinct(cells)
    folded = keys_of(texts)
    keys = keys_of(texts, cased=True) if cased else folded
    spellings = pa.table(
        {
            "number": pc.if_else(matches(keys, r"^-?\d+(\.\d+)?$"), keys, None).cast(pa.float64()),
            "key": keys,
            "rarity": -np.bincount(places, minlength=len(texts)),
            "text": texts,
        }
    )
    order = np.asarray(pc.sort_indices(spellings, [(name, "ascending") for name in spellings.column_names]))
    order = order[~is_missing(folded, na, values)[order]]
    sorted_codes = np.asarray(pc.dictionary_encode(keys.take(order)).indices)
    codes = np.full(len(texts), -1)
    codes[order] = sorted_codes
    return Categories(codes[places], texts.take(order[np.diff(sorted_codes, prepend=-1) > 0]))


def parse_categories(cells: Cells, known: pa.Array, na: Sequence[str], unseen: float = np.nan) -> Parsed:
    """Return each row's position among known categories, which are given by their `level_keys`, or `unseen`."""
    texts, places = distinct(cells)
    folded, known_folded = keys_of(texts), pc.utf8_lower(known)
    keys = folded if known_folded.equals(known) else keys_of(texts, cased=True)
    positions = np.asarray(pc.index_in(keys, known).cast(pa.float64()))
    values = known_folded.filter(is_missing(known_folded, ())).to_pylist()
    missing = is_missing(folded, na, values)
    parsed = Parsed.spread(positions, missing, texts, places)
    if parsed.unread:
        parsed.values[(np.isnan(positions) & ~missing)[places]] = unseen
    return parsed
