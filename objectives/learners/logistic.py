"""Logistic regression, and ridge regression for a number."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objectives.learners.arrays import saved_arrays, softmax
from objectives.learners.base import Fit
from objectives.learners.scikit import Call, Model, OneFit, refuse
from objectives.targets import Task
from spaces.annotations import Params


@dataclass(frozen=True, eq=False)
class Linear(Model):
    coefficients: np.ndarray
    """(outputs, columns). Two classes have one output."""
    intercepts: np.ndarray
    means: np.ndarray
    """Of the training rows: where contributions are measured from."""

    def outputs(self, x: np.ndarray) -> np.ndarray:
        raw = x @ self.coefficients.T + self.intercepts
        return raw if self.task == "regression" else softmax(raw)

    def contributions(self, x: np.ndarray) -> np.ndarray | None:
        if self.task == "multiclass" and len(self.coefficients) < self.classes:
            return None  # an absent class has no finite log-odds
        shares = (x - self.means)[:, None, :] * self.coefficients
        base = np.broadcast_to(self.coefficients @ self.means + self.intercepts, shares.shape[:2])
        return np.dstack([shares, base])

    def importances(self) -> np.ndarray:
        """The signed coefficients; with several outputs, their mean size."""
        return self.coefficients[0] if len(self.coefficients) == 1 else np.abs(self.coefficients).mean(axis=0)


class Logistic(OneFit):
    needed_to_predict = ("threadpoolctl",)

    def fit(self, fit: Fit, present: np.ndarray) -> Linear:
        fold = fit.fold
        fitted = _call(fit.params, fold.task, fit.seed).build().fit(fold.x, fold.y, sample_weight=fold.weights)
        coefficients, intercepts = np.atleast_2d(fitted.coef_), np.atleast_1d(fitted.intercept_)
        return Linear(fold.task, fold.classes, present, coefficients, intercepts, fold.x.mean(axis=0))

    def load(self, folder: Path, task: Task, classes: int) -> Linear:
        with saved_arrays(folder) as arrays:
            model = Linear(task, classes, **arrays)
            model.predict(model.means[None])
        return model

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        return _call(params, task, seed).code()


def _call(params: Params, task: Task, seed: int) -> Call:
    if task != "regression":
        return Call("sklearn.linear_model", "LogisticRegression", {**params, "random_state": seed})
    refuse(params, ("l1_ratio", "class_weight"), task)
    shared = {name: value for name, value in params.items() if name not in ("C", "l1_ratio", "class_weight", "solver")}
    return Call("sklearn.linear_model", "Ridge", {"alpha": 1 / params.get("C", 1.0), **shared, "random_state": seed})
