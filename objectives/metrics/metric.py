"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objectives.metrics.sample import Sample


class Measured(NamedTuple):
    score: np.ndarray
    """(candidates,)"""
    by_fold: np.ndarray
    """(folds, candidates); NaN where a fold cannot be scored."""

    @classmethod
    def mean_of(cls, by_fold: np.ndarray) -> "Measured":
        scored = ~np.isnan(by_fold)
        with np.errstate(invalid="ignore"):
            return cls(np.where(scored, by_fold, 0).sum(axis=0) / scored.sum(axis=0), by_fold)


@dataclass(frozen=True)
class Draws:
    """Bootstrap draws over blocks of rows."""

    block: np.ndarray
    """Each row's block."""
    weights: np.ndarray
    """(draws, blocks): how often each block was drawn."""

    @property
    def blocks(self) -> int:
        return self.weights.shape[1]

    def add_up(self, by_block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Totals over the drawn blocks, over the blocks left out, and over all."""
        flat = by_block.reshape(self.blocks, -1)
        inside, outside = (
            (weights.astype(flat.dtype) @ flat).reshape(-1, *by_block.shape[1:])
            for weights in (self.weights, self.weights == 0)
        )
        return inside, outside, by_block.sum(axis=0)


class Resampled(NamedTuple):
    inside: np.ndarray
    """(draws, candidates): the score on the drawn rows."""
    outside: np.ndarray
    """The score on the rows left out, with anything that the metric learns taken from the drawn rows."""
    whole: np.ndarray
    """(candidates,): the same calculation on all rows. It can differ a little from the exact score."""


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    name: str
    words: str
    sign: int = 1
    """-1 if lower is better."""
    bounds: tuple[float, float] = (0.0, 1.0)

    @property
    def smooth(self) -> bool:
        """Whether small changes in the scores move it only a little, so that a search can steer by it."""
        return True

    @property
    def learns_cut(self) -> bool:
        return False

    @property
    def columns(self) -> tuple[str, ...]:
        """These are the table's columns that it needs besides the target."""
        return ()

    @abstractmethod
    def measure(self, sample: Sample) -> Measured: ...

    @abstractmethod
    def resample(self, sample: Sample, draws: Draws) -> Resampled: ...

    def of(
        self,
        y: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
        columns: Mapping[str, np.ndarray] | None = None,
    ) -> float:
        """The score of one set of predictions. With no other fold to learn from, a cut is the best one in hindsight."""
        return float(self.measure(Sample.of(y, scores, weights, columns)).score[0])
