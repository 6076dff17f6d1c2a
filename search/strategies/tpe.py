"""`tpe`: a sampler for each space, and more time for the spaces that pay."""

import math
from collections.abc import Sequence

from objectives.tasks.unit import Record, Request
from search.strategies.arm import Arm
from search.strategies.base import SearchContext, at_every_stop, hurried
from spaces.candidate import Candidate
from spaces.space import Space

SHARE_BY_RANK = 0.55
"""Each space gets this much of the time of the one ranked above it."""
MOST_OF_BUDGET = 0.25
"""For one recipe."""


class Tpe:
    def __init__(self, context: SearchContext) -> None:
        self.context = context
        seed = (context.seed + len(context.history)) % 2**32  # a resumed run must not propose its first recipes again
        self.arms = [Arm(self.within_time(space), seed) for space in context.spaces]
        self.seen: set[str] = set()
        self.running: dict[str, Arm] = {}
        for recipe, records in context.history_by_recipe():
            self.seen.add(recipe.id)
            if arm := next((arm for arm in self.arms if arm.space.holds(recipe)), None):
                arm.asked += 1
                self.learn(arm, recipe, records, max(record.seconds for record in records))

    def ask(self, seconds_left: float) -> list[Request]:
        if len(self.seen) >= (self.context.limit or math.inf):
            return []
        for arm in sorted(self.open_arms(seconds_left), key=self.turn):
            if recipe := arm.propose(self.seen):
                self.seen.add(recipe.id)
                return [self.begin(arm, self.request(arm, recipe, seconds_left))]
        return []

    def begin(self, arm: Arm, request: Request) -> Request:
        self.running[request.recipe.id] = arm
        arm.asked += 1
        arm.running += 1
        return request

    def tell(self, request: Request, records: Sequence[Record], seconds: float) -> None:
        arm = self.running.pop(request.recipe.id)
        arm.running -= 1
        self.learn(arm, request.recipe, records, seconds)

    @property
    def share_done(self) -> float | None:
        recipes = sum(math.prod(values.size for values in arm.space.recipe_params.values()) for arm in self.arms)
        total = min(self.context.limit or math.inf, recipes)
        return min(1.0, (len(self.seen) - len(self.running)) / total) if total < math.inf else None

    def learn(self, arm: Arm, recipe: Candidate, records: Sequence[Record], seconds: float) -> None:
        arm.learn(recipe, records, self.context.best_value(records), seconds)

    def within_time(self, space: Space) -> Space:
        costs = self.context.costs
        return hurried(space, costs, MOST_OF_BUDGET * self.context.seconds / costs.splits)

    def open_arms(self, seconds_left: float) -> list[Arm]:
        return [arm for arm in self.arms if not arm.used_up]

    def request(self, arm: Arm, recipe: Candidate, seconds_left: float) -> Request:
        most = max(MOST_OF_BUDGET * self.context.seconds, 2 * self.cost(arm))
        return at_every_stop(arm.space, recipe, min(most / self.context.costs.splits, self.context.a_fit(seconds_left)))

    def cost(self, arm: Arm) -> float:
        return self.context.costs.of_recipe(arm.space.family.name)

    def turn(self, arm: Arm) -> float:
        """The time that it will have had after one more recipe, over the share it deserves. The lowest goes next."""
        tried = arm.asked > arm.running
        rank = sum(other.best > arm.best for other in self.arms) if tried else 0
        staleness = 1 + arm.since_gain / (2 + 2 * len(arm.space.params))
        seconds = arm.seconds + (arm.running + 1) * self.cost(arm) + (0 if arm.asked else arm.space.family.warm_up)
        return seconds * staleness**2 / SHARE_BY_RANK**rank
