"""Support vector machines. Probabilities come from a sigmoid fitted on inner folds of the training rows."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import pairwise_kernels

from objectives.learners.arrays import saved_arrays
from objectives.learners.base import Fit
from objectives.learners.scikit import Call, Model, OneFit, refuse
from objectives.private.sklearn import kernel_gamma
from objectives.targets import Task
from spaces.annotations import Params

INNER_FOLDS = 5
KERNEL_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Machine(Model):
    """libsvm's model as arrays. Matrix products score it sooner than libsvm does, and check their indices."""

    kernel: str
    shape: np.ndarray
    """The kernel's gamma, degree and coef0."""
    vectors: np.ndarray
    vectors_per_class: np.ndarray
    duals: np.ndarray
    intercepts: np.ndarray
    lines: np.ndarray
    """A slope and an offset for each output: of its log-odds, or back to the target's unit."""

    def outputs(self, x: np.ndarray) -> np.ndarray:
        chunks = np.array_split(x, 1 + min(len(x) - 1, len(x) * len(self.vectors) // KERNEL_CELLS))
        raw = np.vstack([self._decisions(self._similarities(rows)) for rows in chunks])
        raw = raw * self.lines[:, 0] + self.lines[:, 1]
        if self.task == "regression":
            return raw
        chances = expit(raw)
        if len(self.present) == 2:
            return np.hstack([1 - chances, chances])
        chances[~chances.any(axis=1)] = 1
        return chances / chances.sum(axis=1, keepdims=True)

    def _similarities(self, x: np.ndarray) -> np.ndarray:
        if not len(self.vectors):  # a target that lies wholly within epsilon needs none
            return np.zeros((len(x), 0))
        shape = dict(zip(("gamma", "degree", "coef0"), self.shape.tolist(), strict=True))
        return pairwise_kernels(x, self.vectors, metric=str(self.kernel), filter_params=True, **shape)

    def _decisions(self, similarities: np.ndarray) -> np.ndarray:
        """`decision_function`: for several classes, the votes of every pair, with their margins to break ties."""
        if len(self.present) <= 2:
            return similarities @ self.duals.T + self.intercepts
        ends = pairwise([0, *np.cumsum(self.vectors_per_class)])
        by_class = [similarities[:, start:end] @ self.duals[:, start:end].T for start, end in ends]
        votes, margins = np.zeros((2, len(similarities), len(by_class)))
        for (one, other), intercept in zip(combinations(range(len(by_class)), 2), self.intercepts, strict=True):
            margin = by_class[one][:, other - 1] + by_class[other][:, one] + intercept
            votes[:, one] += margin >= 0
            votes[:, other] += margin < 0
            margins[:, one] += margin
            margins[:, other] -= margin
        return votes + margins / (3 * (np.abs(margins) + 1))


class SupportVectors(OneFit):
    def fit(self, fit: Fit, present: np.ndarray) -> Machine:
        fold = fit.fold
        model = _call(fit.params, fold.task, fit.seed).build()
        if fold.task != "regression":
            model.set_params(cv=_inner_folds(fold.y))
        svm, lines = _unwrap(model.fit(fold.x, fold.y, sample_weight=fold.weights))
        shape = np.array([kernel_gamma(svm), svm.degree, svm.coef0])
        fitted = (svm.support_vectors_, svm.n_support_, svm.dual_coef_, svm.intercept_)
        return Machine(fold.task, fold.classes, present, svm.kernel, shape, *fitted, np.array(lines))

    def load(self, folder: Path, task: Task, classes: int) -> Machine:
        with saved_arrays(folder) as arrays:
            model = Machine(task, classes, **arrays)
            model.predict(np.zeros((1, model.vectors.shape[1])))
        return model

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        return _call(params, task, seed).code()


def _call(params: Params, task: Task, seed: int) -> Call:
    foreign = "class_weight" if task == "regression" else "epsilon"
    refuse(params, [foreign], task)
    own = {name: value for name, value in params.items() if name not in (foreign, "scale_target")}
    if task != "regression":
        svc = Call("sklearn.svm", "SVC", {**own, "random_state": seed})
        return Call("sklearn.calibration", "CalibratedClassifierCV", {"estimator": svc, "ensemble": False})
    svr = Call("sklearn.svm", "SVR", own)
    if not params.get("scale_target"):
        return svr
    scaler = Call("sklearn.preprocessing", "StandardScaler", {})
    return Call("sklearn.compose", "TransformedTargetRegressor", {"regressor": svr, "transformer": scaler})


def _unwrap(model: BaseEstimator) -> tuple[BaseEstimator, list[tuple[float, float]]]:
    """The fitted machine, and the lines that its wrapper puts its outputs through."""
    if hasattr(model, "calibrated_classifiers_"):
        [calibrated] = model.calibrated_classifiers_
        return calibrated.estimator, [(-sigmoid.a_, -sigmoid.b_) for sigmoid in calibrated.calibrators]
    if hasattr(model, "regressor_"):
        return model.regressor_, [(model.transformer_.scale_[0], model.transformer_.mean_[0])]
    return model, [(1.0, 0.0)]


def _inner_folds(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]] | None:
    """None for the library's own folds. Where classes are too small for those, a class's only row always trains."""
    counts = np.bincount(y)[y]
    if counts.min() > 1 and counts.max() >= INNER_FOLDS:
        return None
    fold_of = np.argsort(np.argsort(y, kind="stable")) % INNER_FOLDS
    held = [fold_of == fold for fold in np.unique(fold_of)]
    return [(np.flatnonzero(~rows | (counts == 1)), np.flatnonzero(rows)) for rows in held]
