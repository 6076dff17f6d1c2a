"""`coordinate`: scan one parameter at a time, combine the best values, and go again from the best point so far."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from search.strategies.base import Proposal, at_every_stop
from spaces.candidate import Candidate
from spaces.space import Space

POINTS_IN_A_RANGE = 5
"""Both ends, the middle and the quarters."""


class Coordinate:
    """It decides only on whole scans, so its path is the same on any number of workers."""

    def __init__(self, spaces: Sequence[Space], seed: int, limit: float) -> None:
        self.limit, self.walks = limit, [(space, self._walk(space)) for space in spaces]
        self.values: dict[str, float] = {}
        self.seen: set[str] = set()
        self.starts: list[tuple[Space, Candidate]] = []
        self.waiting: deque[tuple[Space, Candidate]] = deque()

    def ask(self, spaces: Sequence[Space]) -> Proposal | None:
        while not self.waiting and self.seen <= self.values.keys():
            steps = [(space, recipe) for space, walk in self.walks for recipe in next(walk, [])]
            if not steps:
                break
            for space, recipe in steps:
                if recipe.id not in self.seen and len(self.seen) < self.limit:
                    self.seen.add(recipe.id)
                    self.waiting.extend([] if recipe.id in self.values else [(space, recipe)])
        return at_every_stop(*self.waiting.popleft()) if self.waiting else None

    def put_first(self, recipes: Sequence[tuple[Space, Candidate]]) -> None:
        """A walk has one starting point, so it takes only the best of its space."""
        self.starts[:0] = [(space, recipe) for space, recipe in recipes if space.holds(recipe)]

    def tell(self, recipe: Candidate, value: float | None) -> None:
        self.values[recipe.id] = -math.inf if value is None else value

    @property
    def size(self) -> float:
        """The scans that are known so far, and one more."""
        params = [values for space, _ in self.walks for values in space.recipe_params.values()]
        return min(self.limit, len(self.seen) + sum(len(values.scan(POINTS_IN_A_RANGE)) for values in params))

    def _walk(self, space: Space) -> Iterator[list[Candidate]]:
        params = space.recipe_params
        middle = space.candidate({name: values.at(0.5) for name, values in params.items()})
        base = next((recipe for own, recipe in self.starts if own is space), middle)
        while True:
            scans = {name: [base, *_scan(space, base, name)] for name in params}
            yield [base, *(recipe for scan in scans.values() for recipe in scan)]
            winners = {name: self._best(scan) for name, scan in scans.items()}
            combined = space.candidate({name: recipe.params[name] for name, recipe in winners.items()})
            yield [combined]
            if (best := self._best([base, combined, *winners.values()])).id == base.id:
                return
            base = best

    def _best(self, recipes: Sequence[Candidate]) -> Candidate:
        return max(recipes, key=lambda recipe: self.values.get(recipe.id, -math.inf))


def _scan(space: Space, base: Candidate, name: str) -> list[Candidate]:
    return [space.candidate({**base.params, name: value}) for value in space.params[name].scan(POINTS_IN_A_RANGE)]
