"""Metrics that follow from a few sums over rows: R², the multiclass scores and, in losses.py, the mean losses."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from objectives.metrics.confusion import ratio
from objectives.metrics.metric import Draws, Measured, Metric, Resampled
from objectives.metrics.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Summed(Metric):
    """The score is the mean over folds."""

    @abstractmethod
    def sums(self, sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
        """Return an array of (parts, candidates, ...), given each row's part."""

    @abstractmethod
    def finish(self, sums: np.ndarray) -> np.ndarray: ...

    def measure(self, sample: Sample) -> Measured:
        return Measured.mean_of(self.finish(self.sums(sample, sample.fold, sample.folds)))

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        return Resampled(*map(self.finish, draws.add_up(self.sums(sample, draws.block, draws.blocks))))


def add_up(sample: Sample, part: np.ndarray, parts: int, terms: np.ndarray, *shared: np.ndarray) -> np.ndarray:
    """For each part and candidate, give the weighted sums of its terms, of 1, and of any terms that all share."""
    weights = sample.weights

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(part, values if weights is None else values * weights, parts)

    own = np.stack([total(row) for row in terms], axis=1)
    common = [sums[:, None] for sums in (np.bincount(part, weights, parts), *map(total, shared))]
    return np.stack(np.broadcast_arrays(own, *common), axis=-1)


@dataclass(frozen=True, kw_only=True)
class RSquared(Summed):
    def sums(self, sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
        centred = sample.y - sample.y.mean()
        return add_up(sample, part, parts, (sample.scores - sample.y) ** 2, centred, centred**2)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        errors, rows, total, squares = np.moveaxis(sums, -1, 0)
        variation = squares - ratio(total**2, rows)
        varies = variation > 1e-12 * squares
        # scikit-learn's convention for a constant target is 1 if it is met exactly, and else 0.
        return np.where(varies, 1 - errors / np.where(varies, variation, 1), errors == 0)


@dataclass(frozen=True, kw_only=True)
class OfLikeliestClass(Summed):
    """This is scored on all folds together."""

    formula: Callable[[np.ndarray], np.ndarray]

    @property
    def smooth(self) -> bool:
        return False

    def sums(self, sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
        return class_counts(sample, part, parts)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return self.formula(sums)

    def measure(self, sample: Sample) -> Measured:
        sums = self.sums(sample, sample.fold, sample.folds)
        return Measured(self.finish(sums.sum(axis=0)), self.finish(sums))


def class_counts(sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
    """Return (parts, candidates, 3, classes): the rows rightly called each class, called it, and of it."""
    classes, y, weights = sample.scores.shape[2], sample.y.astype(np.intp), sample.weights

    def count(labels: np.ndarray, by_row: np.ndarray | None) -> np.ndarray:
        return np.bincount(part * classes + labels, by_row, parts * classes).reshape(parts, classes)

    actual, each = count(y, weights), 1 if weights is None else weights
    calls = sample.scores.argmax(axis=2)
    counted = np.array([[count(called, each * (called == y)), count(called, weights), actual] for called in calls])
    return counted.transpose(2, 0, 1, 3)


def accuracy(counts: np.ndarray) -> np.ndarray:
    return ratio(counts[..., 0, :].sum(axis=-1), counts[..., 2, :].sum(axis=-1))


def f1_macro(counts: np.ndarray) -> np.ndarray:
    hits, called, actual = np.moveaxis(counts, -2, 0)
    return ratio(ratio(2 * hits, called + actual).sum(axis=-1), (called + actual > 0).sum(axis=-1))


def recall_macro(counts: np.ndarray) -> np.ndarray:
    hits, called, actual = np.moveaxis(counts, -2, 0)
    return ratio(ratio(hits, actual).sum(axis=-1), (called + actual > 0).sum(axis=-1))


def balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    hits, _, actual = np.moveaxis(counts, -2, 0)
    return ratio(ratio(hits, actual).sum(axis=-1), (actual > 0).sum(axis=-1))
