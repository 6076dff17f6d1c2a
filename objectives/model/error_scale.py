"""How much larger a regression's errors are for some values of its inputs than its predictions alone suggest."""

from dataclasses import dataclass

import numpy as np

from objectives.table.schema import Feature, Schema

BINS, MOST_LEVELS = 5, 30
MOST_TRIED, MOST_USED = 200, 3
LEAST_EXPLAINED, CHANCE_ROWS = 0.04, 25
"""A column must explain this share of the variance in the errors' size, and more in a small sample."""
PRIOR_ROWS = 5


@dataclass(frozen=True)
class ColumnScale:
    column: int
    edges: list[float]
    factors: list[float]
    """There is one for each bin, and a last one for a missing cell."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.take(self.factors, _bins(x[:, self.column], self.edges))


def learn_scales(schema: Schema, x: np.ndarray, sizes: np.ndarray) -> tuple[ColumnScale, ...]:
    """Choose a few columns, one at a time. `sizes` are the errors, relative to the usual one for their prediction."""
    edges = {column: _edges(feature, x[:, column]) for column, feature in enumerate(schema.features[:MOST_TRIED])}
    bins = {column: _bins(x[:, column], own) for column, own in edges.items()}
    scales: list[ColumnScale] = []
    while len(scales) < MOST_USED and sizes.any():
        capped = np.minimum(sizes, np.quantile(sizes, 0.98))
        explained = {column: _explained(own, np.sqrt(capped)) for column, own in bins.items()}
        column = max(explained, key=explained.__getitem__)
        if explained[column] < max(LEAST_EXPLAINED, CHANCE_ROWS / len(sizes)):
            break
        size = len(edges[column]) + 2
        sums, counts = np.bincount(bins[column], capped / capped.mean(), size), np.bincount(bins[column], None, size)
        scales.append(ColumnScale(column, edges[column], ((sums + PRIOR_ROWS) / (counts + PRIOR_ROWS)).tolist()))
        sizes = sizes / scales[-1](x)
    return tuple(scales)


def _edges(feature: Feature, values: np.ndarray) -> list[float]:
    """Each value of a small category has a bin, and the bin before them takes an unseen one."""
    if feature.levels:
        return (np.arange(len(feature.levels)) - 0.5).tolist() if len(feature.levels) <= MOST_LEVELS else []
    if not feature.is_number or not len(known := values[~np.isnan(values)]):
        return []
    return np.unique(np.quantile(known, np.arange(1, BINS) / BINS)).tolist()


def _bins(values: np.ndarray, edges: list[float]) -> np.ndarray:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def _explained(bins: np.ndarray, values: np.ndarray) -> float:
    """The share of the variance that lies between the bins, less what chance gives."""
    counts, centred = np.bincount(bins), values - values.mean()
    between = (np.square(np.bincount(bins, centred)) / np.maximum(counts, 1)).sum()
    return float(between / (np.square(centred).sum() or 1) - (np.count_nonzero(counts) - 1) / len(values))
