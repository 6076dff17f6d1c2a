"""Cells as text: which are missing, and which spell the same value."""

from collections.abc import Sequence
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


def keys_of(text: Cells | Sequence[str]) -> Cells:
    """What is left of a value when case, outer spaces, single quotes and the spelling of a number are set aside."""
    text = text if isinstance(text, pa.Array | pa.ChunkedArray) else pa.array(text, pa.string())
    keys = pc.utf8_lower(pc.utf8_normalize(pc.utf8_trim_whitespace(text), "NFKD"))
    keys = pc.replace_substring_regex(keys, r"^'(.+)'$", r"\1")
    keys = pc.replace_substring_regex(keys, r"^(-?\d+),(\d{1,2})$", r"\1.\2")
    return pc.replace_substring_regex(keys, r"^(?:\+|(-))?0*(\d+)(?:\.0+)?$", r"\1\2")


def is_missing(keys: Cells, na: Sequence[str]) -> np.ndarray:
    return np.asarray(pc.is_in(keys, _missing_keys(tuple(na))))


@cache
def _missing_keys(na: tuple[str, ...]) -> pa.Array:
    return keys_of([*MISSING, *na])


def sample_of(text: Cells, na: Sequence[str]) -> pa.Array:
    """A few hundred of a column's cells that are not missing, from all along it."""
    filled = np.flatnonzero(pc.invert(pc.is_in(text, pa.array([*MISSING, *map(str.upper, MISSING), " ", *na]))))
    return pc.utf8_trim_whitespace(text.take(filled[:: len(filled) // 300 + 1]).combine_chunks())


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


def find_categories(cells: Cells, na: Sequence[str]) -> Categories:
    texts, places = distinct(cells)
    keys = keys_of(texts)
    spellings = pa.table(
        {
            "number": pc.if_else(matches(keys, r"^-?\d+(\.\d+)?$"), keys, None).cast(pa.float64()),
            "key": keys,
            "rarity": -np.bincount(places, minlength=len(texts)),
            "text": texts,
        }
    )
    order = np.asarray(pc.sort_indices(spellings, [(name, "ascending") for name in spellings.column_names]))
    order = order[~is_missing(keys, na)[order]]
    sorted_codes = np.asarray(pc.dictionary_encode(keys.take(order)).indices)
    codes = np.full(len(texts), -1)
    codes[order] = sorted_codes
    return Categories(codes[places], texts.take(order[np.diff(sorted_codes, prepend=-1) > 0]))


def parse_categories(cells: Cells, level_keys: pa.Array, na: Sequence[str]) -> Parsed:
    """Each row's position among known categories."""
    texts, places = distinct(cells)
    keys = keys_of(texts)
    positions = np.asarray(pc.index_in(keys, level_keys).cast(pa.float64()))
    return Parsed.spread(positions, is_missing(keys, na), texts, places)
