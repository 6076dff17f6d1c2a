"""Binary metrics that call each row at a cut. Rows at or above it are flagged; of equal cuts the highest is taken."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objectives.metrics import confusion
from objectives.metrics.confusion import SLACK, Confusion
from objectives.metrics.curve import count_flagged
from objectives.metrics.metric import Draws, Measured, Metric, Resampled
from objectives.metrics.sample import Sample

Formula = Callable[[Confusion], np.ndarray]
CUTS_EACH_SIDE = 16


@dataclass(frozen=True)
class Floor:
    """A rate that must stay at or above a value, or at or below it."""

    rate: Formula
    value: float
    at_most: bool = False

    def holds(self, counts: Confusion) -> np.ndarray:
        rate = self.rate(counts)
        return rate <= self.value + SLACK if self.at_most else rate >= self.value - SLACK


class Point(NamedTuple):
    cut: np.ndarray
    pooled: Confusion
    by_fold: Confusion


@dataclass(frozen=True, kw_only=True)
class AtCut(Metric):
    """The cut is `fixed`, or the best that keeps the `floor` on all rows, or else the best on the other folds."""

    formula: Formula
    floor: Floor | None = None
    fixed: float | None = None
    sane: Floor | None = None
    """A candidate that breaks this has won by a trick, and is marked."""

    @property
    def smooth(self) -> bool:
        return False

    @property
    def learns_cut(self) -> bool:
        return self.floor is None and self.fixed is None

    def best_cut(self, counts: Confusion) -> np.ndarray:
        gain = self.sign * self.formula(counts)
        if self.floor is not None:
            gain = np.where(self.floor.holds(counts), gain, -1)
        return np.argmax(gain >= gain.max(axis=-1, keepdims=True) - SLACK, axis=-1)

    def point(self, sample: Sample) -> Point:
        return self.point_chosen_on(sample, sample)

    def point_chosen_on(self, sample: Sample, judged: Sample) -> Point:
        """Count the rows of `sample` at the cuts that are best for `judged`, which holds them with other weights."""
        counts = self._fold_counts(judged)
        cuts = judged.curve.cuts if self.fixed is None else np.array([[self.fixed]])
        total = counts.sum(axis=0)
        overall = called = self.best_cut(Confusion.of(total))
        scored = np.ones((sample.folds, 1))
        if self.learns_cut and sample.folds > 1:
            called = self.best_cut(
                Confusion.of(np.cumsum(counts, axis=0) - counts if sample.ordered else total - counts)
            )
            scored[0] = not sample.ordered
        counts = counts if sample is judged else self._fold_counts(sample)
        by_fold = Confusion(*(scored * part for part in Confusion.of(counts).at(called)))
        cut = np.take_along_axis(cuts, overall[:, None], axis=1)[:, 0]
        return Point(cut, Confusion(*(part.sum(axis=0) for part in by_fold)), by_fold)

    def measure(self, sample: Sample) -> Measured:
        return self.read(sample, self.point(sample))

    def read(self, sample: Sample, point: Point) -> Measured:
        rows = point.by_fold.positives + point.by_fold.negatives
        return Measured(self.formula(point.pooled), np.where(rows > 0, self.formula(point.by_fold), np.nan))

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        if self.fixed is not None:
            counts = self._counts_at_fixed(sample, draws.block, draws.blocks)
        else:
            counts = sample.counts(draws.block, draws.blocks, self._cuts_near_best(sample))
        inside, outside, whole = map(Confusion.of, draws.add_up(counts.astype(np.float32)))
        learnt = self.best_cut(inside)
        left_out = outside.at(learnt if self.learns_cut else self.best_cut(outside))
        return Resampled(
            self.formula(inside.at(learnt)),
            np.where(left_out.positives * left_out.negatives > 0, self.formula(left_out), np.nan),
            self.formula(whole.at(self.best_cut(whole))),
        )

    def _fold_counts(self, sample: Sample) -> np.ndarray:
        return sample.fold_counts if self.fixed is None else self._counts_at_fixed(sample, sample.fold, sample.folds)

    def _counts_at_fixed(self, sample: Sample, part: np.ndarray, parts: int) -> np.ndarray:
        return count_flagged(part * 2 + sample.y.astype(np.intp), sample.scores < self.fixed, parts, 1, sample.weights)

    def _cuts_near_best(self, sample: Sample) -> np.ndarray:
        """A few corners of each ROC curve, dense around the best cut: that is where a draw's best cut falls."""
        whole = Confusion.of(sample.counts(np.zeros_like(sample.fold), 1)[0])
        steps = np.arange(-CUTS_EACH_SIDE, CUTS_EACH_SIDE + 1)
        stretch = np.sign(steps) * (steps / CUTS_EACH_SIDE) ** 4
        is_corner = np.diff(whole.fp, append=np.inf) > 0
        picked = np.zeros((len(is_corner), len(steps) + 1), int)
        for row, best in enumerate(self.best_cut(whole)):
            corners = np.flatnonzero(is_corner[row])
            centre = corners.searchsorted(best)
            offsets = steps + stretch * np.where(steps < 0, centre, len(corners) - centre)
            picked[row, 1:] = corners.take(centre + offsets.astype(int), mode="clip")
        return picked


F1 = AtCut(name="f1", words="F1", formula=confusion.f_score)
