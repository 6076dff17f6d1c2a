"""`coordinate`: scan one parameter at a time, combine the best values, and go again from the best point so far."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from objectives.tasks.unit import Record, Request
from search.strategies.base import SearchContext, at_every_stop
from spaces.candidate import Candidate
from spaces.space import Space

POINTS_IN_A_RANGE = 5


class Coordinate:
    """It decides only on whole scans, so its path is the same on any number of workers."""

    def __init__(self, context: SearchContext) -> None:
        self.context = context
        self.values: dict[str, float] = {}
        for recipe, records in context.history_by_recipe():
            self._learn(recipe, records)
        self.walks = [(space, self._walk(space)) for space in context.spaces]
        self.seen: set[str] = set()
        self.waiting: deque[tuple[Space, Candidate]] = deque()

    def ask(self, seconds_left: float) -> list[Request]:
        while not self.waiting and self.seen <= self.values.keys():
            steps = [(space, recipe) for space, walk in self.walks for recipe in next(walk, [])]
            if not steps:
                break
            for space, recipe in steps:
                if recipe.id not in self.seen and len(self.seen) < (self.context.limit or math.inf):
                    self.seen.add(recipe.id)
                    self.waiting.extend([] if recipe.id in self.values else [(space, recipe)])
        return [at_every_stop(*self.waiting.popleft(), self.context.a_fit(seconds_left))] if self.waiting else []

    def tell(self, request: Request, records: Sequence[Record], seconds: float) -> None:
        self._learn(request.recipe, records)

    @property
    def share_done(self) -> float | None:
        """Of the scans known so far, and one more."""
        scan = sum(
            len(values.scan(POINTS_IN_A_RANGE)) for space, _ in self.walks for values in space.recipe_params.values()
        )
        return len(self.values) / max(1, len(self.values), min(self.context.limit or math.inf, len(self.seen) + scan))

    def _learn(self, recipe: Candidate, records: Sequence[Record]) -> None:
        value = self.context.best_value(records)
        self.values[recipe.id] = -math.inf if value is None else value

    def _walk(self, space: Space) -> Iterator[list[Candidate]]:
        params = space.recipe_params
        starts = [recipe for recipe in map(space.candidate, space.family.starts) if space.holds(recipe)]
        base = starts[0] if starts else space.candidate({name: values.at(0.5) for name, values in params.items()})
        while True:
            scans = {
                name: [
                    base,
                    *(space.candidate({**base.params, name: value}) for value in values.scan(POINTS_IN_A_RANGE)),
                ]
                for name, values in params.items()
            }
            yield [base, *(recipe for scan in scans.values() for recipe in scan)]
            winners = {name: self._best(scan) for name, scan in scans.items()}
            combined = space.candidate({name: recipe.params[name] for name, recipe in winners.items()})
            yield [combined]
            if (best := self._best([base, combined, *winners.values()])).id == base.id:
                return
            base = best

    def _best(self, recipes: Sequence[Candidate]) -> Candidate:
        return max(recipes, key=lambda recipe: self.values.get(recipe.id, -math.inf))
