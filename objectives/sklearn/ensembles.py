"""scikit-learn's gradient boosting: the first n stages of a fit are the fit of n stages."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from sklearn.base import BaseEstimator, clone

from objectives.private.sklearn import first_stages
from objectives.sklearn.base import Grown, Sharer, Size, Training
from spaces.annotations import Params

EARLY_STOPPING_ABOVE_ROWS = 10_000


class Ensemble(Sharer):
    """Fits the most trees plainly, and cuts that model short for the rest."""

    @abstractmethod
    def first(self, model: BaseEstimator, trees: int) -> Mapping[str, object]:
        """The fitted attributes that differ for a model of fewer trees."""

    def grow(self, model: BaseEstimator, training: Training, sizes: Sequence[Size]) -> Iterator[Grown]:
        most, started = max(sizes).trees, time.perf_counter()
        model = clone(model).set_params(**{self.stop: most}).fit(training.x, training.y, **training.fit_params)
        a_tree = (time.perf_counter() - started) / most
        for size in sizes:
            shorter = self.with_params(model, {self.stop: size.trees, **self.first(model, size.trees)})
            yield Grown(shorter, [size], a_tree * size.trees)


class GradientBoosting(Ensemble):
    def serves(self, params: Params, rows: int) -> bool:
        return params["n_iter_no_change"] is None

    def first(self, model: BaseEstimator, trees: int) -> Mapping[str, object]:
        by_stage = ("estimators_", "train_score_", "oob_improvement_", "oob_scores_")
        own = {name: getattr(model, name)[:trees] for name in by_stage if hasattr(model, name)}
        return {**own, "n_estimators_": trees} | ({"oob_score_": own["oob_scores_"][-1]} if len(own) > 2 else {})


class HistGradientBoosting(Ensemble):
    stop = "max_iter"

    def serves(self, params: Params, rows: int) -> bool:
        stops_early = params["early_stopping"]
        return rows <= EARLY_STOPPING_ABOVE_ROWS if stops_early == "auto" else not stops_early

    def first(self, model: BaseEstimator, trees: int) -> Mapping[str, object]:
        return first_stages(model, trees)
