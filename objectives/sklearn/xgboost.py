"""XGBoost's wrappers: one binned matrix a fold, every tree count from one fit, and depth limits never reached."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import xgboost

from objectives.learners.xgboost import add_trees, depth_limit, first_unreached_depth
from objectives.sklearn.base import Grown, Sharer, Size, Training
from spaces.family import names

DEFAULT_TREES = 100


class XGBoost(Sharer):
    training_only = frozenset(
        names("n_estimators max_depth max_leaves learning_rate gamma min_child_weight max_delta_step subsample")
        + names("colsample_bytree colsample_bylevel colsample_bynode reg_alpha reg_lambda scale_pos_weight")
    )

    def serves(self, params: Mapping[str, Any], rows: int) -> bool:
        return (
            params["booster"] in (None, "gbtree")
            and params["device"] in (None, "cpu")
            and params["tree_method"] in (None, "auto", "hist", "exact", "approx")
            and not callable(params["objective"])
            and not any(map(params.get, names("early_stopping_rounds callbacks updater process_type")))
        )

    def trees(self, params: Mapping[str, Any]) -> Any:
        return DEFAULT_TREES if params[self.stop] is None else params[self.stop]

    def depth(self, params: Mapping[str, Any]) -> Any:
        """The exact method prunes after growing, so its trees do not show how deep they went."""
        by_level = params["tree_method"] in (None, "auto", "hist") and params["grow_policy"] in (None, "depthwise")
        return depth_limit(params) if by_level and params["multi_strategy"] is None else None

    def grow(self, model: Any, training: Training, sizes: Sequence[Size]) -> Iterator[Grown]:
        with xgboost.config_context(verbosity=model.verbosity):
            model, matrix = self.binned(model, training, _start)
        params = model.get_xgb_params()
        if getattr(model, "n_classes_", 0) > 2:
            params["num_class"] = model.n_classes_
        shares_depth, waiting = len({size.depth for size in sizes}) > 1, set(sizes)
        while waiting:
            depth, most = max((size.depth, size.trees) for size in waiting)
            started = time.perf_counter()
            booster = _boost(params | ({"max_depth": _as_parameter(depth)} if shares_depth else {}), matrix, most)
            a_tree = (time.perf_counter() - started) / most
            least = first_unreached_depth(booster) if any(size.depth < depth for size in waiting) else depth
            answered = {size for size in waiting if size.trees <= most and size.depth >= min(least, depth)}
            waiting -= answered
            for trees in {size.trees for size in answered}:
                fitted = self.with_params(model, {"_Booster": booster if trees == most else booster[:trees]})
                yield Grown(fitted, [size for size in answered if size.trees == trees], a_tree * trees)


def _start(model: Any, training: Training) -> xgboost.DMatrix:
    made = []

    def keep(**arguments: Any) -> xgboost.DMatrix:
        made.append(type(model)._create_dmatrix(model, **arguments))
        return made[-1]

    model._create_dmatrix = keep
    model.fit(training.x, training.y, **training.fit_params)
    del model._create_dmatrix
    return made[0]


def _boost(params: Mapping[str, Any], matrix: xgboost.DMatrix, trees: int) -> xgboost.Booster:
    """In one go: XGBoost's samplers share a random state, which a scorer called between two trees might move."""
    with xgboost.config_context(verbosity=params["verbosity"]):
        booster = xgboost.Booster(params, [matrix])
        add_trees(booster, matrix, range(trees))
    return booster


def _as_parameter(depth: float) -> int:
    return 0 if depth == math.inf else int(depth)
