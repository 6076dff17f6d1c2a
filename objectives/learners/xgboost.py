"""XGBoost: one binned matrix a fold, every tree count from one fit, and depth limits that were never reached."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import xgboost

from objectives.learners.base import Fit, Fold, Learner, Predictor, attempt
from objectives.learners.boosting import (
    FEW_ROWS,
    constructor_code,
    on_fold,
    own_loss,
    probabilities,
    refuse_with_constraints,
)
from objectives.learners.xgboost_depths import HISTOGRAM, deepest_first, depth_limit, shares_depths
from objectives.private.xgboost import add_tree_unchecked
from objectives.targets import Task
from spaces.annotations import Params

OBJECTIVES = {"binary": "binary:logistic", "multiclass": "multi:softprob", "regression": "reg:squarederror"}
# These objectives work out each leaf's value again once the tree is grown.
NOT_MONOTONE = {"objective": lambda objective: objective in ("reg:absoluteerror", "reg:quantileerror")}
MODEL_FILE = "xgboost.ubj"


class XGBoost(Learner):
    def train(self, fits: Sequence[Fit]) -> None:
        alike: dict[tuple, list[Fit]] = defaultdict(list)
        for fit in fits:
            recipe = repr({**fit.params, "max_depth": None}) if shares_depths(fit.params) else id(fit)
            alike[fit.fold, recipe].append(fit)
        for group in alike.values():
            rows = len(group[0].fold.y)
            for deepest, _, answered in deepest_first(group, _limit_of, _attempted, _has_stops_for, rows):
                for fit in answered:
                    for stop in fit.stops:
                        fit.reach(stop, deepest.scores[stop], deepest.seconds[stop])
                    fit.row_seconds = deepest.row_seconds

    def load(self, folder: Path, task: Task, classes: int) -> Predictor:
        return Trees(xgboost.Booster(model_file=bytearray((folder / MODEL_FILE).read_bytes())))

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        added = {"enable_categorical": params.get("tree_method") != "exact", "random_state": seed}
        return constructor_code("xgboost", "XGB", task, {**params, **added})

    def opening_code(self, folder: Path, task: Task) -> str:
        return f'import xgboost\n\nreturn xgboost.Booster(model_file=folder / "{MODEL_FILE}").inplace_predict\n'


class Trees(Predictor):
    def __init__(self, booster: xgboost.Booster) -> None:
        self.booster = booster

    def predict(self, x: np.ndarray) -> np.ndarray:
        booster = self._on_one_thread if len(x) <= FEW_ROWS else self.booster
        return booster.inplace_predict(x, validate_features=False)

    @cached_property
    def _on_one_thread(self) -> xgboost.Booster:
        """This is a copy, because a server's threads may be predicting with the other at the same time."""
        booster = self.booster.copy()
        booster.set_param("nthread", 1)
        return booster

    def contributions(self, x: np.ndarray) -> np.ndarray:
        matrix = xgboost.DMatrix(x, feature_types=self.booster.feature_types, enable_categorical=True)
        return self.booster.predict(matrix, pred_contribs=True, strict_shape=True)

    def importances(self) -> np.ndarray:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(self.booster.num_features())])


def _limit_of(fit: Fit) -> float:
    return depth_limit(fit.params)


def _has_stops_for(grown: Fit, other: Fit) -> bool:
    return set(other.stops) <= grown.scores.keys()


def _attempted(fit: Fit) -> xgboost.Booster | None:
    with attempt(fit):
        booster = _grow(fit)
        if fit.save_to and not fit.failure:
            is_whole = fit.best_stop == booster.num_boosted_rounds()
            (booster if is_whole else booster[: fit.best_stop]).save_model(fit.save_to / MODEL_FILE)
    return None if fit.failure else booster


def _grow(fit: Fit) -> xgboost.Booster:
    """Folds must run one after another in a thread: XGBoost's samplers share one random state."""
    fold = fit.fold
    params, loss = own_loss(fit.params)
    params = {"objective": OBJECTIVES[fold.task], **params, "seed": fit.seed, "nthread": fit.threads, "verbosity": 0}
    refuse_with_constraints(params, NOT_MONOTONE)
    if fold.task == "multiclass":
        # `XGBClassifier` gives these probabilities for either objective. The second is its default.
        if params["objective"] in ("multi:softmax", "binary:logistic"):
            params["objective"] = "multi:softprob"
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
    fit.time_predictions(lambda rows: booster.inplace_predict(rows, validate_features=False), by_trees=True)
    return booster


def add_trees(
    booster: xgboost.Booster, matrix: xgboost.DMatrix, trees: range, objective: Callable | None = None
) -> None:
    for tree in trees:
        if objective or not tree:
            booster.update(matrix, tree, objective)
        else:
            add_tree_unchecked(booster, matrix, tree)


def _matrices(fold: Fold, params: Params, threads: int) -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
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
