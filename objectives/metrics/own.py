"""A user's own metric, named as module:function."""

import importlib
import inspect
import math
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from objectives.metrics.metric import Draws, Measured, Metric, Resampled
from objectives.metrics.sample import Sample
from spaces.errors import InputError, nearest
from spaces.loading import run_file

Function = Callable[..., float]
WEIGHTS = ("sample_weight", "weights")
"""A function asks for the rows' weights with a parameter of either name."""
NEAR = 0.99


@dataclass(frozen=True, kw_only=True)
class Own(Metric):
    function: Function | None
    """This is None when the name came from a run's folder, which must not be able to run code."""

    @cached_property
    def _further_parameters(self) -> Mapping[str, inspect.Parameter]:
        with suppress(TypeError, ValueError):  # there is no function, or it is a built-in one with no signature
            return dict(list(inspect.signature(self.function).parameters.items())[2:])  # type: ignore[arg-type]
        return {}

    @property
    def columns(self) -> tuple[str, ...]:
        """Any further parameter that has no default names a column."""
        return tuple(
            name
            for name, own in self._further_parameters.items()
            if own.default is own.empty and own.kind in (own.POSITIONAL_OR_KEYWORD, own.KEYWORD_ONLY)
            if name not in WEIGHTS
        )

    def measure(self, sample: Sample) -> Measured:
        by_fold = [[self._call(fold, scores) for scores in fold.scores] for fold in sample.by_fold()]
        return Measured.mean_of(np.array(by_fold))

    def resample(self, sample: Sample, draws: Draws) -> Resampled:
        raise TypeError("Your own metric is resampled from its stored scores by fold.")

    def check_direction(self, truth: Sample) -> None:
        """Refuse to rank the worst model first. The scores of `truth` are the right answers."""
        right, random = truth.scores[0], np.random.default_rng(0)
        constant = np.broadcast_to(np.average(right, axis=0, weights=truth.weights), right.shape).copy()
        # A function may refuse exact answers, as a deviance refuses a prediction of 0, but it must take close ones.
        good = [self._call(truth, NEAR * right + (1 - NEAR) * constant), *self._tried(truth, right)]
        unskilled = self._tried(truth, constant) or self._tried(truth, random.permutation(right))
        best = max(good, key=lambda score: -math.inf if math.isnan(score) else self.sign * score)
        rounding = 1e-12 * min(1.0, right.var())
        for score in unskilled:
            if self.sign * (score - best) > rounding and not math.isclose(score, best):
                direction, remedy = ("higher", "Add") if self.sign > 0 else ("lower", "Leave out")
                raise InputError(
                    f"{self.name} gives {score:.4g} to a guess with no skill and {best:.4g} to the true answers. With "
                    f"{direction} taken as better, the worst model would win. {remedy} --lower-is-better."
                )

    def _tried(self, sample: Sample, scores: np.ndarray) -> list[float]:
        with suppress(InputError), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if not math.isnan(score := self._call(sample, scores)):
                return [score]
        return []

    def _call(self, sample: Sample, scores: np.ndarray) -> float:
        if self.function is None:
            raise InputError(f"This needs your metric's code. Name it yourself: --metric {self.name}")
        asked = {name: sample.column(name) for name in self.columns} | self._weights_asked(sample)
        try:
            return float(self.function(sample.y, scores, **asked))
        except Exception as error:
            raise InputError(
                f"The metric {self.name} failed with {type(error).__name__}: {error}. "
                "It must take (y_true, scores) and return one number."
            ) from error

    def _weights_asked(self, sample: Sample) -> dict[str, np.ndarray]:
        asked = next((own for name, own in self._further_parameters.items() if name in WEIGHTS), None)
        if sample.weights is None:
            return {asked.name: np.ones(len(sample.y))} if asked and asked.default is asked.empty else {}
        if asked is None:
            raise InputError(
                f"The metric {self.name} would ignore the rows' weights. Give it a parameter called sample_weight."
            )
        return {asked.name: sample.weights}


def is_scikit_learns(name: str) -> bool:
    return bool(re.fullmatch(r"sklearn\.metrics(\._[a-z]+)?:[a-z]\w+", name)) and metric_file(name) is None


def is_known_loss(name: str) -> bool:
    """scikit-learn ends the name of every function in which lower is better with one of three words."""
    return is_scikit_learns(name) and name.endswith(("_error", "_loss", "_deviance"))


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
