"""Free text beside the model's matrix, which holds only numbers.

A cell of text stands in the matrix as a key: its count of words, plus a fraction that is a hash of the text. So equal
texts have equal keys in any file, and a step that knows nothing of text sees a column of lengths.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from objectives.prepare.text import TextModel

HASH_BYTES = 5
MOST_CHARACTERS = 8_000
"""This leaves the count of words few enough bits for a key to be exact."""
BUCKETS = 2**22
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese are written without spaces, so each of their characters counts as a word."""
TOKEN = rf"[^\W{UNSPACED}]+|\S"


def key_of(text: str) -> float:
    """`text` has single spaces between its words."""
    digest = hashlib.blake2b(text.encode(), digest_size=HASH_BYTES).digest()
    return text.count(" ") + 1 + int.from_bytes(digest) / 256**HASH_BYTES


@dataclass(frozen=True, eq=False)
class Texts:
    by_key: Mapping[float, str] = field(default_factory=dict)
    fitted: dict[bytes, tuple["TextModel", np.ndarray]] = field(default_factory=dict)
    """A worker keeps its latest models of these texts here, for the recipes that train on the same rows."""

    @classmethod
    def joined(cls, parts: Iterable["Texts"]) -> "Texts":
        return cls({key: text for part in parts for key, text in part.by_key.items()})

    def only(self, keys: np.ndarray) -> "Texts":
        return Texts({key: self.by_key[key] for key in keys[~np.isnan(keys)].tolist()})

    def cells(self, keys: np.ndarray) -> list[str]:
        """A missing cell is an empty text."""
        return [self.by_key[key] if key else "" for key in np.nan_to_num(keys).tolist()]

    def counts(self, keys: np.ndarray) -> "csr_matrix":
        """How often each row holds each hashed word and pair of words. Hashing learns nothing from other rows."""
        row_of, counts = self._all_counts
        return counts[[row_of[key] for key in np.nan_to_num(keys).tolist()]]

    @cached_property
    def _all_counts(self) -> tuple[dict[float, int], "csr_matrix"]:
        from sklearn.feature_extraction.text import HashingVectorizer

        vectorizer = HashingVectorizer(
            token_pattern=TOKEN,
            ngram_range=(1, 2),
            n_features=BUCKETS,
            alternate_sign=False,
            norm=None,
            dtype=np.float32,
        )
        texts = {0.0: "", **self.by_key}
        return {key: row for row, key in enumerate(texts)}, vectorizer.transform(texts.values())
