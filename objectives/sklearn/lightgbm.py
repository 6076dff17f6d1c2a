"""LightGBM's wrappers: one binned data set a fold, and every tree count from one fit."""

import time
from collections.abc import Iterator, Sequence

import lightgbm

from objectives.private.lightgbm import names_for, second_copy, start_booster
from objectives.sklearn.base import Grown, Sharer, Size, Training
from spaces.annotations import Params
from spaces.family import names


class LightGBM(Sharer):
    fit_params = frozenset(names("sample_weight categorical_feature feature_name"))
    # Not min_child_samples: binning drops the columns that it makes useless.
    training_only = frozenset(
        names("n_estimators num_leaves max_depth learning_rate min_split_gain min_child_weight")
        + names("subsample subsample_freq colsample_bytree reg_alpha reg_lambda")
    )

    def __init__(self) -> None:
        aliases = names_for("num_iterations", "early_stopping_round", "boosting", "objective")
        self.overriding = aliases - {"n_estimators", "boosting_type", "objective"}

    def serves(self, params: Params, rows: int) -> bool:
        plain_boosting = params["boosting_type"] in ("gbdt", "goss") and not callable(params["objective"])
        return plain_boosting and self.overriding.isdisjoint(params)

    def with_params(self, model: lightgbm.LGBMModel, params: Params) -> lightgbm.LGBMModel:
        return super().with_params(model, {**params, **second_copy(model, params)})

    def grow(self, model: lightgbm.LGBMModel, training: Training, sizes: Sequence[Size]) -> Iterator[Grown]:
        model, data = self.binned(model, training, _start)
        booster = start_booster(model, data)
        grown, seconds = 0, 0.0
        for size in sorted(sizes):
            started = time.perf_counter()
            for _ in range(grown, size.trees):
                booster.update()
            grown, seconds = size.trees, seconds + time.perf_counter() - started
            yield Grown(model, [size], seconds)


def _start(model: lightgbm.LGBMModel, training: Training) -> lightgbm.Dataset:
    seen = []
    model.fit(training.x, training.y, callbacks=[lambda now: seen.append(now.model.train_set)], **training.fit_params)
    return seen[0]
