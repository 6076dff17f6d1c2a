"""A forest's trees, one at a time and exactly as scikit-learn grows them.

On a small table most of `RandomForestClassifier.fit` goes on cloning and checking each tree, so `Direct` calls the
compiled builder itself. Those names are private: hence the pinned minor version, and tests against the plain fit.
"""

import math
import threading
import time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.learners.scikit import classes_in
from objectives.private.sklearn import (
    CRITERIA_CLF,
    CRITERIA_REG,
    DENSE_SPLITTERS,
    DepthFirstTreeBuilder,
    Tree,
    bootstrap_rows,
    bootstrap_size,
    columns_with_missing,
)
from spaces.annotations import Params, ParamValue
from spaces.family import names

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


NO_LIMIT = np.iinfo(np.int32).max
DIRECT_PARAMETERS = set(
    names("max_depth max_features min_samples_leaf min_samples_split min_impurity_decrease bootstrap max_samples")
) | {"monotonic_cst"}
DIRECT_CRITERIA = names("gini entropy log_loss squared_error")


class Rows:
    """A fold in the types that trees take."""

    def __init__(self, fold: Fold, tree: "BaseEstimator") -> None:
        # By column, because a split reads one column of many rows.
        self.x = np.asfortranarray(fold.x, dtype=np.float32)
        self.held_x = np.ascontiguousarray(fold.held_x, dtype=np.float32)
        self.has_missing = columns_with_missing(tree, self.x)
        self.present = classes_in(fold.y, fold.task)
        y = fold.y if fold.task == "regression" else np.searchsorted(self.present, fold.y)
        self.y = np.array(y, dtype=float).reshape(-1, 1)

    @classmethod
    def of(cls, fold: Fold, model: "BaseEstimator") -> "Rows":
        if "trees" not in fold.cache:
            fold.cache["trees"] = cls(fold, getattr(model, "estimator", model))
        return fold.cache["trees"]


class Plain:
    """The library's own fit, for one tree and for the rarer parameters."""

    def __init__(self, model: "BaseEstimator", fold: Fold) -> None:
        model.fit(Rows.of(fold, model).x, fold.y, sample_weight=fold.weights)
        self.trees = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]

    def tree(self, number: int, depth: int) -> Tree:
        return self.trees[number]


class Direct(threading.local):
    """Each thread has its own random state, seeded again for each tree, which is far quicker than making one."""

    def __init__(self, model: "BaseEstimator", fold: Fold) -> None:
        self.model, self.rows, self.weights = model, Rows.of(fold, model), fold.weights
        count, columns = fold.x.shape
        self.random = np.random.RandomState(model.random_state)
        self.seeds = self.random.randint(NO_LIMIT, size=model.n_estimators)
        self.drawn = bootstrap_size(count, model.max_samples, fold.weights)
        self.columns_tried = _columns_tried(model.max_features, columns)
        self.leaf_rows = _rows(model.min_samples_leaf, count)
        self.split_rows = max(_rows(model.min_samples_split, count), 2 * self.leaf_rows)
        self.outputs = np.array([len(self.rows.present) or 1], dtype=np.intp)
        criteria, size = (CRITERIA_REG, count) if fold.task == "regression" else (CRITERIA_CLF, self.outputs)
        self.criterion = criteria[model.criterion](1, size)
        # A classifier's trees constrain the share of the negative class, so its directions are turned round.
        sign = 1 if fold.task == "regression" else -1
        self.directions = None if model.monotonic_cst is None else sign * np.array(model.monotonic_cst, np.int8)

    @staticmethod
    def serves(model: "BaseEstimator", params: Params) -> bool:
        return (
            hasattr(model, "n_estimators")
            and params.keys() - {"criterion"} <= DIRECT_PARAMETERS
            and model.criterion in DIRECT_CRITERIA
            and (model.bootstrap or model.max_samples is None)
        )

    def tree(self, number: int, depth: int) -> Tree:
        model, rows, weights = self.model, self.rows, self._weights(number)
        self.random.seed(self.seeds[number])
        splitter = DENSE_SPLITTERS[model.estimator.splitter](
            self.criterion, self.columns_tried, self.leaf_rows, 0.0, self.random, self.directions
        )
        builder = DepthFirstTreeBuilder(
            splitter, self.split_rows, self.leaf_rows, 0.0, depth, model.min_impurity_decrease
        )
        tree = Tree(rows.x.shape[1], self.outputs, 1)
        builder.build(tree, rows.x, rows.y, weights, rows.has_missing)
        return tree

    def _weights(self, number: int) -> np.ndarray | None:
        if not self.model.bootstrap:
            return self.weights
        self.random.seed(self.seeds[number])
        count = len(self.rows.y)
        drawn = bootstrap_rows(self.random, count, self.drawn, self.weights)
        return np.bincount(drawn, minlength=count).astype(float)


class LimitedTree(NamedTuple):
    tree: Tree
    limit: int
    """This is the depth limit that it was grown under."""
    seconds: float


def tree_under(limit: int, grower: Direct | Plain, number: int, shallower: LimitedTree | None) -> LimitedTree:
    """Grow one of a forest's trees, unless `shallower`, the same tree under a lower limit, is already the answer.

    It must have ended strictly short of its limit. At the limit a node might have drawn columns, which would change
    every later draw.
    """
    if shallower and shallower.tree.max_depth < shallower.limit:
        return shallower
    started = time.perf_counter()
    tree = grower.tree(number, limit)
    return LimitedTree(tree, limit, time.perf_counter() - started)


def _rows(given: float, count: int) -> int:
    return given if isinstance(given, int) else math.ceil(given * count)


def _columns_tried(given: ParamValue, columns: int) -> int:
    if isinstance(given, int):
        return given
    named = {"sqrt": math.sqrt(columns), "log2": math.log2(columns), None: columns}
    return max(1, int(named[given] if given in named else given * columns))
