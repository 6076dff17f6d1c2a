"""Optuna's TPE over the recipes of one space."""

from collections.abc import Callable
from typing import Any, TypeVar

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from spaces.annotations import ParamValue
from spaces.candidate import Candidate
from spaces.space import Space
from spaces.values import Choice, Range, Values, is_number

MOST_REMEMBERED = 300
"""A proposal costs time in line with the history, so only the best and the latest results are kept."""
RANDOM_TRIALS = 5

T = TypeVar("T")


class Sampler:
    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.free = {name: _in_order(values) for name, values in space.recipe_params.items()}
        self.distributions = {name: _distribution(values) for name, values in self.free.items()}
        self.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        self.results: list[optuna.trial.FrozenTrial] = []
        self.study = self._new_study()
        self.open: dict[str, optuna.Trial] = {}

    def propose(self) -> Candidate:
        """It may repeat itself. Until it is told or withdrawn, a proposal keeps the next ones away from it."""
        trial = self.study.ask(self.distributions)
        recipe = self.space.candidate({name: _value(values, trial.params[name]) for name, values in self.free.items()})
        self.withdraw(recipe)
        self.open[recipe.id] = trial
        return recipe

    def withdraw(self, recipe: Candidate) -> None:
        if trial := self.open.pop(recipe.id, None):
            _quietly(self.study.tell, trial, state=TrialState.FAIL)

    def tell(self, recipe: Candidate, value: float) -> None:
        self.withdraw(recipe)
        params = {name: _position(values, recipe.params[name]) for name, values in self.free.items()}
        self.results.append(optuna.trial.create_trial(params=params, distributions=self.distributions, value=value))
        self.study.add_trial(self.results[-1])
        if len(self.results) > MOST_REMEMBERED:
            older, latest = self.results[: -MOST_REMEMBERED // 2], self.results[-MOST_REMEMBERED // 2 :]
            self.results = sorted(older, key=lambda trial: trial.value)[-MOST_REMEMBERED // 10 :] + latest
            self.study, self.open = self._new_study(), {}

    def _new_study(self) -> optuna.Study:
        study = _quietly(optuna.create_study, direction="maximize", sampler=self.sampler)
        study.add_trials(self.results)
        return study


def _quietly(function: Callable[..., T], *args: object, **kwargs: object) -> T:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        return function(*args, **kwargs)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _is_ordered(values: Choice) -> bool:
    return len(values.values) > 2 and all(map(is_number, values.values))


def _in_order(values: Values) -> Values:
    return Choice(tuple(sorted(values.values))) if isinstance(values, Choice) and _is_ordered(values) else values


def _distribution(values: Values) -> BaseDistribution:
    """A list is searched by position, since Optuna's categories must be scalars and ours may be lists."""
    if isinstance(values, Range):
        return (IntDistribution if values.integer else FloatDistribution)(values.low, values.high, log=values.log)
    count = len(values.values)
    return IntDistribution(0, count - 1) if _is_ordered(values) else CategoricalDistribution(range(count))


def _value(values: Values, position: Any) -> ParamValue:
    return values.snap(position) if isinstance(values, Range) else values.values[position]


def _position(values: Values, value: ParamValue) -> float:
    return value if isinstance(values, Range) else values.values.index(value)
