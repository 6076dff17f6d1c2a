"""`auto` with time to cross-validate only a few recipes: choose them on one fold, or on a sample of its rows."""

import math
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from objectives.tasks.unit import Record, Request
from search.schedule.planner import Costs, Machine
from search.strategies.arm import Arm
from search.strategies.auto import Auto
from search.strategies.base import SearchContext, Strategy, at_every_stop, hurried, least_share, raced
from search.strategies.tpe import Tpe
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, Family
from spaces.space import Space
from spaces.values import Choice

SCREENING_SHARE = 0.2
FITS_A_WORKER = 30
LEAST_ROWS = 3000
ROWS_WORTH_ALL = 30_000
"""Below this, rows add more than the trees that leaving them out would pay for."""
USABLE_SHARE = 0.9
"""Of the time left, for a recipe's folds and its final fit. The rest allows for the report and for slow folds."""
FINAL_FIT = 1.6
"""What is set aside for it, in fits of a fold."""
FIRST_RECIPES = 2
SHORTLIST, OF_THE_LEADER = 8, 4
CUT_SHORT = 3
"""A fit with stops can be ended this many times sooner and still give a model."""
MOST_WARM_UP = 0.04
"""Of the time: it is paid again when Ray Tune takes over, and by a cold worker's final fit."""


class Screened(NamedTuple):
    value: float
    seconds: float
    """What one fit on a whole fold should take."""
    arm: Arm
    recipe: Candidate


def quickest_booster(costs: Costs) -> str | None:
    return min((name for name in costs.guess if costs.families[name].rate), key=costs.guess.__getitem__, default=None)


def auto(context: SearchContext) -> Strategy:
    costs = context.costs
    typical = costs.guess.get(quickest_booster(costs) or "") or median_low(sorted(costs.guess.values())[:4])
    rows = max(LEAST_ROWS, costs.rows * context.seconds * SCREENING_SHARE / (FITS_A_WORKER * typical))
    is_large = typical * costs.splits > context.seconds / 6
    return Screening(context, int(min(rows, costs.rows))) if is_large else Auto(context)


