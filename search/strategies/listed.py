"""`grid`, `race` and `random`: the candidates are a fixed sequence, whatever they score."""

import itertools
from collections.abc import Iterator, Sequence
from random import Random

from search.strategies.base import Proposal, at_every_stop, plan
from spaces.candidate import Candidate
from spaces.space import Space

MOST_RECIPES_TOGETHER = 16
"""More recipes that could share work would make one task too long to lose."""


class Listed:
    """A resumed run walks the same sequence, so it ends as an unbroken one would."""

    def __init__(self, spaces: Sequence[Space], groups: Sequence[Iterator[list[Candidate]]], limit: float) -> None:
        """`groups` has, for each space, its candidates in lists that can share work."""
        self.size = min(limit, sum(space.size for space in spaces))
        self.first: list[tuple[Space, list[Candidate]]] = []
        self.proposals = self._proposals(spaces, groups)

    def ask(self, spaces: Sequence[Space]) -> Proposal | None:
        return next(self.proposals, None)

    def put_first(self, recipes: Sequence[tuple[Space, Candidate]]) -> None:
        for space, recipe in recipes:
            [request] = at_every_stop(space, recipe).requests
            self.first.append((space, list(request.candidates.values())))

    def tell(self, recipe: Candidate, value: float | None) -> None:
        pass

    def _proposals(self, spaces: Sequence[Space], groups: Sequence[Iterator[list[Candidate]]]) -> Iterator[Proposal]:
        seen: set[str] = set()
        in_turn = (zip(spaces, turn, strict=True) for turn in itertools.zip_longest(*groups, fillvalue=[]))
        for turn in itertools.chain([self.first], in_turn):
            for space, group in turn:
                if len(seen) >= self.size:
                    return
                new = [one for one in group if one.id not in seen][: int(min(len(group), self.size - len(seen)))]
                seen.update(candidate.id for candidate in new)
                requests = plan(new, space.family)
                for start in range(0, len(requests), MOST_RECIPES_TOGETHER):
                    yield Proposal(space, requests[start : start + MOST_RECIPES_TOGETHER])
        self.size = len(seen)  # This is less than was counted, if spaces overlap.


def grid(spaces: Sequence[Space], seed: int, limit: float) -> Listed:
    return Listed(spaces, [space.grid(Random(seed)) for space in spaces], limit)


def random(spaces: Sequence[Space], seed: int, limit: float) -> Listed:
    return Listed(spaces, [([one] for one in distinct_draws(space, seed)) for space in spaces], limit)


def distinct_draws(space: Space, seed: int) -> Iterator[Candidate]:
    """Ends when the space is used up, or when a long run of repeats shows that rounding has used it up."""
    generator, seen, repeats = Random(f"{seed} {space.name}"), set[str](), 0
    while len(seen) < space.size and repeats < 1000 + 50 * len(seen):
        candidate = space.sample(generator)
        repeats += 1
        if candidate.id not in seen:
            seen.add(candidate.id)
            repeats = 0
            yield candidate
