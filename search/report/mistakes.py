"""Where the winner's out-of-fold errors are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from search.report.bins import bin_categories, bin_column, heat_maps
from search.report.budget import Budget
from search.report.columns import SECONDS_A_COLUMN
from search.report.display import FEWEST_AVERAGED, cell, short
from search.report.subject import Examples

DEPTH = 3
MOST_LEVELS = 12
WORST_ROWS, WORST_COLUMNS = 12, 30
TREE_SECONDS = 0.3
"""Mostly the import."""
LARGEST = float(np.finfo(np.float32).max)


def mistakes(examples: Examples, shows_rows: bool, budget: Budget) -> dict[str, Any]:
    """Columns are in the order of how much they say about the errors."""
    features = examples.schema.features
    budget.require(len(features) * SECONDS_A_COLUMN)
    bins = [bin_column(feature, examples.x[:, column], 6) for column, feature in enumerate(features)]
    order = sorted(range(len(features)), key=lambda column: -bins[column].explained(examples.errors))[:WORST_COLUMNS]
    return {
        "is_rate": bool(examples.schema.labels),
        "heat": heat_maps({features[column].name: bins[column] for column in order}, examples.errors, FEWEST_AVERAGED),
        "columns": [features[column].name for column in order],
        "worst": [
            {**examples.about(row), "cells": [cell(features[column], examples.x[row, column]) for column in order]}
            for row in examples.worst[: WORST_ROWS if shows_rows else 0]
        ],
    }


def error_tree(examples: Examples, budget: Budget) -> dict[str, Any]:
    budget.require(TREE_SECONDS)
    return _ErrorTree(examples).node(0, "All sample rows")


class _ErrorTree:
    def __init__(self, examples: Examples) -> None:
        from sklearn.tree import DecisionTreeRegressor

        self.schema, errors = examples.schema, examples.errors
        self.x, self.levels = np.clip(examples.x, -LARGEST, LARGEST), {}
        for column, feature in enumerate(self.schema.features):
            if feature.levels:  # in the order of their errors, one threshold finds the best split of the categories
                bins = bin_categories(self.x[:, column], feature.levels, MOST_LEVELS)
                order = np.argsort(bins.means(errors), kind="stable")
                self.x[:, column] = np.argsort(order)[bins.index]
                self.levels[column] = [bins.labels[place] for place in order]
        learner = DecisionTreeRegressor(
            max_depth=DEPTH,
            min_samples_leaf=max(15, len(errors) // 50),
            # A branch stays only if its splits explain clearly more than useless ones would.
            ccp_alpha=errors.var() * 8 / len(errors),
            random_state=0,
        )
        self.tree = learner.fit(self.x, errors).tree_
        self.means = self.tree.value[:, 0, 0]
        self.reaches = learner.decision_path(self.x).toarray().astype(bool)

    def node(self, node: int, rule: str) -> dict[str, Any]:
        rows, mean, children = self.tree.n_node_samples, self.means[node], []
        if self.tree.children_left[node] > 0:
            sides = zip((self.tree.children_left[node], self.tree.children_right[node]), self._rules(node), strict=True)
            children = [self.node(*side) for side in sorted(sides, key=lambda side: -self.means[side[0]])]
        return {
            "rule": rule,
            "rows": int(rows[node]),
            "error": f"{mean:.1%}" if self.schema.labels else short(mean),
            "height": float(mean / (self.means.max() or 1)),
            "share": f"{mean * rows[node] / (self.means[0] * rows[0] or 1):.0%}",
            "children": children,
        }

    def _rules(self, node: int) -> Sequence[str]:
        column, threshold = self.tree.feature[node], self.tree.threshold[node]
        feature, values = self.schema.features[column], self.x[self.reaches[:, node], column]
        if levels := self.levels.get(column):
            present = np.unique(values).astype(int)
            sides = (present[present <= threshold], present[present > threshold])
            return [f"{feature.name} is {' or '.join(levels[level] for level in side)}" for side in sides]
        if np.isinf(threshold):
            return [f"{feature.name} is known", f"{feature.name} is missing"]
        rules = [f"{feature.name} {sign} {short(threshold, 6)}" for sign in "≤>"]
        if np.isnan(values).any():
            rules[0 if self.tree.missing_go_to_left[node] else 1] += " or missing"
        return rules