class Screening(Tpe):
    """The best recipes of the sample are then cross-validated one after another, each on all the workers.

    Where time is short, a whole fit on a share of the rows beats a few trees on them all.
    """

    def __init__(self, context: SearchContext, rows: int) -> None:
        self.rows = rows
        self.screened: dict[str, Screened] = {}
        self.promoted: dict[str, float] = {}
        """By recipe: what each of its folds should take."""
        self.slowdown: dict[str, float] = {}
        """By family: what a promoted recipe took, over what its screening foretold."""
        self.screen_until = math.inf
        super().__init__(context)

    def ask(self, seconds_left: float) -> list[Request]:
        if self.screen_until == math.inf:
            self.screen_until = (1 - SCREENING_SHARE) * seconds_left
        if (seconds_left > self.screen_until or not self.screened) and (requests := super().ask(seconds_left)):
            return requests
        if chosen := self._next_to_promote(seconds_left):
            return [self._promote(chosen, seconds_left)]
        if self.running or seconds_left < self.context.seconds / 3:
            return []
        self.screen_until = (1 - SCREENING_SHARE) * seconds_left  # they were quick, so there is time for another round
        return super().ask(seconds_left)

    def turn(self, arm: Arm) -> float:
        """Cheap families would otherwise go first, and keep the likeliest winner waiting."""
        leads = arm.space.family.name == quickest_booster(self.context.costs) and arm.asked < FIRST_RECIPES
        return 0.0 if leads else super().turn(arm)

    def open_arms(self, seconds_left: float) -> list[Arm]:
        arms = super().open_arms(seconds_left)
        return [arm for arm in arms if self._is_hopeful(arm.space)] or sorted(arms, key=self.cost)[:1]

    def cost(self, arm: Arm) -> float:
        return self.context.costs.on_rows(arm.space.family, self.rows)

    def request(self, arm: Arm, recipe: Candidate, seconds_left: float) -> Request:
        """A recipe is judged by as much of it as could be afforded on whole folds."""
        seconds = self._seconds_a_fit(arm.space.family, self.screen_until) / self._scale(recipe)
        return raced(at_every_stop(arm.space, recipe, seconds), sample=self.rows)

    def learn(self, arm: Arm, recipe: Candidate, records: Sequence[Record], seconds: float) -> None:
        first = records[0]
        if all(record.status == "dropped" for record in records) and first.early is not None:
            self.screened[recipe.id] = Screened(first.early, first.seconds * self._scale(recipe), arm, recipe)
            arm.learn(recipe, records, first.early, seconds)
        elif any(record.score for record in records) or recipe.id in self.screened:
            self.promoted.setdefault(recipe.id, 0.0)
            if foretold := self.screened.get(recipe.id):
                self.slowdown[recipe.family] = seconds / self.context.costs.splits / max(foretold.seconds, 1e-3)

    def within_time(self, space: Space) -> Space:
        costs, least = self.context.costs, max(1.5 * self.rows, ROWS_WORTH_ALL)
        shares = [share for share in PREPARE_CHOICES["row_share"] if share * costs.rows >= least] or [1]
        share = next((one for one in shares if self._load(space.family, one) <= 1), shares[-1])
        if share < 1 and "row_share" not in space.params:
            space = space.narrowed("row_share", Choice((share,)))
        seconds = self._seconds_a_fit(space.family, (1 - SCREENING_SHARE) * self.context.seconds)
        return hurried(space, costs, seconds / 2)  # many rows go on gaining for twice as long

    def _next_to_promote(self, seconds_left: float) -> Screened | None:
        if self.running and not self.promoted and len(self.screened) < SHORTLIST:
            return None  # with so few to choose from, the best may be yet to answer
        for place, one in enumerate(self._shortlist()):
            family = one.arm.space.family
            # Even cut short, the best of the sample is worth more than an idle worker.
            needed = one.seconds * self.slowdown.get(family.name, 1) / (CUT_SHORT if family.stop and not place else 1)
            if one.recipe.id not in self.promoted and needed <= self._allowed(family, seconds_left):
                return one
        # The estimates may be wrong, so something is always tried.
        return None if self.promoted else min(self.screened.values(), key=lambda one: one.seconds, default=None)

    def _shortlist(self) -> list[Screened]:
        """The leading family's best few, and the best of each other, which a blend gains from."""
        listed: list[Screened] = []
        for one in sorted(self.screened.values(), key=lambda one: -one.value):
            room = OF_THE_LEADER if listed and one.arm is listed[0].arm else 1
            if len(listed) < SHORTLIST and sum(other.arm is one.arm for other in listed) < room:
                listed.append(one)
        return listed

    def _allowed(self, family: Family, seconds_left: float) -> float:
        """For each fold. A promoted recipe that has not ended still needs a last fold, and a final fit."""
        spoken_for = (1 + FINAL_FIT) * max((self.promoted.get(id_, 0.0) for id_ in self.running), default=0.0)
        return self._seconds_a_fit(family, seconds_left - spoken_for)

    def _is_hopeful(self, space: Space) -> bool:
        """The quickest booster always is: even a few of its trees can beat every other family.

        One that could afford fewer rows than it is not, since the sample would hide that handicap.
        """
        family, booster = space.family, quickest_booster(self.context.costs)
        if any(least_share(arm.space) > least_share(space) for arm in self.arms if arm.space.family.name == booster):
            return family.name == booster
        in_time = self._load(family, least_share(space)) <= (CUT_SHORT if family.stop else 1)
        is_warm_soon = family.warm_up <= MOST_WARM_UP * self.context.seconds
        return (in_time and is_warm_soon) or family.name == booster

    def _load(self, family: Family, share: float) -> float:
        """What a fit on that share of the rows wants, over the time that there will be."""
        costs, seconds = self.context.costs, (1 - SCREENING_SHARE) * self.context.seconds
        return family.stretch * costs.on_rows(family, share * costs.rows) / self._seconds_a_fit(family, seconds)

    def _scale(self, recipe: Candidate) -> float:
        """A whole fold's training rows, over the sample's."""
        costs = self.context.costs
        return max(1.0, recipe.params.get("row_share", 1) * costs.rows * (1 - 1 / costs.splits) / self.rows)

    def _seconds_a_fit(self, family: Family, seconds_left: float) -> float:
        """The most that each fold may take, if all of them and then the final fit are to end in time."""
        machine = self.context.machine
        rounds, rest = divmod(self.context.costs.splits, machine.workers)
        last = 1 / Machine(cpus=machine.cpus // rest or 1).speed_up(family) if rest else 0  # idle CPUs are its threads
        return USABLE_SHARE * seconds_left / (rounds + last + FINAL_FIT / machine.speed_up(family))

    def _promote(self, screened: Screened, seconds_left: float) -> Request:
        seconds = self._allowed(screened.arm.space.family, seconds_left)
        self.promoted[screened.recipe.id] = min(seconds, screened.seconds)
        request = at_every_stop(screened.arm.space, screened.recipe, seconds)
        return self.begin(screened.arm, raced(request, apart=True))
