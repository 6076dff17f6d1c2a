"""Random forests, extra-trees and single trees.

The first n trees of a forest are the forest of n trees, so one pass answers every stop. And a tree that ends short
of its depth limit is also the tree for every higher limit.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from objectives.learners.arrays import as_scores, saved_arrays
from objectives.learners.base import Fit, Learner, attempt
from objectives.learners.growing import NO_LIMIT, Direct, Plain, Rows, tree_under
from objectives.learners.scikit import Call, quietly, refuse
from objectives.learners.trees import Trees, impurity_importances
from objectives.private.sklearn import Tree, check_params
from objectives.targets import Task
from spaces.annotations import Params

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class Grown(NamedTuple):
    tree: Tree
    held_outputs: np.ndarray
    seconds: float
    predicting_seconds: float


class Tally:
    """One fit's trees so far."""

    def __init__(self, fit: Fit, present: np.ndarray, seconds: float) -> None:
        self.fit, self.present, self.seconds = fit, present, seconds
        self.depth = fit.params.get("max_depth") or NO_LIMIT
        self.total = np.zeros((len(fit.fold.held_x), len(present) or 1))
        self.kept: list[Tree] = []
        self.predicting_seconds = 0.0

    def add(self, grown: Grown) -> None:
        self.total += grown.held_outputs
        self.seconds += grown.seconds
        self.predicting_seconds += grown.predicting_seconds
        if self.fit.save_to:
            self.kept.append(grown.tree)

    def goes_on_after(self, trees: int) -> bool:
        fit, task, classes = self.fit, self.fit.fold.task, self.fit.fold.classes
        if trees not in fit.stops:
            return True
        fit.row_seconds[trees] = self.predicting_seconds / len(self.total)
        goes_on = fit.reach(trees, as_scores(self.total / trees, self.present, task, classes), self.seconds)
        if fit.save_to and fit.best_stop == trees:
            Trees(task, classes, self.present, self.kept, impurity_importances(self.kept)).save(fit.save_to)
        return goes_on


class Forest(Learner):
    module, stem = "sklearn.ensemble", "RandomForest"

    def train(self, fits: Sequence[Fit]) -> None:
        groups = defaultdict(list)
        for fit in fits:
            with attempt(fit):
                model = self._model(fit, fit.stops[-1])
                check_params(model)
                shared = Direct.serves(model, fit.params) and repr({**fit.params, "max_depth": None})
                groups[fit.fold, fit.seed, shared or id(fit)].append(fit)
        for group in groups.values():
            with quietly(group[0].threads), attempt(*group):
                self._grow(group)

    def load(self, folder: Path, task: Task, classes: int) -> Trees:
        with saved_arrays(folder) as arrays:
            model = Trees.from_arrays(task, classes, arrays)
            model.predict(np.zeros((1, len(model.impurity_importances))))
        return model

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        return self._call(params, task, seed).code()

    def _call(self, params: Params, task: Task, seed: int) -> Call:
        if task != "regression":
            return Call(self.module, f"{self.stem}Classifier", {**params, "random_state": seed})
        refuse(params, ["class_weight"], task)
        own = {name: value for name, value in params.items() if name != "class_weight"}
        return Call(self.module, f"{self.stem}Regressor", {**own, "random_state": seed})

    def _model(self, fit: Fit, trees: int) -> "BaseEstimator":
        size = {self.family.stop: trees, "n_jobs": fit.threads} if self.family.stop else {}
        return self._call({**fit.params, **size}, fit.fold.task, fit.seed).build()

    def _grow(self, fits: list[Fit]) -> None:
        """Fits that differ in their depth limit and their stops alone."""
        first, stops = fits[0], sorted({stop for fit in fits for stop in fit.stops})
        model = self._model(first, stops[-1])
        grower = (Direct if Direct.serves(model, first.params) else Plain)(model, first.fold)
        rows, seconds = Rows.of(first.fold, model), time.perf_counter() - first.started
        tallies = sorted((Tally(fit, rows.present, seconds) for fit in fits), key=lambda tally: tally.depth)
        with ThreadPoolExecutor(first.threads) as pool:
            for done, stop in zip([0, *stops], stops, strict=False):
                grow = partial(_at_each_depth, grower, rows.held_x, [tally.depth for tally in tallies])
                for trees in (pool.map if first.threads > 1 else map)(grow, range(done, stop)):  # type: ignore[operator]
                    for tally, grown in zip(tallies, trees, strict=True):
                        tally.add(grown)
                tallies = [tally for tally in tallies if tally.goes_on_after(stop)]


class ExtraTrees(Forest):
    stem = "ExtraTrees"


class SingleTree(Forest):
    module, stem = "sklearn.tree", "DecisionTree"


def _at_each_depth(grower: Direct | Plain, held_x: np.ndarray, depths: list[int], number: int) -> list[Grown]:
    """One of the forest's trees under each of the rising depth limits."""
    trees: list[Grown] = []
    limited = None
    for depth in depths:
        shallower, limited = limited, tree_under(depth, grower, number, limited)
        if limited is shallower:
            trees.append(trees[-1])
            continue
        started = time.thread_time()
        outputs = limited.tree.predict(held_x)
        predicting = time.thread_time() - started
        trees.append(Grown(limited.tree, outputs, limited.seconds + predicting, predicting))
    return trees
