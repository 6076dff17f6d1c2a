"""`grid` and `random`: the candidates are a fixed sequence, whatever they score."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from objectives.tasks.unit import Record, Request
from search.schedule.planner import plan
from search.strategies.base import SearchContext
from spaces.candidate import Candidate
from spaces.space import Space

MOST_RECIPES_TOGETHER = 16


class Listed:
    def __init__(self, context: SearchContext, sources: Sequence[Iterator[list[Candidate]]]) -> None:
        self.context = context
        self.total = min(context.limit or math.inf, sum(space.size for space in context.spaces))
        self.settled = len(context.history)
        self.groups = self._groups(sources)

    def ask(self, seconds_left: float) -> list[Request]:
        return next(self.groups, [])

    def tell(self, request: Request, records: Sequence[Record], seconds: float) -> None:
        self.settled += len(records)

    @property
    def share_done(self) -> float | None:
        return min(1.0, self.settled / self.total) if self.total < math.inf else None

    def _groups(self, sources: Sequence[Iterator[list[Candidate]]]) -> Iterator[list[Request]]:
        """A resumed run walks the same sequence and passes over what it has, so it ends as an unbroken one would."""
        done, seen = {record.candidate.id for record in self.context.history}, set[str]()
        for group in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*sources))):
            if (room := (self.context.limit or 2**62) - len(seen)) <= 0:
                return
            new = [candidate for candidate in group if candidate.id not in seen][:room]
            seen.update(candidate.id for candidate in new)
            requests = plan((one for one in new if one.id not in done), self.context.costs.families[group[0].family])
            for start in range(0, len(requests), MOST_RECIPES_TOGETHER):
                yield requests[start : start + MOST_RECIPES_TOGETHER]
        self.total = max(1, len(seen))  # less than was counted, if spaces overlap


def grid(context: SearchContext) -> Listed:
    return Listed(context, [space.grid(Random(context.seed)) for space in context.spaces])


def random(context: SearchContext) -> Listed:
    return Listed(context, [([one] for one in distinct_draws(space, context.seed)) for space in context.spaces])


def distinct_draws(space: Space, seed: int) -> Iterable[Candidate]:
    """Until the space is used up."""
    generator, seen, repeats = Random(f"{seed} {space.name}"), set[str](), 0
    while len(seen) < space.size and repeats < 1000 + 50 * len(seen):
        candidate = space.sample(generator)
        repeats += 1
        if candidate.id not in seen:
            seen.add(candidate.id)
            repeats = 0
            yield candidate
