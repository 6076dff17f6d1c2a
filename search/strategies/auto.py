"""`auto`: `tpe` that also drops clear losers after the first folds and leaves out what time does not allow."""

import numpy as np

from objectives.tasks.unit import Request
from search.strategies.arm import Arm
from search.strategies.base import raced
from search.strategies.tpe import MOST_OF_BUDGET, Tpe
from spaces.candidate import Candidate

BAR_QUANTILE = 0.6
RESULTS_BEFORE_A_BAR = 3
FIELD_A_FAMILY = 5
FAR_BEHIND = 4
"""In distances from the best of the field to its middle."""
CHEAP_SECONDS = 1.0


class Auto(Tpe):
    def open_arms(self, seconds_left: float) -> list[Arm]:
        arms = super().open_arms(seconds_left)
        affordable = [arm for arm in arms if self._affordable(arm, seconds_left)]
        # The costs are guesses at first, so something is always tried.
        return affordable if affordable or self.seen else sorted(arms, key=self.cost)[:1]

    def request(self, arm: Arm, recipe: Candidate, seconds_left: float) -> Request:
        return raced(super().request(arm, recipe, seconds_left), bar=self._bar(arm))

    def _bar(self, arm: Arm) -> float | None:
        """Each family races against itself, since a blend gains more from a weaker family than from a leader's twin.

        Only a costly recipe that is far behind the whole field is dropped for that.
        """
        bars = [np.quantile(arm.early, BAR_QUANTILE)] if len(arm.early) >= RESULTS_BEFORE_A_BAR else []
        field = [value for other in self.arms for value in other.early[:FIELD_A_FAMILY]]
        if len(field) > RESULTS_BEFORE_A_BAR and self.cost(arm) > CHEAP_SECONDS:
            bars.append(max(field) - FAR_BEHIND * (max(field) - np.median(field)))
        return float(max(bars)) if bars else None

    def _affordable(self, arm: Arm, seconds_left: float) -> bool:
        warm_up = arm.space.family.warm_up
        if arm.asked or len(self.arms) == 1:
            return self.cost(arm) <= seconds_left
        return self.cost(arm) + warm_up <= min(seconds_left / 2, MOST_OF_BUDGET * self.context.seconds)
