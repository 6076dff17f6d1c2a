"""LightGBM: one binned data set a fold, and every tree count from one fit."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np

from objectives.learners.arrays import softmax
from objectives.learners.base import Fit, Fold, Learner, Predictor, attempt
from objectives.learners.boosting import (
    FEW_ROWS,
    constructor_code,
    on_fold,
    own_loss,
    probabilities,
    refuse_with_constraints,
)
from objectives.targets import Task
from spaces.annotations import Params, ParamValue
from spaces.family import names

MODEL_FILE = "lightgbm.txt"
CATEGORIES_KEY = "pandas_categorical:"
# Without these LightGBM times two ways of building histograms and takes the faster, so results could vary.
REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbose": -1}
MANY_LEAF_ROWS = 100
MANY_ROWS, LEAST_TREES_A_BLOCK = 1000, 16
# These take effect when the data set is built, so fits that differ in one cannot share it.
BINNING = names(
    "max_bin min_data_in_bin subsample_for_bin use_missing zero_as_missing enable_bundle linear_tree class_weight"
)
NOT_MONOTONE: dict[str, Callable[[ParamValue], bool]] = {
    "linear_tree": bool,
    "zero_as_missing": bool,
    "path_smooth": bool,
    "monotone_constraints_method": lambda method: method != "basic",
}
BAGGING = names("subsample pos_bagging_fraction neg_bagging_fraction")


class LightGBM(Learner):
    def train(self, fits: Sequence[Fit]) -> None:
        for fit in fits:
            with attempt(fit):
                _grow(fit)

    def load(self, folder: Path, task: Task, classes: int) -> Predictor:
        return Trees(_open(folder), task)

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        return constructor_code(
            "lightgbm", "LGBM", task, {**_with_bagging(params), "random_state": seed, "verbose": -1}
        )

    def with_implied(self, params: Params) -> dict[str, ParamValue]:
        return _with_bagging(params)

    def export(self, folder: Path, task: Task, levels: Sequence[Sequence[str]]) -> None:
        """Without this mapping LightGBM numbers a DataFrame's categories by those that the frame happens to hold."""
        categories = [levels[column] for column in _open(folder).params.get("categorical_feature", ())]
        trees = (folder / MODEL_FILE).read_text().rpartition(CATEGORIES_KEY)[0]
        (folder / MODEL_FILE).write_text(f"{trees}{CATEGORIES_KEY}{json.dumps(categories)}\n")

    def opening_code(self, folder: Path, task: Task) -> str:
        opening = f'booster = lightgbm.Booster(model_file=folder / "{MODEL_FILE}")\n'
        if task == "regression" or not _has_own_loss(_open(folder)):
            return f"import lightgbm\n\n{opening}return booster.predict\n"
        link = "expit(booster.predict(x))" if task == "binary" else "softmax(booster.predict(x), axis=1)"
        return f"import lightgbm\nimport scipy.special\n\n{opening}return lambda x: scipy.special.{link}\n"


class Trees(Predictor):
    def __init__(self, booster: lightgbm.Booster, task: Task) -> None:
        self.booster, self.task = booster, task

    def predict(self, x: np.ndarray) -> np.ndarray:
        if len(x) > MANY_ROWS and _has_usual_link(self.booster, self.task):
            return _link(self.task, self._raw_in_blocks(x))
        scores = self.booster.predict(x, num_threads=1 if len(x) <= FEW_ROWS else 0)
        return _link(self.task, scores) if _has_own_loss(self.booster) else scores

    def _raw_in_blocks(self, x: np.ndarray) -> np.ndarray:
        """LightGBM takes each row through every tree. A few trees at a time stay in the CPU's cache.

        Each block reads the rows again, so a wide table gets larger blocks.
        """
        rounds = math.ceil(max(LEAST_TREES_A_BLOCK, x.shape[1]) / self.booster.num_model_per_iteration())
        x, starts = np.ascontiguousarray(x), range(0, max(1, self.booster.current_iteration()), rounds)
        return reduce(np.add, (self.booster.predict(x, start, rounds, raw_score=True) for start in starts))

    def contributions(self, x: np.ndarray) -> np.ndarray | None:
        if self.booster.params.get("linear_tree"):
            return None
        return self.booster.predict(x, pred_contrib=True).reshape(len(x), -1, x.shape[1] + 1)

    def importances(self) -> np.ndarray:
        return self.booster.feature_importance("gain")


def _open(folder: Path) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=(folder / MODEL_FILE).read_text())


def _has_own_loss(booster: lightgbm.Booster) -> bool:
    """LightGBM applies the link of a built-in objective itself, but gives raw scores for a user's loss."""
    return booster.params["objective"] == "custom"


