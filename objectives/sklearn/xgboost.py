"""XGBoost's wrappers: one binned matrix a fold, every tree count from one fit, and depth limits never reached."""

import math
import time
from collections.abc import Iterator, Sequence

import xgboost

from objectives.learners.xgboost import add_trees
from objectives.learners.xgboost_depths import deepest_first, depth_limit, shares_depths
from objectives.private.xgboost import holding, matrix_made_by
from objectives.sklearn.base import Grown, Sharer, Size, Training
from spaces.annotations import Params, ParamValue
from spaces.family import names

DEFAULT_TREES = 100


class XGBoost(Sharer):
    training_only = frozenset(
        names("n_estimators max_depth max_leaves learning_rate gamma min_child_weight max_delta_step subsample")
        + names("colsample_bytree colsample_bylevel colsample_bynode reg_alpha reg_lambda scale_pos_weight")
    )

    def serves(self, params: Params, rows: int) -> bool:
        return (
            params["booster"] in (None, "gbtree")
            and params["device"] in (None, "cpu")
            and params["tree_method"] in (None, "auto", "hist", "exact", "approx")
            and not callable(params["objective"])
            and not any(map(params.get, names("early_stopping_rounds callbacks updater process_type")))
        )

    def trees(self, params: Params) -> ParamValue:
        return DEFAULT_TREES if params[self.stop] is None else params[self.stop]

    def depth(self, params: Params) -> ParamValue:
        return depth_limit(params) if shares_depths(params) else None

    def grow(self, model: xgboost.XGBModel, training: Training, sizes: Sequence[Size]) -> Iterator[Grown]:
        with xgboost.config_context(verbosity=model.verbosity):
            model, matrix = self.binned(model, training, _start)
        params = model.get_xgb_params()
        if getattr(model, "n_classes_", 0) > 2:
            params["num_class"] = model.n_classes_
        several_depths, seconds = len({size.depth for size in sizes}) > 1, {}

        def boost(size: Size) -> xgboost.Booster:
            started, limit = time.perf_counter(), {"max_depth": _as_parameter(size.depth)} if several_depths else {}
            booster = _boost(params | limit, matrix, size.trees)
            seconds[size] = time.perf_counter() - started
            return booster

        # Within one depth the most trees come last, and so are grown first.
        for deepest, booster, others in deepest_first(sorted(sizes), _depth, boost, _has_trees_for, matrix.num_row()):
            answered = [deepest, *others]
            for trees in {size.trees for size in answered}:
                fitted = self.with_params(model, holding(booster if trees == deepest.trees else booster[:trees]))
                alike = [size for size in answered if size.trees == trees]
                yield Grown(fitted, alike, seconds[deepest] * trees / deepest.trees)


def _depth(size: Size) -> float:
    return size.depth


def _has_trees_for(grown: Size, other: Size) -> bool:
    return other.trees <= grown.trees


def _start(model: xgboost.XGBModel, training: Training) -> xgboost.DMatrix:
    return matrix_made_by(model, lambda: model.fit(training.x, training.y, **training.fit_params))


def _boost(params: Params, matrix: xgboost.DMatrix, trees: int) -> xgboost.Booster:
    """In one go: XGBoost's samplers share a random state, which a scorer called between two trees might move."""
    with xgboost.config_context(verbosity=params["verbosity"]):
        booster = xgboost.Booster(params, [matrix])
        add_trees(booster, matrix, range(trees))
    return booster


def _as_parameter(depth: float) -> int:
    return 0 if depth == math.inf else int(depth)
