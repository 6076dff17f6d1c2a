"""Sorting a column, or a parameter, into a few labelled bins: the base of histograms, heat maps and importances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from objectives.table.schema import Feature
from search.report.display import MISSING, plotted, short

MOST_CROSSED = 8


@dataclass(frozen=True)
class Bins:
    labels: list[str]
    index: np.ndarray
    """Each row's bin."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.index, minlength=len(self.labels))

    def means(self, values: np.ndarray, fewest: int = 1) -> np.ndarray:
        """NaN for a bin that holds too few numbers."""
        known, size = ~np.isnan(values), len(self.labels)
        counts = np.bincount(self.index[known], minlength=size)
        return np.bincount(self.index[known], values[known], size) / np.where(counts >= fewest, counts, np.nan)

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


def bin_numbers(values: np.ndarray, most: int, even: bool = False) -> Bins:
    """Bins hold about as many rows each or, if `even`, are equally wide. Missing values get one more."""
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known)
    if len(edges) <= most:
        labels = [short(edge, 6) for edge in edges]
    else:
        is_whole = not (edges % 1).any()
        edges = _inner_edges(known, most, even)
        edges = np.unique(np.floor(edges) if is_whole else edges)
        labels = _spans(edges, is_whole)
    index = np.where(np.isnan(values), len(labels), np.searchsorted(edges, values))
    return Bins(labels + [MISSING] * (len(known) < len(values)), index)


def bin_categories(values: np.ndarray, levels: Sequence[str], most: int) -> Bins:
    """`values` are positions in `levels`, or NaN. The commonest keep their order, and the others share a bin."""
    codes, names = np.where(np.isnan(values), len(levels), values).astype(np.intp), [*levels, MISSING]
    counts = np.bincount(codes, minlength=len(names))
    present = int(np.count_nonzero(counts))
    kept = np.sort(np.argsort(-counts, kind="stable")[: present if present <= most else most - 1])
    place = np.full(len(names), len(kept))
    place[kept] = np.arange(len(kept))
    return Bins([names[code] for code in kept] + ["(others)"] * (present > most), place[codes])


def bin_column(feature: Feature, values: np.ndarray, most: int, even: bool = False) -> Bins:
    return bin_categories(values, feature.levels, most) if feature.levels else bin_numbers(values, most, even)


def heat_maps(variables: Mapping[str, Bins], values: np.ndarray, fewest: int = 1) -> dict[str, Any]:
    """The mean value, and the count, in each cell of every pair of the first few variables."""
    names, maps = list(variables)[:MOST_CROSSED], {}
    for (first, down), (second, across) in combinations(enumerate(variables[name] for name in names), 2):
        cells, shape = down.crossed(across), (len(down.labels), -1)
        means, counts = cells.means(values, fewest).reshape(shape), cells.counts.reshape(shape)
        maps[f"{first},{second}"] = {"means": plotted(means), "counts": counts.tolist()}
    return {"names": names, "labels": [variables[name].labels for name in names], "maps": maps}


def _inner_edges(known: np.ndarray, most: int, even: bool) -> np.ndarray:
    """`known` is sorted. Even bins span all but the outer hundredths, so that an outlier does not flatten them."""
    tail = len(known) // 100
    if even:
        edges = np.linspace(known[tail], known[-1 - tail], most + 1)[1:-1]
    else:
        edges = known[np.arange(1, most) * len(known) // most - 1]
    return np.minimum(edges, known[np.searchsorted(known, known[-1]) - 1])


def _spans(edges: np.ndarray, is_whole: bool) -> list[str]:
    """A bin holds its upper edge. Edges get the fewest digits at which they all differ."""
    for digits in range(3, 16):
        if len(set(names := [short(edge, digits) for edge in edges])) == len(edges):
            break
    starts = [short(edge + 1, digits) for edge in edges] if is_whole else names
    inner = [end if start == end else f"{start} to {end}" for start, end in zip(starts, names[1:], strict=False)]
    return [f"≤ {names[0]}", *inner, f"> {names[-1]}"]
