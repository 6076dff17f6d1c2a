"""What a strategy is: it proposes recipes and hears their scores. It knows nothing of seconds, threads or folds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from objectives.tasks.unit import Request
from spaces.candidate import Candidate
from spaces.family import Family
from spaces.space import Space
from spaces.values import Range

CHECKPOINT_RATIO = 1.4
"""Scores change slowly with the number of trees or epochs, so closer checkpoints would only tie."""


class Rules(NamedTuple):
    """How the race treats a strategy's proposals."""

    adaptive: bool = False
    """Its proposals depend on earlier scores, and it is counted in recipes, since their stops come free."""
    fits_to_time: bool = False
    """A recipe may get a higher learning rate or fewer rows to fit the time, and a leader the opposite."""
    drops_losers: bool = False


class Proposal(NamedTuple):
    space: Space
    requests: list[Request]
    """They may share work."""


class Strategy(Protocol):
    def ask(self, spaces: Sequence[Space]) -> Proposal | None:
        """`spaces` are those whose turn it is, the first most of all. None means nothing until more is told."""

    def put_first(self, recipes: Sequence[tuple[Space, Candidate]]) -> None:
        """Before the first `ask`, take recipes that did well on other tables. They go ahead of any taken before."""

    def tell(self, recipe: Candidate, value: float | None) -> None:
        """Higher is better, and None is a failure. A resumed run first tells of every recipe that it has stored."""

    @property
    def size(self) -> float:
        """How many candidates or recipes it expects to propose in all. Infinite if only time ends it."""


def plan(candidates: Iterable[Candidate], family: Family) -> list[Request]:
    """One request for each recipe, whatever order its candidates came in."""
    recipes: dict[str, Candidate] = {}
    by_stop: dict[str, dict[int, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        recipe = candidate.without(family.stop)
        recipes[recipe.id] = recipe
        by_stop[recipe.id][family.stop_of(candidate.params)] = candidate
    return [Request(recipe, by_stop[key]) for key, recipe in recipes.items()]


def at_every_stop(space: Space, recipe: Candidate) -> Proposal:
    """A range of stops becomes checkpoints, which a fit passes for as long as it improves."""
    name = space.family.stop or ""
    if (values := space.params.get(name)) is None:
        return Proposal(space, plan([recipe], space.family))
    if isinstance(values, Range):
        stops = replace(values, log=True).scan(2 + int(math.log(values.high / values.low, CHECKPOINT_RATIO)))
    else:
        stops = values.values
    candidates = {int(stop): Candidate(recipe.family, {name: stop, **recipe.params}) for stop in stops}
    return Proposal(space, [Request(recipe, candidates, stops_early=isinstance(values, Range))])
