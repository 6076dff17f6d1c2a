"""Reading a column of free text."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from objectives.table.read.cells import Cells, as_text, distinct, is_missing, keys_of
from objectives.table.texts import MOST_CHARACTERS, UNSPACED, Texts, key_of

COLUMN_CHARACTERS = 20_000_000
"""Counting the words of this much text takes a worker several seconds."""
LEAST_CHARACTERS = 60
LONGEST_MARK = 100


def mean_words(texts: Cells) -> float:
    """Where a script has no spaces, about four characters count as a word, so that names are not taken for text."""
    sample = texts.take(np.arange(0, len(texts), len(texts) // 1_000 + 1)).to_pylist()
    return float(np.mean([text.count(" ") + 1 + len(re.findall(f"[{UNSPACED}]", text)) // 4 for text in sample]))


def characters_to_read(cells: Cells) -> int:
    """Of each cell. Long cells of a large table are cut short, so that text cannot use up the search's time."""
    lengths = np.asarray(pc.utf8_length(as_text(cells)))
    most = MOST_CHARACTERS
    while most > LEAST_CHARACTERS and np.minimum(lengths, most).sum() > COLUMN_CHARACTERS:
        most = max(most * 3 // 4, LEAST_CHARACTERS)
    return most


def parse_texts(cells: Cells, characters: int, na: Sequence[str]) -> tuple[np.ndarray, Texts]:
    """Each row's key, and the texts. Neither line ends nor the form of accented letters make a difference."""
    texts, places = distinct(cells)
    missing = is_missing(keys_of(pc.utf8_slice_codeunits(texts, 0, LONGEST_MARK)), na)
    present = pc.utf8_slice_codeunits(texts.filter(~missing), 0, 2 * MOST_CHARACTERS).to_pylist()
    plain = [" ".join(unicodedata.normalize("NFKC", text).split())[:characters] for text in present]
    keys = np.full(len(texts), np.nan)
    keys[~missing] = list(map(key_of, plain))
    return keys[places], Texts(dict(zip(keys[~missing].tolist(), plain, strict=True)))
