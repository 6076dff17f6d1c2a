"""LightGBM: one binned data set a fold, and every tree count from one fit."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from objectives.learners.arrays import softmax
from objectives.learners.base import Fit, Fold, Learner, Predictor, attempt
from objectives.learners.boosting import constructor_code, on_fold, own_loss, probabilities
from objectives.targets import Task

MODEL_FILE = "lightgbm.txt"
# Without these LightGBM times two ways of building histograms and takes the faster, so results could vary.
REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbose": -1}
MANY_LEAF_ROWS = 100


class LightGBM(Learner):
    def train(self, fits: Sequence[Fit]) -> None:
        for fit in fits:
            with attempt(fit):
                _grow(fit)

    def load(self, folder: Path, task: Task, classes: int) -> Predictor:
        return Trees(lightgbm.Booster(model_str=(folder / MODEL_FILE).read_text()), task)

    def plain_code(self, params: Mapping[str, Any], task: Task, seed: int) -> str:
        return constructor_code(
            "lightgbm", "LGBM", task, {**_with_bagging(params), "random_state": seed, "verbose": -1}
        )


class Trees(Predictor):
    def __init__(self, booster: lightgbm.Booster, task: Task) -> None:
        self.booster, self.task = booster, task

    def predict(self, x: np.ndarray) -> np.ndarray:
        if self.task == "regression":
            return self.booster.predict(x)
        return _link(self.task, self.booster.predict(x, raw_score=True))

    def contributions(self, x: np.ndarray) -> np.ndarray:
        return self.booster.predict(x, pred_contrib=True).reshape(len(x), -1, x.shape[1] + 1)

    def importances(self) -> np.ndarray:
        return self.booster.feature_importance("gain")


def _grow(fit: Fit) -> None:
    fold = fit.fold
    given, loss = own_loss(_with_bagging(fit.params))
    params = {"objective": "none" if loss else fold.task, **given, **REPEATABLE, "metric": "None"}
    params |= {
        "seed": fit.seed,
        "num_threads": fit.threads,
        "num_class": fold.classes if fold.task == "multiclass" else 1,
    }
    binned = _binned(fold, params)
    booster = lightgbm.Booster(params, binned.training)
    booster.add_valid(binned.held, "held")  # LightGBM then keeps these rows' scores up to date, tree by tree
    objective = loss and on_fold(loss, fold)
    fit.restart_clock()
    grown = 0
    for stop in fit.stops:
        for _ in range(grown, stop):
            booster.update(fobj=objective)
        grown = stop
        scores = _held_scores(booster)
        if not fit.reach(stop, _link(fold.task, scores) if loss else probabilities(fold.task, scores)):
            break
    if fit.save_to:
        (fit.save_to / MODEL_FILE).write_text(booster.model_to_string())


def _held_scores(booster: lightgbm.Booster) -> np.ndarray:
    seen: list[np.ndarray] = []
    booster.eval_valid(lambda scores, data: seen.append(scores.copy()) or [])  # type: ignore[func-returns-value]
    return seen[0]


class Binned(NamedTuple):
    training: lightgbm.Dataset
    held: lightgbm.Dataset
    max_bin: int
    leaf_rows: range
    """The values of `min_child_samples` that it serves."""


def _binned(fold: Fold, params: Mapping[str, Any]) -> Binned:
    """LightGBM drops the columns that `min_child_samples` makes useless, which shifts its column sampler.

    So a data set serves other limits only if it has lost no column under a high one.
    """
    max_bin, least = params.get("max_bin", 255), params.get("min_child_samples", 20)
    kept: Binned | None = fold.cache.get("lightgbm")
    if kept is None and len(fold.x) > 10 * MANY_LEAF_ROWS:
        kept = _bin(fold, params, max_bin, max(least, MANY_LEAF_ROWS))
    if kept is None or kept.max_bin != max_bin or least not in kept.leaf_rows:
        kept = _bin(fold, params, max_bin, least)
    fold.cache["lightgbm"] = kept
    return kept


def _bin(fold: Fold, params: Mapping[str, Any], max_bin: int, least: int) -> Binned:
    options = {"max_bin": max_bin, "min_child_samples": least, **REPEATABLE}
    options |= {name: params[name] for name in ("seed", "num_threads")}
    categories = [column for column, levels in enumerate(fold.levels) if levels]
    training = lightgbm.Dataset(fold.x, fold.y, weight=fold.weights, categorical_feature=categories, params=options)
    held = training.create_valid(fold.held_x, np.zeros(len(fold.held_x)), params=options).construct()
    if is_whole := all(map(training.feature_num_bin, range(len(fold.levels)))):
        training.params["feature_pre_filter"] = held.params["feature_pre_filter"] = False
    return Binned(training, held, max_bin, range(0 if is_whole else least, least + 1))


def _with_bagging(params: Mapping[str, Any]) -> dict[str, Any]:
    """`subsample` does nothing unless `subsample_freq` is set."""
    return {"subsample_freq": 1, **params} if (params.get("subsample") or 1) < 1 else dict(params)


def _link(task: Task, raw: np.ndarray) -> np.ndarray:
    return softmax(raw[:, None])[:, 1] if task == "binary" else softmax(raw) if task == "multiclass" else raw
