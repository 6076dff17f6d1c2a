"""`tpe` and `auto`: the portfolio's recipes first, and then Optuna's TPE within each space."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from search.strategies.base import Proposal, at_every_stop
from search.strategies.listed import distinct_draws
from spaces.candidate import Candidate
from spaces.space import Space

if TYPE_CHECKING:
    from search.strategies.sampler import Sampler

PROPOSALS_BEFORE_RANDOM = 3
"""TPE repeats itself in a space of lists. After this many repeats, a recipe that is new is drawn at random."""


class Tpe:
    def __init__(self, spaces: Sequence[Space], seed: int, limit: float) -> None:
        self.limit = limit
        self.starts: list[tuple[Space, Candidate]] = []
        self.samplers = {space: SpaceSampler(space, seed) for space in spaces}
        self.seen: set[str] = set()
        self.tried: set[Space] = set()
        self.size = min(limit, sum(math.prod(one.size for one in space.recipe_params.values()) for space in spaces))

    def ask(self, spaces: Sequence[Space]) -> Proposal | None:
        if len(self.seen) >= self.limit:
            return None
        if start := self._next_start(spaces):
            return self._propose(*start)
        for space in spaces:
            if drawn := self.samplers[space].propose(self.seen):
                return self._propose(space, drawn)
        return None

    def put_first(self, recipes: Sequence[tuple[Space, Candidate]]) -> None:
        self.starts = [*recipes, *self.starts]

    def tell(self, recipe: Candidate, value: float | None) -> None:
        self.seen.add(recipe.id)
        for space, sampler in self.samplers.items():
            if space.holds(recipe):
                self.tried.add(space)
                sampler.untold.append((recipe, value))
                # A stored recipe may be a start that was given another learning rate to fit the time.
                shape = recipe.without(space.family.rate).id
                self.starts = [(own, one) for own, one in self.starts if one.without(own.family.rate).id != shape]

    def _next_start(self, spaces: Sequence[Space]) -> tuple[Space, Candidate] | None:
        """They come in order. But once a space has been tried, its next start waits until it is that space's turn."""
        waiting = [(space, recipe) for space, recipe in self.starts if space in spaces and recipe.id not in self.seen]
        due = min((space for space, _ in waiting if space in self.tried), key=spaces.index, default=None)
        return next(((space, recipe) for space, recipe in waiting if space is due or space not in self.tried), None)

    def _propose(self, space: Space, recipe: Candidate) -> Proposal:
        self.seen.add(recipe.id)
        self.tried.add(space)
        return at_every_stop(space, recipe)


class SpaceSampler:
    """Proposes the recipes of one space, and never the same one twice."""

    def __init__(self, space: Space, seed: int) -> None:
        self.space, self.seed = space, seed
        self.draws = (candidate.without(space.family.stop) for candidate in distinct_draws(space, seed))
        self.untold: list[tuple[Candidate, float | None]] = []
        self.worst = math.inf

    @cached_property
    def sampler(self) -> "Sampler":
        from search.strategies.sampler import Sampler  # Optuna is slow to import, and the starts do without it.

        # The seed moves with the history, or a resumed run would propose its first recipes again.
        return Sampler(self.space, (self.seed + len(self.untold)) % 2**32)

    def propose(self, seen: set[str]) -> Candidate | None:
        sampler = self.sampler
        self.worst = min([self.worst, *(value for _, value in self.untold if value is not None)])
        while self.untold and self.worst < math.inf:
            recipe, value = self.untold.pop(0)
            sampler.tell(recipe, self.worst if value is None else value)
        for _ in range(PROPOSALS_BEFORE_RANDOM):
            if (recipe := sampler.propose()).id not in seen:
                return recipe
            sampler.withdraw(recipe)
        return next((recipe for recipe in self.draws if recipe.id not in seen), None)
