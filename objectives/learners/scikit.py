"""What the learners on scikit-learn share."""

import sys
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import ThreadpoolController

from objectives.learners.arrays import as_scores, save_arrays
from objectives.learners.base import Fit, Learner, Predictor, attempt
from objectives.targets import Task
from spaces.annotations import Params

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Call:
    """An estimator's construction as data, so that the code shown to a user is the code that ran."""

    module: str
    name: str
    arguments: Mapping[str, object]

    def build(self) -> "BaseEstimator":
        make = resolve_name(f"{self.module}:{self.name}")
        arguments = {key: value.build() if isinstance(value, Call) else value for key, value in self.arguments.items()}
        return make(**arguments)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in self.arguments.items())})"

    def imports(self) -> set[str]:
        inner = [value.imports() for value in self.arguments.values() if isinstance(value, Call)]
        return {f"from {self.module} import {self.name}"}.union(*inner)

    def code(self) -> str:
        return "\n".join([*sorted(self.imports()), "", f"model = {self!r}", ""])


def refuse(params: Params, names: Sequence[str], task: Task) -> None:
    for name in names:
        if params.get(name):
            raise ValueError(f"{name} has no meaning for a {task} task. Remove it from the space.")


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    """A fitted model. Unless it overrides `save`, its other fields are arrays and numbers."""

    task: Task
    classes: int
    present: np.ndarray
    """The classes that training saw."""

    @abstractmethod
    def outputs(self, x: np.ndarray) -> np.ndarray:
        """A column of probabilities for each present class, or one column of values."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        return as_scores(self.outputs(x), self.present, self.task, self.classes)

    def save(self, folder: Path) -> None:
        save_arrays(folder, {name: value for name, value in vars(self).items() if name not in ("task", "classes")})


class OneFit(Learner):
    """A learner without stops: each recipe is one call of the library's `fit`."""

    @abstractmethod
    def fit(self, fit: Fit, present: np.ndarray) -> Model: ...

    def train(self, fits: Sequence[Fit]) -> None:
        for module in self.family.preload:
            import_module(module)  # before a fit's clock starts
        for fit in fits:
            with quietly(fit.threads), attempt(fit):
                self._train(fit)

    def _train(self, fit: Fit) -> None:
        fold = fit.fold
        present = classes_in(fold.y, fold.task)
        if len(present) == 1 and not fit.save_to:
            # The early blocks of an ordered table can hold one class, which these libraries refuse.
            fit.reach(fit.stops[-1], as_scores(np.ones((len(fold.held_x), 1)), present, fold.task, fold.classes))
            return
        model = self.fit(fit, present)
        if fit.save_to:
            model.save(fit.save_to)
        fit.reach(fit.stops[-1], model.predict(fold.held_x))
        fit.time_predictions(model.predict)


def classes_in(y: np.ndarray, task: Task) -> np.ndarray:
    return np.zeros(0, dtype=int) if task == "regression" else np.flatnonzero(np.bincount(y))


@contextmanager
def quietly(threads: int) -> Iterator[None]:
    """Within its share of the CPUs, and without a warning for every fit: the score says how well it went."""
    with _thread_pools(len(sys.modules)).limit(limits=threads), warnings.catch_warnings(action="ignore"):
        yield


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small fit, and only an import brings new ones."""
    return ThreadpoolController()
