"""A user's own metric, named as module:function."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objectives.metrics.metric import Draws, Measured, Metric, Resampled
from objectives.metrics.sample import Sample
from spaces.errors import InputError, nearest
from spaces.loading import run_file

Function = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True, kw_only=True)
class Own(Metric):
    function: Function | None
    """None when the name came from a run's folder, which must not be able to run code."""

    def measure(self, sample: Sample) -> Measured:
        folds = sample.fold_rows()
        by_fold = [[self._call(sample.y[rows], scores[rows]) for scores in sample.scores] for rows in folds]
        return Measured.mean_of(np.array(by_fold))

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        raise TypeError("An own metric is resampled from its stored scores by fold.")

    def _call(self, y: np.ndarray, scores: np.ndarray) -> float:
        if self.function is None:
            raise InputError(f"This needs your metric's code. Name it yourself: --metric {self.name}")
        try:
            return float(self.function(y, scores))
        except Exception as error:
            raise InputError(
                f"The metric {self.name} failed with {type(error).__name__}: {error}. "
                "It must take (y_true, scores) and return one number."
            ) from error


def metric_file(name: str) -> Path | None:
    """The user's file that module:function refers to, if it is not an installed module."""
    module = name.rpartition(":")[0]
    path = Path(module if module.endswith(".py") else module.replace(".", "/") + ".py")
    return path if module and path.is_file() else None


def load_function(name: str) -> Function:
    module_name, _, function_name = name.rpartition(":")
    try:
        module = run_file(path) if (path := metric_file(name)) else importlib.import_module(module_name)
    except (ImportError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"Cannot load the metric {name}: {error}. Name it as module:function or file.py:function."
        ) from None
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if function_name not in functions:
        raise InputError(f"{module_name} has no function '{function_name}'. {nearest(function_name, functions)}")
    return functions[function_name]
