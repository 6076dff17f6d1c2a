"""The seam between SearchCV and a library whose one fit can answer several candidates."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from sklearn.base import BaseEstimator

from spaces.annotations import Params, ParamValue

SHARERS = (
    ("xgboost", "xgboost:XGBoost", "XGBClassifier XGBRegressor"),
    ("lightgbm", "lightgbm:LightGBM", "LGBMClassifier LGBMRegressor"),
    ("sklearn.ensemble", "forest:Forest", "RandomForestClassifier RandomForestRegressor"),
    ("sklearn.ensemble", "forest:Forest", "ExtraTreesClassifier ExtraTreesRegressor"),
    ("sklearn.ensemble", "ensembles:GradientBoosting", "GradientBoostingClassifier GradientBoostingRegressor"),
    (
        "sklearn.ensemble",
        "ensembles:HistGradientBoosting",
        "HistGradientBoostingClassifier HistGradientBoostingRegressor",
    ),
)
"""Each row has a package, a sharer and its classes. These are named and not imported, so no other library is loaded."""
MOST_BINNINGS = 8

Indexable = Any
"""These are rows or labels in any form that the user's estimator takes, such as a frame or a sparse matrix."""
BinnedRows = TypeVar("BinnedRows")


class Size(NamedTuple):
    """All that tells apart the candidates of one shared fit."""

    trees: int
    depth: float
    """The depth limit; infinite if there is none, or if depths are not shared."""


class Grown(NamedTuple):
    model: BaseEstimator
    """Fitted, as the library's own `fit` leaves it. It is good only until the next is asked for."""
    sizes: list[Size]
    """Those that it answers."""
    seconds: float
    """Roughly what fitting it alone would have cost."""


@dataclass(frozen=True, eq=False)
class Training:
    """A fold's training rows as they reach the last step."""

    x: Indexable
    y: Indexable
    fit_params: Params
    cache: dict[Hashable, Any] = field(default_factory=dict)


class Sharer(ABC):
    stop = "n_estimators"
    fit_params = frozenset({"sample_weight"})
    """With any other, such as `eval_set` or `callbacks`, the estimator is fitted plainly."""
    training_only: frozenset[str] = frozenset()
    """Parameters that have no say in how the rows are binned."""

    @abstractmethod
    def serves(self, params: Params, rows: int) -> bool:
        """Whether the first n trees of a fit with these parameters are the fit of n trees."""

    @abstractmethod
    def grow(self, model: BaseEstimator, training: Training, sizes: Sequence[Size]) -> Iterator[Grown]:
        """Answer each size once. Neither `model` nor the rows are changed."""

    def trees(self, params: Params) -> ParamValue:
        return params[self.stop]

    def depth(self, params: Params) -> ParamValue:
        """The depth limit, infinite for none, if fits can be shared between limits. Otherwise None."""
        return None

    def with_params(self, model: BaseEstimator, params: Params) -> BaseEstimator:
        """A shallow copy that keeps its trees."""
        changed = copy.copy(model)
        vars(changed).update(params)
        return changed

    def binned(
        self, model: BaseEstimator, training: Training, start: Callable[[BaseEstimator, Training], BinnedRows]
    ) -> tuple[BaseEstimator, BinnedRows]:
        """The model as its library's wrapper leaves it, but for its trees, and the rows as that wrapper binned them.

        `start` fits one tree by the wrapper, so its checks and label encoding apply, and returns the binned rows.
        """
        params = model.get_params()
        own = {name: params.pop(name) for name in self.training_only}
        if (key := cloudpickle.dumps(params)) not in training.cache:
            if len(training.cache) >= MOST_BINNINGS:
                training.cache.popitem()
            first = self.with_params(model, {self.stop: 1})
            training.cache[key] = first, start(first, training)
        first, rows = training.cache[key]
        return self.with_params(first, own), rows


@cache
def _sharer(name: str) -> Sharer:
    return resolve_name(f"{__package__}.{name}")()


def sharer_for(kind: type) -> Sharer | None:
    """For the libraries' own classes only: a subclass may fit or predict in a way of its own."""
    for package, sharer, names in SHARERS:
        if f"{kind.__module__}.".startswith(f"{package}.") and kind.__name__ in names.split():
            return _sharer(sharer)
    return None
