"""Areas under the ROC and precision-recall curves: scikit-learn's, as the mean over folds."""

from dataclasses import dataclass

import numpy as np

from objectives.metrics import confusion
from objectives.metrics.confusion import Confusion
from objectives.metrics.metric import Draws, Measured, Metric, Resampled
from objectives.metrics.sample import Sample

BOOTSTRAP_CUTS = 33


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(Metric):
    def measure(self, sample: Sample) -> Measured:
        return Measured.mean_of(self._area(sample.fold_counts))

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        candidates, cuts = sample.curve.cuts.shape
        picked = np.tile(np.linspace(0, cuts - 1, BOOTSTRAP_CUTS).astype(int), (candidates, 1))
        counts = sample.counts(draws.block, draws.blocks, picked)
        return Resampled(*map(self._area, draws.add_up(counts.astype(np.float32))))

    def _area(self, counts: np.ndarray) -> np.ndarray:
        curve = Confusion.of(counts)
        return np.where((curve.positives * curve.negatives)[..., 0] > 0, self._under(curve), np.nan)

    _under = staticmethod(confusion.average_precision)


@dataclass(frozen=True, kw_only=True)
class RocAuc(AveragePrecision):
    _under = staticmethod(confusion.trapezoid_auc)

    def measure(self, sample: Sample) -> Measured:
        return Measured.mean_of(np.array([_auc(fold) for fold in sample.by_fold()]))


def _auc(sample: Sample) -> np.ndarray:
    """The share of positive-negative pairs in the right order; a tie counts half."""
    y, scores = sample.y, sample.scores
    if not (pairs := int((y == 1).sum()) * int((y == 0).sum())):
        return np.full(len(scores), np.nan)
    if sample.weights is not None:
        return np.array([_weighted_auc(y == 1, own, sample.weights) for own in scores])
    positives, negatives = np.sort(scores[:, y == 1]), np.sort(scores[:, y == 0])
    wins = [
        low.searchsorted(high, "left").sum() + low.searchsorted(high, "right").sum()
        for low, high in zip(negatives, positives, strict=True)
    ]
    return np.array(wins) / (2 * pairs)


def _weighted_auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(scores)
    high, low = order[is_positive[order]], order[~is_positive[order]]
    below = np.insert(np.cumsum(weights[low]), 0, 0)
    beaten = (
        below[scores[low].searchsorted(scores[high], "left")] + below[scores[low].searchsorted(scores[high], "right")]
    )
    return float(np.average(beaten, weights=weights[high]) / (2 * below[-1]))
