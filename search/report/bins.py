"""Sorting a column, or a parameter, into a few labelled bins: the base of histograms, heat maps and importances."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from objectives.table.schema import Feature
from search.report.display import MISSING, Figures, alike, plotted
from search.report.privacy import FEWEST_ROWS

MOST_CROSSED = 8


@dataclass(frozen=True)
class Bins:
    labels: list[str]
    index: np.ndarray
    """Each row's bin."""
    tops: Sequence[float] = ()
    """For numbers, the highest value that each bin takes. The bin of missing values comes after these."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.index, minlength=len(self.labels))

    def means(self, values: np.ndarray, fewest: int = 1, weights: np.ndarray | None = None) -> np.ndarray:
        """NaN for a bin that holds too few numbers."""
        known, size = ~np.isnan(values), len(self.labels)
        counts = np.bincount(self.index[known], minlength=size)
        if weights is None:
            sums, totals = np.bincount(self.index[known], values[known], size), counts
        else:
            sums, totals = (np.bincount(self.index[known], own[known], size) for own in (values * weights, weights))
        return sums / np.where(counts >= fewest, totals, np.nan)

    def explained(self, values: np.ndarray) -> float:
        """The share of the values' variance that lies between the bins, less what chance gives (adjusted R²)."""
        freedom = len(values) - np.count_nonzero(self.counts)
        if freedom < 1 or not np.ptp(values):
            return 0.0
        within = ((values - self.means(values)[self.index]) ** 2).sum() / freedom
        return max(0.0, float(1 - within / values.var(ddof=1)))

    def crossed(self, other: "Bins") -> "Bins":
        """A bin for each pair, with `other` changing fastest."""
        return Bins(other.labels * len(self.labels), self.index * len(other.labels) + other.index)


def bin_numbers(values: np.ndarray, most: int, even: bool = False, fewest: int = FEWEST_ROWS) -> Bins:
    """Bins hold about as many rows each or, if `even`, are equally wide. Missing values get one more.

    A value names its own bin only if `fewest` rows share it, and the outer bins hold at least that many.
    """
    known = np.sort(values[~np.isnan(values)])
    tops, counts = np.unique(known, return_counts=True)
    if len(tops) <= most and (counts >= fewest).all():
        labels = alike(tops, 6)
    else:
        is_whole = not (tops % 1).any()
        edges = _even_edges(known, most, is_whole, fewest) if even else _quantile_edges(known, most, is_whole)
        below = np.searchsorted(known, edges, "right")
        edges = edges[np.minimum(below, len(known) - below) >= fewest]
        tops, labels = np.append(edges, np.inf), _spans(edges, is_whole)
    index = np.where(np.isnan(values), len(labels), np.searchsorted(tops, values))
    return Bins(labels + [MISSING] * (len(known) < len(values)), index, tops.tolist())


def bin_categories(values: np.ndarray, levels: Sequence[str], most: int, fewest: int = FEWEST_ROWS) -> Bins:
    """`values` are positions in `levels`, or NaN. The commonest keep their order, and the others share a bin."""
    codes, names = np.where(np.isnan(values), len(levels), values).astype(np.intp), [*levels, MISSING]
    counts = np.bincount(codes, minlength=len(names))
    present, common = int(np.count_nonzero(counts)), int((counts >= fewest).sum())
    named = present if common == present <= most else min(common, most - 1)
    kept = np.sort(np.argsort(-counts, kind="stable")[:named])
    place = np.full(len(names), len(kept))
    place[kept] = np.arange(len(kept))
    return Bins([names[code] for code in kept] + ["(others)"] * (named < present), place[codes])


def bin_column(feature: Feature, values: np.ndarray, most: int, even: bool = False) -> Bins:
    if feature.text:
        bins = bin_numbers(np.floor(values), most, even)
        return replace(bins, labels=[label if label == MISSING else f"{label} words" for label in bins.labels])
    return bin_categories(values, feature.levels, most) if feature.levels else bin_numbers(values, most, even)


def heat_maps(variables: Mapping[str, Bins], values: np.ndarray, fewest: int = 1) -> Figures:
    """The mean value and the count in each cell of `fewest` rows or more, for every pair of the first few variables."""
    names, maps = list(variables)[:MOST_CROSSED], {}
    for (first, down), (second, across) in combinations(enumerate(variables[name] for name in names), 2):
        cells, shape = down.crossed(across), (len(down.labels), -1)
        means, counts = cells.means(values, fewest).reshape(shape), cells.counts.reshape(shape)
        maps[f"{first},{second}"] = {
            "means": plotted(means),
            "counts": plotted(np.where(counts < fewest, np.nan, counts)),
        }
    return {"names": names, "labels": [variables[name].labels for name in names], "maps": maps}


def _even_edges(known: np.ndarray, most: int, is_whole: bool, fewest: int) -> np.ndarray:
    """`known` is sorted. The bins span all but its outer hundredths, so that an outlier does not flatten them."""
    tail = min(max(len(known) // 100, fewest - 1), (len(known) - 1) // 2)
    low, span = known[tail], known[-1 - tail] - known[tail]
    if span < 1e-290:
        return _quantile_edges(known, most, is_whole)
    width = _rounded_up(span / most, span / most, is_whole)
    return np.unique([float(f"{(math.ceil(low / width) + step) * width:.12g}") for step in range(most - 1)])


def _quantile_edges(known: np.ndarray, most: int, is_whole: bool) -> np.ndarray:
    """`known` is sorted. Edges are rounded, which reads better and gives away no row's own value."""
    below_top = known[known < known[-1]]
    if not len(below_top):
        return below_top
    edges = np.unique(np.minimum(known[np.maximum(0, np.arange(1, most) * len(known) // most - 1)], below_top[-1]))
    above = known[known > edges[-1]]
    gaps = np.diff(edges, append=above[len(above) // 2])
    return np.unique([_rounded_up(edge, gap, is_whole) for edge, gap in zip(edges, gaps, strict=True)])


def _rounded_up(value: float, gap: float, is_whole: bool) -> float:
    """To a round number that is less than a tenth of `gap` away."""
    step = max(10.0 ** math.floor(math.log10(max(gap / 10, 1e-290))), float(is_whole))
    return float(f"{math.ceil(round(value / step, 6)) * step:.12g}")


def _spans(edges: np.ndarray, is_whole: bool) -> list[str]:
    """A bin holds its upper edge."""
    if not len(edges):
        return ["any value"]
    ends, starts = alike(edges, 12), alike(edges + is_whole, 12)
    inner = [end if start == end else f"{start} to {end}" for start, end in zip(starts, ends[1:], strict=False)]
    return [f"≤ {ends[0]}", *inner, f"> {ends[-1]}"]
