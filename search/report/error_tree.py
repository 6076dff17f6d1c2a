"""A small regression tree of the errors.

It splits on bins, whose names are safe to show. scikit-learn's tree takes longer to import than a short run can spare.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objectives.table.schema import Feature
from search.report.bins import Bins, bin_column
from search.report.budget import Budget
from search.report.display import Figures, short
from search.report.examples import Examples

DEPTH = 3
MOST_COLUMNS, MOST_BINS, MOST_LEVELS = 30, 24, 12
CHANCE = 8
"""A split stays only if it explains this many times the errors' variance, which a useless one rarely does."""
SECONDS = 0.06


class Split(NamedTuple):
    gain: float
    goes_left: np.ndarray
    rules: tuple[str, str]


@dataclass(frozen=True)
class Node:
    rule: str
    errors: np.ndarray
    children: tuple["Node", ...] = ()
    worth: float = 0.0
    """What the splits from here down explain, beyond chance."""

    @property
    def highest(self) -> float:
        return max([float(self.errors.mean()), *(child.highest for child in self.children)])


def error_tree(examples: Examples, budget: Budget) -> Figures:
    budget.require(SECONDS)
    root = _Grower(examples).grow(np.arange(len(examples.y)), "All sample rows", DEPTH)

    def described(node: Node) -> Figures:
        mean = float(node.errors.mean())
        return {
            "rule": node.rule,
            "rows": len(node.errors),
            "error": f"{mean:.1%}" if examples.schema.labels else short(mean, grouped=root.highest >= 1e4),
            "height": mean / (root.highest or 1),
            "share": f"{node.errors.sum() / (root.errors.sum() or 1):.0%}",
            "children": [described(child) for child in sorted(node.children, key=lambda own: -own.errors.mean())],
        }

    return described(root)


class _Grower:
    def __init__(self, examples: Examples) -> None:
        self.errors, self.columns = examples.errors, []
        self.least_rows, self.penalty = max(15, len(self.errors) // 50), CHANCE * self.errors.var()
        for column in examples.columns_by_errors[:MOST_COLUMNS]:
            feature = examples.schema.features[column]
            bins = bin_column(feature, examples.x[:, column], MOST_LEVELS if feature.levels else MOST_BINS)
            self.columns.append((feature, bins))

    def grow(self, rows: np.ndarray, rule: str, depth: int) -> Node:
        leaf = Node(rule, self.errors[rows])
        split = max(self._splits(rows), key=lambda own: own.gain, default=None) if depth else None
        if split is None:
            return leaf
        sides = zip((rows[split.goes_left], rows[~split.goes_left]), split.rules, strict=True)
        children = tuple(self.grow(own, own_rule, depth - 1) for own, own_rule in sides)
        worth = split.gain - self.penalty + sum(child.worth for child in children)
        return Node(rule, leaf.errors, children, worth) if worth > 0 else leaf

    def _splits(self, rows: np.ndarray) -> Iterator[Split]:
        """The best split of these rows for each column, and for each order in which its bins may be taken."""
        centred = self.errors[rows] - self.errors[rows].mean()
        for feature, bins in self.columns:
            index = bins.index[rows]
            counts, sums = (np.bincount(index, weights, len(bins.labels)) for weights in (None, centred))
            for order in _orders(feature, bins, counts, sums):
                left = np.cumsum(counts[order])
                allowed = np.minimum(left, len(rows) - left) >= self.least_rows
                gains = allowed * np.cumsum(sums[order]) ** 2 * len(rows) / np.maximum(1, left * (len(rows) - left))
                if gains.max() > 0:
                    first, second = np.split(order, [gains.argmax() + 1])
                    yield Split(float(gains.max()), np.isin(index, first), _rules(feature, bins, first, second))


def _orders(feature: Feature, bins: Bins, counts: np.ndarray, sums: np.ndarray) -> list[np.ndarray]:
    """Categories go in the order of their errors, where one split is the best. Missing numbers may go at either end."""
    present = np.flatnonzero(counts)
    if feature.levels:
        return [present[np.argsort(sums[present] / counts[present], kind="stable")]]
    return [present, np.roll(present, 1)] if present[-1] == len(bins.tops) else [present]


def _rules(feature: Feature, bins: Bins, first: np.ndarray, second: np.ndarray) -> tuple[str, str]:
    name = feature.name
    if feature.levels:
        left, right = (" or ".join(bins.labels[place] for place in side) for side in (first, second))
        return f"{name} is {left}", f"{name} is {right}"
    missing = len(bins.tops)
    if first.tolist() == [missing]:
        return f"{name} is missing", f"{name} is known"
    if second.tolist() == [missing]:
        return f"{name} is known", f"{name} is missing"
    edge = short(bins.tops[first[-1]], 12) + " words" * bool(feature.text)
    left, right = (" or missing" * (missing in side) for side in (first, second))
    return f"{name} ≤ {edge}{left}", f"{name} > {edge}{right}"
