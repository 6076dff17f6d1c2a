"""XGBoost: one binned matrix a fold, every tree count from one fit, and depth limits that were never reached."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from objectives.learners.base import Fit, Fold, Learner, Predictor, attempt
from objectives.learners.boosting import constructor_code, on_fold, own_loss, probabilities, refuse_with_constraints
from objectives.private.xgboost import add_tree_unchecked
from objectives.targets import Task

OBJECTIVES = {"binary": "binary:logistic", "multiclass": "multi:softprob", "regression": "reg:squarederror"}
MODEL_FILE = "xgboost.ubj"
LARGE_ROWS = 2000
HISTOGRAM = (None, "auto", "hist")


class XGBoost(Learner):
    def train(self, fits: Sequence[Fit]) -> None:
        alike: dict[tuple, list[Fit]] = defaultdict(list)
        for fit in fits:
            recipe = repr({**fit.params, "max_depth": None}) if shares_depths(fit.params) else id(fit)
            alike[fit.fold, recipe].append(fit)
        for group in alike.values():
            waiting = sorted(group, key=lambda fit: depth_limit(fit.params))
            while waiting:
                with attempt(deepest := waiting.pop()):
                    booster = _grow(deepest)
                    if deepest.save_to:
                        booster.save_model(deepest.save_to / MODEL_FILE)
                    if waiting and not deepest.failure:
                        waiting = _share(deepest, booster, waiting)

    def load(self, folder: Path, task: Task, classes: int) -> Predictor:
        return Trees(xgboost.Booster(model_file=bytearray((folder / MODEL_FILE).read_bytes())))

    def plain_code(self, params: Mapping[str, Any], task: Task, seed: int) -> str:
        added = {"enable_categorical": params.get("tree_method") != "exact", "random_state": seed}
        return constructor_code("xgboost", "XGB", task, {**params, **added})

    def opening_code(self, folder: Path, task: Task) -> str:
        return f'import xgboost\n\nreturn xgboost.Booster(model_file=folder / "{MODEL_FILE}").inplace_predict\n'


class Trees(Predictor):
    def __init__(self, booster: xgboost.Booster) -> None:
        self.booster = booster

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.booster.inplace_predict(x, validate_features=False)

    def contributions(self, x: np.ndarray) -> np.ndarray:
        matrix = xgboost.DMatrix(x, feature_types=self.booster.feature_types, enable_categorical=True)
        return self.booster.predict(matrix, pred_contribs=True, strict_shape=True)

    def importances(self) -> np.ndarray:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(self.booster.num_features())])


def _grow(fit: Fit) -> xgboost.Booster:
    """Folds must run one after another in a thread: XGBoost's samplers share one random state."""
    fold = fit.fold
    params, loss = own_loss(fit.params)
    params = {"objective": OBJECTIVES[fold.task], **params, "seed": fit.seed, "nthread": fit.threads, "verbosity": 0}
    # These objectives work out each leaf's value again once the tree is grown.
    refuse_with_constraints(params, objective=("reg:absoluteerror", "reg:quantileerror"))
    if params["objective"] == "multi:softmax":  # The trees are the same, but this one answers with probabilities.
        params["objective"] = "multi:softprob"
    if fold.task == "multiclass":
        params["num_class"] = fold.classes
    matrix, held = _matrices(fold, params, fit.threads)
    booster = xgboost.Booster(params, [matrix, held])  # at each stop it then adds only the new trees' predictions
    objective = loss and on_fold(loss, fold)
    fit.restart_clock()
    grown = 0
    for stop in fit.stops:
        add_trees(booster, matrix, range(grown, stop), objective)
        grown = stop
        if not fit.reach(stop, probabilities(fold.task, booster.predict(held, validate_features=False))):
            break
    return booster


def add_trees(booster: xgboost.Booster, matrix: xgboost.DMatrix, trees: range, objective: Any = None) -> None:
    for tree in trees:
        if objective or not tree:
            booster.update(matrix, tree, objective)
        else:
            add_tree_unchecked(booster, matrix, tree)


def _matrices(fold: Fold, params: Mapping[str, Any], threads: int) -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
    """Only the histogram method takes binned rows. The others keep state in their matrix, so it is not shared."""
    types = ["c" if levels else "q" for levels in fold.levels] if any(fold.levels) else None
    options = {"feature_types": types, "enable_categorical": True, "nthread": threads}
    if "xgboost held" not in fold.cache:  # The quantile objective insists on labels, though it never reads these.
        fold.cache["xgboost held"] = xgboost.DMatrix(fold.held_x, np.zeros(len(fold.held_x)), **options)
    held = fold.cache["xgboost held"]
    if params.get("tree_method") not in HISTOGRAM:
        return xgboost.DMatrix(fold.x, fold.y, weight=fold.weights, **options), held
    max_bin = params.get("max_bin", 256)
    if (key := ("xgboost", max_bin)) not in fold.cache:
        fold.cache[key] = xgboost.QuantileDMatrix(fold.x, fold.y, weight=fold.weights, max_bin=max_bin, **options)
    return fold.cache[key], held


def shares_depths(params: Mapping[str, Any]) -> bool:
    """Only trees that grow level by level, and are not pruned afterwards, show how deep they went."""
    return (
        params.get("tree_method") in HISTOGRAM
        and params.get("grow_policy") in (None, "depthwise")
        and params.get("multi_strategy") is None
    )


def depth_limit(params: Mapping[str, Any]) -> float:
    limit = params.get("max_depth")
    return 6 if limit is None else limit or math.inf


def first_unreached_depth(booster: xgboost.Booster) -> int:
    """Under this depth limit, or any up to its own, the booster would have grown the same trees.

    The test is strict: a leaf exactly at the limit saves the column sampler a draw, and the trees after it differ.
    """
    trees = "".join(booster.get_dump())  # indented by a tab a level
    return next(depth for depth in itertools.count(1) if "\t" * depth not in trees)


def _share(deepest: Fit, booster: xgboost.Booster, others: list[Fit]) -> list[Fit]:
    """Answer the fits whose depth limit no leaf reached, and return the rest."""
    # Large trees are slow to dump, and the first alone usually shows that they reached every limit.
    if len(deepest.fold.y) > LARGE_ROWS and first_unreached_depth(booster[:1]) > depth_limit(others[-1].params):
        return others
    least, rest = first_unreached_depth(booster), []
    for fit in others:
        if least <= depth_limit(fit.params) < math.inf and set(fit.stops) <= deepest.scores.keys():
            for stop in fit.stops:
                fit.reach(stop, deepest.scores[stop], deepest.seconds[stop])
        else:
            rest.append(fit)
    return rest
