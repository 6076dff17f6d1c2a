"""Formulas over a confusion matrix. As in scikit-learn, 0 / 0 is 0."""

from typing import NamedTuple

import numpy as np

SLACK = 1e-12
"""Lets a rate that is exactly on its floor, or equal to another, survive rounding."""


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.maximum(bottom, 1e-30)


class Confusion(NamedTuple):
    tp: np.ndarray
    fp: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray) -> "Confusion":
        """From `count_flagged`'s layout, with any leading axes. The last axis runs over the cuts."""
        negative, positive = counts[..., 0, :, :], counts[..., 1, :, :]
        return cls(positive[..., :-1], negative[..., :-1], positive[..., -1:], negative[..., -1:])

    def at(self, cut: np.ndarray) -> "Confusion":
        """One cut for each candidate."""
        tp, fp = (
            np.take_along_axis(part, np.broadcast_to(cut[..., None], self.positives.shape), -1) for part in self[:2]
        )
        return Confusion(tp[..., 0], fp[..., 0], self.positives[..., 0], self.negatives[..., 0])


def recall(c: Confusion) -> np.ndarray:
    return ratio(c.tp, c.positives)


def precision(c: Confusion) -> np.ndarray:
    return ratio(c.tp, c.tp + c.fp)


def fpr(c: Confusion) -> np.ndarray:
    return ratio(c.fp, c.negatives)


def f_score(c: Confusion, beta: float = 1.0) -> np.ndarray:
    return ratio((1 + beta**2) * c.tp, beta**2 * c.positives + c.tp + c.fp)


def accuracy(c: Confusion) -> np.ndarray:
    return ratio(c.tp + c.negatives - c.fp, c.positives + c.negatives)


def balanced_accuracy(c: Confusion) -> np.ndarray:
    return (recall(c) + 1 - fpr(c)) / 2


def mcc(c: Confusion) -> np.ndarray:
    # Sums of weights can round to just beyond their total.
    fn, tn = np.maximum(1.0 * c.positives - c.tp, 0), np.maximum(1.0 * c.negatives - c.fp, 0)
    spread = np.sqrt(np.maximum(c.tp + c.fp, 0) * (tn + fn)) * np.sqrt(1.0 * c.positives * c.negatives)
    return ratio(c.tp * tn - c.fp * fn, spread)


def cost(c: Confusion, fn: float, fp: float) -> np.ndarray:
    return ratio(fn * (c.positives - c.tp) + fp * c.fp, c.positives + c.negatives)


def flagged_per_positive(c: Confusion) -> np.ndarray:
    return ratio(c.tp + c.fp, c.positives)


def average_precision(c: Confusion) -> np.ndarray:
    return ratio((np.diff(c.tp, prepend=0) * precision(c)).sum(axis=-1), c.positives[..., 0])


def trapezoid_auc(c: Confusion) -> np.ndarray:
    """Close to the ROC AUC when the cuts are spread over the positives and the last one flags them all."""
    above = (np.diff(c.tp) * (c.fp[..., 1:] + c.fp[..., :-1])).sum(axis=-1) / 2
    return 1 - ratio(above, (c.positives * c.negatives)[..., 0])
