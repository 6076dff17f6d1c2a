"""The mean cost of a row, where a miss or a false alarm costs what a column says."""

from dataclasses import dataclass

import numpy as np

from objectives.metrics.at_cut import AtCut, Point
from objectives.metrics.confusion import Confusion, ratio
from objectives.metrics.metric import Draws, Measured, Resampled
from objectives.metrics.sample import Sample
from objectives.wording import counted
from spaces.errors import InputError


def errors(counts: Confusion) -> np.ndarray:
    return counts.positives - counts.tp + counts.fp


@dataclass(frozen=True, kw_only=True)
class RowCost(AtCut):
    """Once each row is weighted by what an error on it would cost, the count of errors is the cost."""

    fn: str | float
    fp: str | float

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(cost for cost in (self.fn, self.fp) if isinstance(cost, str))

    def priced(self, sample: Sample) -> Sample:
        """The count of errors on this sample is the mean cost of a row of the whole sample."""
        costs = np.empty(len(sample.y))
        for cost, rows in ((self.fn, sample.y == 1), (self.fp, sample.y != 1)):
            costs[rows] = _checked(cost, sample.column(cost)[rows]) if isinstance(cost, str) else cost
        return sample.reweighted(costs * _shares(sample))

    def point(self, sample: Sample) -> Point:
        return self.point_chosen_on(sample, self.priced(sample))

    def read(self, sample: Sample, point: Point) -> Measured:
        priced, rows = self.priced(sample), point.by_fold.positives + point.by_fold.negatives
        costs = errors(self.point_chosen_on(priced, priced).by_fold)
        shares = rows / (len(sample.y) if sample.weights is None else sample.weights.sum())
        by_fold = np.where(rows > 0, ratio(costs, shares), np.nan)
        return Measured(ratio(costs.sum(axis=0), shares.sum(axis=0)), by_fold)

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        shares = draws.add_up(np.bincount(draws.block, _shares(sample), draws.blocks)[:, None])
        return Resampled(*map(ratio, super().resample(self.priced(sample), draws), shares))


def _shares(sample: Sample) -> np.ndarray:
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    return weights / weights.sum()


def _checked(name: str, costs: np.ndarray) -> np.ndarray:
    if costs.dtype.kind != "f":
        raise InputError(f"The costs in '{name}' are not numbers. Name a column of numbers, as in cost:fn=amount,fp=5.")
    if bad := int((~(np.isfinite(costs) & (costs >= 0))).sum()):
        raise InputError(
            f"The cost in '{name}' is missing or negative in {counted(bad, 'row')}. Give each a cost of 0 or more."
        )
    return costs
