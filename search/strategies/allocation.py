"""Spending the budget on an adaptive strategy's proposals: whose turn it is, and how much effort a recipe gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from objectives.tasks.evidence import best_by_steering
from objectives.tasks.unit import Record
from search.schedule.budget import Budget
from search.schedule.costs import Costs
from search.strategies.base import Proposal, at_every_stop
from search.strategies.effort import Effort, Stronger
from search.strategies.standings import Standings
from spaces.candidate import Candidate
from spaces.space import Space

LEAST_WEIGHT = 0.05
"""A space with no part in the blend is treated as if it had this weight, so that it can still earn one."""
LEAST_RECIPES = 3
"""A space tries this many before its best is fitted again at a lower rate, unless time had cut that one short."""


@dataclass
class Account:
    """What a space has had, and how it has paid."""

    cost: float = 0.0
    recipes: int = 0
    running: int = 0
    since_gain: int = 0
    best: Record | None = None


class Allocation:
    def __init__(self, spaces: Sequence[Space], costs: Costs, budget: Budget, standings: Standings) -> None:
        self.costs, self.budget, self.standings, self.effort = costs, budget, standings, Effort(costs)
        self.accounts = {space: Account() for space in spaces}
        self.homes: dict[str, Space] = {}
        """By recipe."""
        self.strengthened: set[str] = set()

    def in_turn(self) -> list[Space]:
        """Each space is tried once. Then it gets time in line with its weight in the blend, and less as it stalls."""
        weights = dict.fromkeys(self.accounts, LEAST_WEIGHT)
        for weight, record in self.standings.members:
            if record.recipe in self.homes:
                weights[self.homes[record.recipe]] += weight

        def turn(space: Space) -> tuple[bool, float]:
            account = self.accounts[space]
            staleness = 1 + account.since_gain / (1 + len(space.params))
            warm_up = space.family.warm_up if self.budget.is_limited else 0.0  # It will not be paid again.
            cost = max(0.0, account.cost - warm_up) + (account.running + 1) * self._cost(space)
            return account.recipes > 0, cost * staleness**2 / weights[space]

        return sorted(self.accounts, key=turn)

    def can_afford(self, space: Space) -> bool:
        """The quickest booster always counts as affordable: even a few of its trees can beat every other family."""
        boosters = [self.effort.seconds_wanted(one) for one in self.accounts if one.family.rate]
        is_quick = self.effort.seconds_wanted(space) <= max(self.seconds_a_fit(), min(boosters, default=0.0))
        return is_quick and (space.family.name in self.costs.mean or self.budget.affords_warm_up(space.family.warm_up))

    def seconds_a_fit(self) -> float:
        return self.budget.for_recipe() / self.costs.fits_a_recipe

    def fitted_to_time(self, proposal: Proposal) -> Proposal:
        space, [request] = proposal
        return at_every_stop(space, self.effort.fitted_to(self.seconds_a_fit(), space, request.recipe))

    def stronger_leader(self, workers: int) -> tuple[Proposal, float] | None:
        """A leader with more effort, and the seconds for each of its fits, once it could wait no longer.

        Until then new recipes go first, since one of them may be the leader that deserves it.
        """
        seconds, due = self.budget.for_leader() / self.costs.fits_a_recipe, list[tuple[Space, Stronger]]()
        for _, record in self.standings.members:
            space = self.homes.get(record.recipe)
            if not space or not self._has_earned_more(space, record):
                continue
            stronger = self.effort.stronger(seconds, space, record)
            if stronger and _shape(space, stronger.recipe) not in self.strengthened:
                due.append((space, stronger))
        if not due:
            return None
        space, stronger = due[0]
        all_fits = max(stronger.seconds, sum(one.seconds for _, one in due[:workers]) / workers)
        needed = min(all_fits * self.costs.fits_a_recipe, self.budget.for_leader())
        if self.budget.for_search() > needed + min(self._cost(space), self.budget.for_recipe()):
            return None
        if any(self._deserves_a_try(other, before=space) for other in self.accounts):
            return None
        self.strengthened.add(_shape(space, stronger.recipe))
        return at_every_stop(space, stronger.recipe), seconds

    def home_of(self, candidate: Candidate) -> Space | None:
        return next((space for space in self.accounts if space.holds(candidate.without(space.family.stop))), None)

    def begin(self, space: Space, recipe: Candidate) -> None:
        self.homes[recipe.id] = space
        self.accounts[space].recipes += 1
        self.accounts[space].running += 1

    def end(self, space: Space, records: Sequence[Record], seconds: float, gained: bool) -> None:
        account, metric = self.accounts[space], self.standings.metric
        account.running -= 1
        account.cost += seconds if self.budget.is_limited else self._cost(space)
        account.since_gain = 0 if gained else account.since_gain + 1
        account.best = best_by_steering(metric, (account.best, *records))
        if account.best:
            self.effort.learn(space, account.best)

    def _has_earned_more(self, space: Space, leader: Record) -> bool:
        return self.accounts[space].recipes >= LEAST_RECIPES or self.effort.is_cut_short(space, leader.candidate)

    def _deserves_a_try(self, space: Space, before: Space) -> bool:
        """A family that is cheaper than the leader's may gain more in the time, as a network does with many classes."""
        is_cheaper = self.effort.seconds_wanted(space) < self.effort.seconds_wanted(before)
        return is_cheaper and not self.accounts[space].recipes and self.can_afford(space)

    def _cost(self, space: Space) -> float:
        """Of one more recipe. With no time limit, recipes are counted, so that the search repeats exactly."""
        name = space.family.name
        return (
            (self.costs.mean.get(name) or self.costs.guess(name)) * self.costs.splits if self.budget.is_limited else 1
        )


def _shape(space: Space, recipe: Candidate) -> str:
    return recipe.without(space.family.rate, "row_share").id
