"""`auto`: `tpe` that also drops clear losers after the first folds and fits its work to the time left."""

from dataclasses import replace

import numpy as np

from objectives.unit import Race, Request
from search.strategies.arm import Arm
from search.strategies.base import at_every_stop
from search.strategies.tpe import Tpe
from spaces.candidate import Candidate

BAR_QUANTILE = 0.6
RESULTS_BEFORE_A_BAR = 3
MOST_OF_BUDGET = 0.25
"""For one recipe, and for a family's first with its warm-up."""
MOST_OF_TIME_LEFT = 0.75
"""A late winner still needs its final fit."""


class Auto(Tpe):
    def open_arms(self, seconds_left: float) -> list[Arm]:
        arms = super().open_arms(seconds_left)
        affordable = [arm for arm in arms if self._affordable(arm, seconds_left)]
        # The costs are guesses at first, so something is always tried.
        return affordable if affordable or self.seen else sorted(arms, key=self.cost)[:1]

    def request(self, arm: Arm, recipe: Candidate, seconds_left: float) -> Request:
        request = at_every_stop(arm.space, recipe)
        # Each family races against itself: a blend gains more from a weaker family than from a leader's twin.
        bar = float(np.quantile(arm.early, BAR_QUANTILE)) if len(arm.early) >= RESULTS_BEFORE_A_BAR else None
        seconds = min(MOST_OF_TIME_LEFT * seconds_left, max(MOST_OF_BUDGET * self.setting.seconds, 2 * self.cost(arm)))
        return replace(request, race=replace(request.race or Race(), bar=bar, seconds=seconds))

    def _affordable(self, arm: Arm, seconds_left: float) -> bool:
        warm_up = arm.space.family.warm_up
        if arm.asked or len(self.arms) == 1:
            return self.cost(arm) <= seconds_left
        return self.cost(arm) + warm_up <= min(seconds_left / 2, MOST_OF_BUDGET * self.setting.seconds)
