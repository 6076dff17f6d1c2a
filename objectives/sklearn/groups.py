"""From candidates to the groups that one fit answers. No data, clock or disk."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from objectives.sklearn.base import Sharer, Size, sharer_for
from objectives.sklearn.steps import params_of, steps_of
from spaces.annotations import Params, ParamValue


class Share(NamedTuple):
    size: Size
    params: Params
    """The last step's parameters that may differ within a group, with this candidate's values."""


class Member(NamedTuple):
    candidate: int
    params: Params
    share: Share | None
    """None if its last step is fitted plainly. It is then alone in its group."""


@dataclass(eq=False)
class Group:
    steps: tuple[int, ...]
    """Before each step, a number that is the same for candidates whose rows are the same up to there."""
    members: list[Member] = field(default_factory=list)


class Planner:
    def __init__(self, estimator: BaseEstimator, fit_params: Sequence[str], rows: int, shares: bool = True) -> None:
        """`rows` is the most that a fold trains on."""
        self.steps, self.rows = steps_of(estimator), rows
        self.names = [name for name, _ in self.steps]
        self.prefix = f"{self.names[-1]}__" if self.names[-1] else ""
        self.fit_params = params_of(self.names[-1], dict.fromkeys(fit_params)).keys()
        self.shares = shares and self._within_steps(fit_params) and set(fit_params).isdisjoint(self.names)
        self.numbers: dict[Hashable, int] = {}
        self.defaults: dict[int, dict[str, ParamValue]] = {}

    def plan(self, candidates: Mapping[int, Params], by_depth: bool = True) -> list[Group]:
        """Groups whose first steps are the same come side by side. The candidates must outlive the planner."""
        groups: dict[Hashable, Group] = {}
        for number, params in candidates.items():
            takes_part = self.shares and self._within_steps(params)
            share = self._share(params, by_depth) if takes_part else None
            shared = tuple(self.prefix + name for name in share.params) if share else ()
            key = (shared, _key(params, but=shared)) if share else number
            if key not in groups:
                groups[key] = Group(self._step_numbers(params) if takes_part else ())
            groups[key].members.append(Member(number, params, share))
        return sorted(groups.values(), key=lambda group: group.steps)

    def _within_steps(self, names: Iterable[str]) -> bool:
        return not self.prefix or all(name.partition("__")[0] in self.names for name in names)

    def _step_numbers(self, params: Params) -> tuple[int, ...]:
        numbers = []
        for count in range(len(self.names)):
            before = {name: value for name, value in params.items() if name.partition("__")[0] in self.names[:count]}
            numbers.append(self.numbers.setdefault((count, _key(before)), len(self.numbers)))
        return tuple(numbers)

    def _share(self, params: Params, by_depth: bool) -> Share | None:
        name, last = self.steps[-1]
        last = params.get(name, last)
        sharer = sharer_for(type(last))
        if sharer is None or not self.fit_params <= sharer.fit_params:
            return None
        if id(last) not in self.defaults:  # asked of a clone, as XGBoost would draw from a random state
            self.defaults[id(last)] = clone(last).get_params(deep=False) | {"random_state": last.random_state}
        return _share(sharer, self.defaults[id(last)] | params_of(name, params), self.rows, by_depth)


def _share(sharer: Sharer, params: Params, rows: int, by_depth: bool) -> Share | None:
    """A value that the library would refuse is left to the plain fit, which then refuses it."""
    trees, depth = sharer.trees(params), sharer.depth(params)
    if not (isinstance(params["random_state"], Integral | None) and _is_count(trees) and sharer.serves(params, rows)):
        return None
    if not (depth is None or depth is math.inf or _is_count(depth)):
        return None
    shared = [sharer.stop, "max_depth"] if depth and by_depth else [sharer.stop]
    return Share(Size(int(trees), depth or math.inf), {name: params[name] for name in shared})


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _key(params: Params, but: Sequence[str] = ()) -> Hashable:
    """1, 1.0 and True are equal, but mean different things to an estimator. Other objects count by identity."""
    return frozenset(
        (name, type(value), value if isinstance(value, str | int | float | np.number) else id(value))
        for name, value in params.items()
        if name not in but
    )
