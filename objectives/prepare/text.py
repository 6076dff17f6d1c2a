"""Free text as a few numbers: what a ridge regression on its TF-IDF predicts, and its length.

A training row gets the prediction of a model that has not seen its inner fold, as with a category's target means.
"""

import base64
import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from objectives.prepare.means import outputs_of
from objectives.prepare.training import Training, evenly
from objectives.table.texts import BUCKETS, Texts
from spaces.annotations import JsonObject

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MOST_TERMS = 100_000
MOST_OUTPUTS = 32
MOST_COEFFICIENTS = 1_000_000
PENALTIES = (1.0, 10.0)
"""The first suits text that tells much, and the second noisy labels. With many classes, only the first is fitted."""
MOST_WORK = 4_000_000
"""A ridge regression is fitted on no more terms of rows than this, counted once for each output."""
KEPT_MODELS = 24


@dataclass(frozen=True, eq=False)
class TextModel:
    """It holds hashes of terms, and no word of the table."""

    buckets: np.ndarray
    rarity: np.ndarray
    """This is each bucket's inverse document frequency."""
    coefficients: np.ndarray
    """The shape is (buckets, outputs)."""

    def __call__(self, texts: Texts, keys: np.ndarray) -> np.ndarray:
        return _with_length(_tf_idf(texts.counts(keys), self.buckets, self.rarity) @ self.coefficients, keys)

    def to_json(self) -> JsonObject:
        arrays = {name: base64.b64encode(array.astype("<f4").tobytes()).decode() for name, array in vars(self).items()}
        return {**arrays, "outputs": self.coefficients.shape[1]}

    @classmethod
    def from_json(cls, saved: JsonObject) -> "TextModel":
        buckets, rarity, coefficients = (
            np.frombuffer(base64.b64decode(saved[name]), "<f4") for name in ("buckets", "rarity", "coefficients")
        )
        return cls(buckets.astype(np.intp), rarity, coefficients.reshape(len(buckets), saved["outputs"]))


def text_model(training: Training, column: int) -> tuple[TextModel, np.ndarray]:
    """The model for new rows, and the training rows' own values. Recipes with the same rows and labels share them."""
    digest, kept = hashlib.blake2b(), training.texts.fitted
    for array in (training.x[:, column], training.y, training.inner_fold, training.weights):
        digest.update(b"" if array is None else array.tobytes())
    if (key := digest.digest()) not in kept:
        if len(kept) >= KEPT_MODELS:
            del kept[next(iter(kept))]
        kept[key] = _fitted(training, training.x[:, column])
    return kept[key]


def _fitted(training: Training, keys: np.ndarray) -> tuple[TextModel, np.ndarray]:
    outputs, counts = outputs_of(training, MOST_OUTPUTS).T, training.texts.counts(keys)
    weights = np.ones(len(keys)) if training.weights is None else training.weights / training.weights.mean()
    outputs = outputs - np.average(outputs, axis=0, weights=weights)
    penalties = np.array(PENALTIES if outputs.shape[1] == 1 else PENALTIES[:1] * outputs.shape[1])
    outputs = np.broadcast_to(outputs, (len(keys), len(penalties))).astype(np.float32)
    buckets, rarity = _vocabulary(counts, min(MOST_TERMS, MOST_COEFFICIENTS // len(penalties)))
    terms = _tf_idf(counts, buckets, rarity)
    most_rows = max(1_000, MOST_WORK * len(keys) // max(1, terms.nnz * len(penalties)))

    def coefficients(seen: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(seen & (weights > 0))
        rows = rows[evenly(len(rows), most_rows)]
        return _ridge(terms[rows], outputs[rows], weights[rows], penalties)

    own, inner = np.zeros(outputs.shape, np.float32), training.inner_fold
    for fold in np.unique(inner):
        own[inner == fold] = terms[inner == fold] @ coefficients(inner < fold if training.ordered else inner != fold)
    return TextModel(buckets, rarity, coefficients(np.ones(len(keys), bool))), _with_length(own, keys)


def _vocabulary(counts: "csr_matrix", most: int) -> tuple[np.ndarray, np.ndarray]:
    """The commonest buckets, each with its rarity. One that a single row has cannot help with another row."""
    rows_with = np.bincount(counts.indices, minlength=BUCKETS)
    shared = np.flatnonzero(rows_with > 1)
    buckets = np.sort(shared[np.argsort(-rows_with[shared], kind="stable")[:most]])
    return buckets, (1 + np.log((1 + counts.shape[0]) / (1 + rows_with[buckets]))).astype(np.float32)


def _tf_idf(counts: "csr_matrix", buckets: np.ndarray, rarity: np.ndarray) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    # Taking the columns by index would cost a pass over all buckets, even for one row.
    places = np.searchsorted(buckets, counts.indices)
    known = np.append(buckets, -1)[places] == counts.indices
    rows, places = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))[known], places[known]
    values = (1 + np.log(counts.data[known])) * rarity[places]
    values /= np.sqrt(np.bincount(rows, np.square(values)))[rows]
    return csr_matrix((values, (rows, places)), shape=(counts.shape[0], len(buckets)))


def _ridge(terms: "csr_matrix", outputs: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import ridge_regression

    if not terms.nnz:
        return np.zeros((terms.shape[1], len(penalties)), np.float32)
    found = ridge_regression(terms, outputs, penalties, sample_weight=weights, solver="sparse_cg", tol=1e-2)
    return found.reshape(len(penalties), -1).T.astype(np.float32)


def _with_length(predictions: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.column_stack([predictions, np.log1p(np.floor(np.nan_to_num(keys)))])
