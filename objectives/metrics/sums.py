"""Metrics that follow from a few sums over rows: losses, errors and the multiclass scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from objectives.metrics.confusion import ratio
from objectives.metrics.metric import Draws, Measured, Metric, Resampled
from objectives.metrics.sample import Sample

EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True, kw_only=True)
class Summed(Metric):
    sums: Callable[[Sample, np.ndarray, int], np.ndarray]
    """(parts, candidates, ...) from a sample, each row's part and the number of parts."""
    finish: Callable[[np.ndarray], np.ndarray]
    pooled: bool = False
    """Scored on all folds together, not as the mean over folds."""

    @property
    def smooth(self) -> bool:
        return not self.pooled

    def measure(self, sample: Sample) -> Measured:
        sums = self.sums(sample, sample.fold, sample.folds)
        by_fold = self.finish(sums)
        return Measured(self.finish(sums.sum(axis=0)), by_fold) if self.pooled else Measured.mean_of(by_fold)

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        return Resampled(*map(self.finish, draws.add_up(self.sums(sample, draws.block, draws.blocks))))


def _add(part: np.ndarray, parts: int, terms: np.ndarray, *shared: np.ndarray) -> np.ndarray:
    """(parts, candidates, sums): each candidate's terms, the number of rows, then any terms that all share."""
    own = np.stack([np.bincount(part, row, parts) for row in terms], axis=1)
    common = [np.bincount(part, row, parts)[:, None] for row in (None, *shared)]
    return np.stack(np.broadcast_arrays(own, *common), axis=-1)


def log_losses(sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
    if sample.scores.ndim == 3:
        right = sample.scores[:, np.arange(len(sample.y)), sample.y.astype(np.intp)]
    else:
        right = np.where(sample.y == 1, sample.scores, 1 - sample.scores)
    return _add(part, parts, -np.log(np.clip(right, EPSILON, 1 - EPSILON)))


def squared_errors(sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
    centred = sample.y - sample.y.mean()
    return _add(part, parts, (sample.scores - sample.y) ** 2, centred, centred**2)


def absolute_errors(sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
    return _add(part, parts, np.abs(sample.scores - sample.y))


def mean(sums: np.ndarray) -> np.ndarray:
    return ratio(sums[..., 0], sums[..., 1])


def root_mean(sums: np.ndarray) -> np.ndarray:
    return np.sqrt(mean(sums))


def r2(sums: np.ndarray) -> np.ndarray:
    errors, rows, total, squares = np.moveaxis(sums, -1, 0)
    variation = squares - ratio(total**2, rows)
    # scikit-learn's convention for a constant target: 1 if it is met exactly, else 0.
    return np.where(variation > 1e-12 * squares, 1 - ratio(errors, variation), errors == 0)


def class_counts(sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
    """(parts, candidates, 3, classes): rows rightly called each class, rows called it, and rows of it."""
    classes, y = sample.scores.shape[2], sample.y.astype(np.intp)

    def count(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(part * classes + labels, weights, parts * classes).reshape(parts, classes)

    actual = count(y)
    counted = np.array([[count(called, called == y), count(called), actual] for called in sample.scores.argmax(axis=2)])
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
