"""Counts of true and false positives at every cut that can be the best one."""

import numpy as np

NEVER = float(np.nextafter(1.0, 2.0))
"""The cut that flags no row."""


class Curve:
    """Lowering a cut to a negative's score never helps, so the cuts are NEVER and then each positive's score.

    Every candidate therefore has the same number of cuts, and one sort serves all folds and bootstrap blocks.
    """

    def __init__(self, y: np.ndarray, scores: np.ndarray) -> None:
        self.y = y.astype(np.intp)
        self.order, falling = _sort_falling(scores)
        positive = (y == 1).take(self.order)
        self.cuts = np.insert(falling[positive].reshape(len(scores), -1), 0, NEVER, axis=1)
        # The first cut that flags each row. A tied row takes it from the first of its ties, so they fall together.
        level = np.cumsum(positive, axis=1, dtype=np.int32) - positive + 1
        level[:, 1:] *= falling[:, 1:] != falling[:, :-1]
        self.level = np.maximum.accumulate(level, axis=1)

    def counts(self, part: np.ndarray, parts: int, picked: np.ndarray | None, weights: np.ndarray | None) -> np.ndarray:
        """See `count_flagged`. `picked` keeps only some cuts: rising positions for each candidate."""
        level, cuts = self.level, self.cuts.shape[1]
        if picked is not None:
            coarse = np.stack([np.searchsorted(own, np.arange(cuts + 1)) for own in picked])
            level, cuts = _take_by_row(coarse, level), picked.shape[1]
        in_order = None if weights is None else weights.take(self.order)
        return count_flagged((part * 2 + self.y).take(self.order), level, parts, cuts, in_order)


def _sort_falling(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's order and sorted values. With the position in a value's last bits, a plain sort does for an argsort.

    That is several times faster. It can misplace values that differ only in those bits, which a second pass repairs.
    """
    mask = (1 << scores.shape[1].bit_length()) - 1
    order = ~(scores.view(np.int64) | mask)
    order |= np.arange(scores.shape[1])
    order.sort(axis=1)
    order &= mask
    falling = _take_by_row(scores, order)
    if (falling[:, 1:] > falling[:, :-1]).any():
        repair = np.argsort(-falling, axis=1, kind="stable")
        return _take_by_row(order, repair), _take_by_row(falling, repair)
    return order, falling


def _take_by_row(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return values.take(positions + np.arange(0, values.size, values.shape[1])[:, None])


def count_flagged(
    part_and_class: np.ndarray, level: np.ndarray, parts: int, cuts: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """(parts, class, candidates, cuts + 1): the rows flagged at each cut, then the total."""
    candidates = len(level)
    cell = part_and_class * (candidates * (cuts + 1)) + level
    cell += np.arange(candidates)[:, None] * (cuts + 1)
    by_cell = None if weights is None else np.broadcast_to(weights, cell.shape).ravel()
    tally = np.bincount(cell.ravel(), by_cell, minlength=parts * 2 * candidates * (cuts + 1))
    return np.cumsum(tally.reshape(parts, 2, candidates, cuts + 1), axis=-1)
