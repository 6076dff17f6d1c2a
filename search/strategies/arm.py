"""One space within an adaptive search: what it has tried, what that cost and how it paid."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from objectives.tasks.unit import Record
from search.strategies.listed import distinct_draws
from spaces.candidate import Candidate
from spaces.space import Space

if TYPE_CHECKING:
    from search.strategies.sampler import Sampler

LEAST_GAIN = 2e-4
PROPOSALS_BEFORE_RANDOM = 3


class Arm:
    def __init__(self, space: Space, seed: int) -> None:
        self.space, self.seed = space, seed
        self.starts = [recipe for recipe in map(space.candidate, space.family.starts) if space.holds(recipe)]
        self.draws = (candidate.without(space.family.stop) for candidate in distinct_draws(space, seed))
        self.used_up = False
        self.asked = self.running = self.since_gain = 0
        self.seconds = 0.0
        self.best = -math.inf
        self.early: list[float] = []
        self.late_shifts: list[float] = []
        self.untold: list[tuple[Candidate, float]] = []
        self.worst = math.inf

    @cached_property
    def sampler(self) -> "Sampler":
        from search.strategies.sampler import Sampler  # the starts run while Optuna is not yet needed

        return Sampler(self.space, self.seed)

    def propose(self, seen: set[str]) -> Candidate | None:
        """A recipe that is not in `seen`; None if there are no more."""
        if start := next((recipe for recipe in self.starts if recipe.id not in seen), None):
            return start
        while self.untold:
            self.sampler.tell(*self.untold.pop(0))
        for _ in range(PROPOSALS_BEFORE_RANDOM):
            if (recipe := self.sampler.propose()).id not in seen:
                return recipe
            self.sampler.withdraw(recipe)
        drawn = next((recipe for recipe in self.draws if recipe.id not in seen), None)
        self.used_up = drawn is None
        return drawn

    def learn(self, recipe: Candidate, records: Sequence[Record], value: float | None, seconds: float) -> None:
        """`value` is None for a recipe that did not finish."""
        self.seconds += seconds
        early = max((record.early for record in records if record.early is not None), default=None)
        if early is not None:
            self.early.append(early)
            if value is not None:
                self.late_shifts.append(value - early)
        gained = value is not None and value - LEAST_GAIN * abs(value) > self.best
        self.since_gain = 0 if gained else self.since_gain + 1
        self.best = self.best if value is None else max(self.best, value)
        if value is None and early is not None:
            value = early + fmean(self.late_shifts or [0.0])  # the first folds may be easier or harder than the rest
        self.worst = self.worst if value is None else min(self.worst, value)
        if self.worst < math.inf:
            self.untold.append((recipe, self.worst if value is None else value))
