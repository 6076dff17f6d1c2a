"""The scikit-learn estimator that a Python space brings."""

from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from objectives.learners.arrays import softmax
from objectives.learners.base import Fit, describe
from objectives.learners.scikit import Model, OneFit
from objectives.targets import Task
from spaces.annotations import Params
from spaces.errors import InputError

FILE = "estimator.pickle"


@dataclass(frozen=True, eq=False)
class Fitted(Model):
    estimator: BaseEstimator

    def outputs(self, x: np.ndarray) -> np.ndarray:
        x = x.copy()  # a step with copy=False would change the rows that other candidates share
        if self.task == "regression":
            return np.asarray(self.estimator.predict(x), dtype=float).reshape(len(x), 1)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(x)
        if hasattr(self.estimator, "decision_function"):
            # arcsinh keeps wide margins apart; a plain sigmoid would round them all to 0 or 1 and lose their order.
            return softmax(np.arcsinh(self.estimator.decision_function(x)).reshape(len(x), -1))
        calls = np.ravel(self.estimator.predict(x))[:, None] == np.arange(len(self.present))
        if not calls.any(axis=1).all():
            raise ValueError(f"{type(self.estimator).__name__} does not predict classes. Use a classifier.")
        return calls

    def importances(self) -> np.ndarray | None:
        own = getattr(self.estimator, "feature_importances_", getattr(self.estimator, "coef_", None))
        if not isinstance(own, np.ndarray) or own.shape[-1:] != (getattr(self.estimator, "n_features_in_", None),):
            return None
        rows = np.atleast_2d(own)
        return rows[0] if len(rows) == 1 else np.abs(rows).mean(axis=0)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(cloudpickle.dumps((self.present, self.estimator)))


class Estimator(OneFit):
    needs_trust = True
    needed_to_predict = ("sklearn", "cloudpickle")

    def fit(self, fit: Fit, present: np.ndarray) -> Fitted:
        fold = fit.fold
        if fold.task == "regression" and hasattr(self.family.estimator, "predict_proba"):
            raise ValueError(f"{self.family.name} predicts classes, but the target is a number. Use a regressor.")
        estimator = self._configured(fit.params)
        estimator.set_params(**_unset(estimator, "random_state", fit.seed), **_unset(estimator, "n_jobs", fit.threads))
        # Some estimators insist on class numbers without gaps.
        y = fold.y.copy() if fold.task == "regression" else np.searchsorted(present, fold.y)
        weights = {} if fold.weights is None else {weight_argument(estimator): fold.weights.copy()}
        estimator.fit(fold.x.copy(), y, **weights)
        return Fitted(fold.task, fold.classes, present, estimator)

    def load(self, folder: Path, task: Task, classes: int) -> Fitted:
        try:
            return Fitted(task, classes, *cloudpickle.loads((folder / FILE).read_bytes()))
        except Exception as error:
            raise InputError(
                f"The estimator in {folder} cannot be loaded ({describe(error)}). "
                "Install the libraries that its space used, at the versions in run.json."
            ) from None

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        own = self.family.estimator
        settings = {**({} if own is None else _unset(own, "random_state", seed)), **params}
        return (
            "from sklearn.base import clone\n\n"
            "# `estimator` is the one that your Python space holds.\n"
            f"model = clone(estimator).set_params(**{settings!r})\n"
        )

    def _configured(self, params: Params) -> BaseEstimator:
        # A value can itself be an estimator, which every fit would otherwise share.
        return clone(self.family.estimator).set_params(**clone(dict(params), safe=False))


def _unset(estimator: BaseEstimator, name: str, value: int) -> dict[str, int]:
    """`value` for each parameter of that name, at any depth, that is left open or asks for every CPU."""
    own = {key: given for key, given in estimator.get_params().items() if key.split("__")[-1] == name}
    return {key: value for key, given in own.items() if given in (None, -1)}


def weight_argument(estimator: BaseEstimator) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f'{type(estimator).__name__} takes no sample weights. Leave out --weight, and balance by "over".'
        )
    return "sample_weight"
