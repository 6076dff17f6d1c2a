"""Fitting a recipe to the seconds that the budget gives it. The space is never changed.

A booster that can afford few trees gets a higher learning rate, and a table that is too large even so gives only a
share of its rows. Both show among the candidate's parameters.
"""

from typing import NamedTuple

from objectives.tasks.unit import Record
from search.schedule.costs import Costs
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES
from spaces.space import Space
from spaces.values import Range

RATE_TIMES_TREES = 15.0
"""About what boosting needs before it levels off. A family's best fit so far replaces this guess."""
HEADROOM = 2
"""A fit should be able to go this many times past the best stop of the last: early stopping needs to see that far."""
HIGHEST_RATE, HIGHEST_RATE_FOR_CLASSES = 0.2, 0.12
"""Beyond these, boosting overshoots, and does so sooner with many classes."""
LEAST_ROWS = 10_000
"""Below this, rows add more than the trees that leaving them out would pay for."""
WORTHWHILE = 0.8
"""A leader is fitted again only if its learning rate can fall to this share or less, or it can have more rows."""
SOUND_RATE = 0.1
"""Below this, a lower rate gains less than trees of another size may."""


class Stronger(NamedTuple):
    recipe: Candidate
    seconds: float
    """What each of its fits is expected to take."""


class Effort:
    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.shares = [share for share in PREPARE_CHOICES["row_share"] if share * costs.rows >= LEAST_ROWS] or [1]
        self.rate_times_trees: dict[str, float] = {}

    def seconds_wanted(self, space: Space, row_share: float = 1) -> float:
        """For a fit that is long enough to be useful."""
        return space.family.stretch * self.costs.of_default_fit(space.family.name, row_share)

    def learn(self, space: Space, best: Record) -> None:
        """`best` is the best candidate of its space so far."""
        if _rates(space):
            self.rate_times_trees[space.family.name] = _rate_times_trees(space, best.candidate)

    def fitted_to(self, seconds: float, space: Space, recipe: Candidate) -> Candidate:
        """`seconds` is for one fit."""
        family, params = space.family, dict(recipe.params)
        if "row_share" not in params:
            share = next((one for one in self.shares if self.seconds_wanted(space, one) <= seconds), self.shares[-1])
            params |= {"row_share": share} if share < 1 else {}
        if family.rate and (rates := _rates(space)):
            trees = family.default_stop * seconds / self.costs.of_default_fit(family.name, params.get("row_share", 1))
            needed = self.rate_times_trees.get(family.name, RATE_TIMES_TREES) / max(trees, 1)
            highest = HIGHEST_RATE if self.costs.outputs == 1 else HIGHEST_RATE_FOR_CLASSES
            params[family.rate] = max(params[family.rate], _rounded(rates, min(needed, highest)))
        return Candidate(recipe.family, params)

    def is_cut_short(self, space: Space, recipe: Candidate) -> bool:
        """Whether it had only a share of the rows, or a rate that is too high to show what it can do."""
        return recipe.params.get("row_share", 1) < 1 or recipe.params.get(space.family.rate or "", 0) > SOUND_RATE

    def stronger(self, seconds: float, space: Space, leader: Record) -> Stronger | None:
        """The leader with more of the rows, and then with more trees at a lower rate. `seconds` is for one fit."""
        family, params = space.family, dict(leader.candidate.without(space.family.stop).params)
        share = old_share = params.get("row_share", 1)
        expected = leader.seconds / self.costs.splits
        if "row_share" not in space.params:
            share = max([old_share, *(one for one in self.shares if expected * one / old_share <= seconds)])
            expected *= share / old_share
            params = {name: value for name, value in params.items() if name != "row_share"}
            params |= {"row_share": share} if share < 1 else {}
        if family.rate and family.stop and (rates := _rates(space)):
            a_tree = max(expected, 1e-6) / family.stop_of(leader.candidate.params)
            trees = max(1, min(seconds / a_tree, space.params[family.stop].at(1)))
            rate = _rounded(rates, (needed := _rate_times_trees(space, leader.candidate)) / trees)
            if rate <= WORTHWHILE * params[family.rate]:
                return Stronger(Candidate(family.name, params | {family.rate: rate}), a_tree * needed / rate)
        return Stronger(Candidate(family.name, params), expected) if share > old_share else None


def _rates(space: Space) -> Range | None:
    """A rate is chosen only from a range, and only where the number of trees is free to make up for it."""
    rates, stops = (space.params.get(name or "") for name in (space.family.rate, space.family.stop))
    return rates if isinstance(rates, Range) and isinstance(stops, Range) else None


def _rate_times_trees(space: Space, candidate: Candidate) -> float:
    return HEADROOM * candidate.params[space.family.rate or ""] * space.family.stop_of(candidate.params)


def _rounded(rates: Range, rate: float) -> float:
    return min(max(float(f"{rate:.2g}"), rates.low), rates.high)