def _has_usual_link(booster: lightgbm.Booster, task: Task) -> bool:
    """Whether `_link` turns the sum of its trees into its scores."""
    params = booster.params
    is_plain = params["boosting"] != "rf" and params["sigmoid"] == 1 and not params["reg_sqrt"]
    return is_plain and params["objective"] == task


def _grow(fit: Fit) -> None:
    fold = fit.fold
    given, loss = own_loss(_with_bagging(fit.params))
    refuse_with_constraints(given, NOT_MONOTONE)
    params = {"objective": "none" if loss else fold.task, **given, **REPEATABLE, "metric": "None"}
    params |= {
        "seed": fit.seed,
        "num_threads": fit.threads,
        "num_class": fold.classes if fold.task == "multiclass" else 1,
    }
    binned = _binned(fold, params)
    params.pop("class_weight", None)
    booster = lightgbm.Booster(params, binned.training)
    booster.add_valid(binned.held, "held")  # LightGBM then keeps these rows' scores up to date, tree by tree
    objective = loss and on_fold(loss, replace(fold, weights=_weights(fold, given.get("class_weight"))))
    fit.restart_clock()
    grown = 0
    for stop in fit.stops:
        for _ in range(grown, stop):
            booster.update(fobj=objective)
        grown = stop
        scores = _held_scores(booster)
        if not fit.reach(stop, _link(fold.task, scores) if loss else probabilities(fold.task, scores)):
            break
    fit.time_predictions(lambda rows: booster.predict(rows, num_threads=1), by_trees=True)
    if fit.save_to:
        (fit.save_to / MODEL_FILE).write_text(booster.model_to_string(num_iteration=fit.best_stop))


def _held_scores(booster: lightgbm.Booster) -> np.ndarray:
    seen: list[np.ndarray] = []
    booster.eval_valid(lambda scores, data: seen.append(scores.copy()) or [])  # type: ignore[func-returns-value]
    return seen[0]


class Binned(NamedTuple):
    training: lightgbm.Dataset
    held: lightgbm.Dataset
    binning: Params
    leaf_rows: range
    """The values of `min_child_samples` that it serves."""


def _binned(fold: Fold, params: Params) -> Binned:
    """LightGBM drops the columns that `min_child_samples` makes useless, which shifts its column sampler.

    So a data set serves other limits only if it has lost no column under a high one.
    """
    binning = {name: params[name] for name in BINNING if name in params}
    least = params.get("min_child_samples", 20)
    kept: Binned | None = fold.cache.get("lightgbm")
    if kept is None and len(fold.x) > 10 * MANY_LEAF_ROWS:
        kept = _bin(fold, params, binning, max(least, MANY_LEAF_ROWS))
    if kept is None or kept.binning != binning or least not in kept.leaf_rows:
        kept = _bin(fold, params, binning, least)
    fold.cache["lightgbm"] = kept
    return kept


def _bin(fold: Fold, params: Params, binning: Params, least: int) -> Binned:
    options = {**binning, "min_child_samples": least, **REPEATABLE}
    options |= {name: params[name] for name in ("seed", "num_threads")}
    weights = _weights(fold, options.pop("class_weight", None))
    categories = [column for column, levels in enumerate(fold.levels) if levels]
    training = lightgbm.Dataset(fold.x, fold.y, weight=weights, categorical_feature=categories, params=options)
    held = training.create_valid(fold.held_x, np.zeros(len(fold.held_x)), params=options).construct()
    if is_whole := all(map(training.feature_num_bin, range(len(fold.levels)))):
        training.params["feature_pre_filter"] = held.params["feature_pre_filter"] = False
    return Binned(training, held, binning, range(0 if is_whole else least, least + 1))


def _weights(fold: Fold, class_weight: str | None) -> np.ndarray | None:
    """`class_weight` belongs to `LGBMClassifier`, which turns it into row weights in this way."""
    if class_weight is None:
        return fold.weights
    if fold.task == "regression":
        raise ValueError("class_weight has no meaning for a regression task. Remove it from the space.")
    counts = np.bincount(fold.y)
    weights = len(fold.y) / (np.count_nonzero(counts) * counts[fold.y])
    return weights if fold.weights is None else weights * fold.weights


def _with_bagging(params: Params) -> dict[str, ParamValue]:
    """`subsample` does nothing unless `subsample_freq` is set. GOSS draws its own rows, and refuses a frequency."""
    takes_a_share = any((params.get(name) or 1) < 1 for name in BAGGING)
    is_goss = "goss" in (str(params.get(name)).lower() for name in ("data_sample_strategy", "boosting_type"))
    if takes_a_share and not is_goss and params.get("subsample_freq") is None:
        return {**params, "subsample_freq": 1}
    return dict(params)


def _link(task: Task, raw: np.ndarray) -> np.ndarray:
    return softmax(raw[:, None])[:, 1] if task == "binary" else softmax(raw) if task == "multiclass" else raw
