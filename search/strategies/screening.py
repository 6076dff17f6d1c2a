"""`auto` on a table so large that only a few recipes can be cross-validated: choose them on a sample of its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low
from typing import NamedTuple

from objectives.unit import Race, Record, Request
from search.strategies.arm import Arm
from search.strategies.auto import MOST_OF_BUDGET, MOST_OF_TIME_LEFT, Auto
from search.strategies.base import Setting, Strategy, at_every_stop
from search.strategies.tpe import Tpe
from spaces.candidate import Candidate

SCREENING_SHARE = 0.2
FITS_A_WORKER = 30
LEAST_ROWS = 5000
SCREEN_UNTIL_LEFT = 0.74
"""Of the time at the start. It allows for what the first finished candidate sets aside for its final fit."""
PROMOTION_SHARE = 0.45
SHORTLIST = 8
CUT_SHORT = 5
"""A fit with stops can be ended this many times sooner and still give a model."""


class Screened(NamedTuple):
    value: float
    seconds: float
    """What cross-validating it on every row should take."""
    arm: Arm
    recipe: Candidate


def auto(setting: Setting) -> Strategy:
    costs = setting.costs
    typical = median_low(sorted(costs.guess.values())[:4])
    rows = max(LEAST_ROWS, costs.rows * setting.seconds * SCREENING_SHARE / (FITS_A_WORKER * typical))
    is_large = typical * costs.splits > setting.seconds / 6 and rows < costs.rows / 3
    return Screening(setting, int(rows)) if is_large else Auto(setting)


class Screening(Tpe):
    def __init__(self, setting: Setting, rows: int) -> None:
        self.rows = rows
        self.screened: dict[str, Screened] = {}
        self.promoted: set[str] = set()
        self.slowdown: dict[str, float] = {}
        """By family: what a promoted recipe took, over what its screening foretold."""
        self.screen_until: float | None = None
        super().__init__(setting)

    def ask(self, seconds_left: float) -> list[Request]:
        self.screen_until = self.screen_until or SCREEN_UNTIL_LEFT * seconds_left
        if not self.promoted:
            # Something must finish whatever happens, so the cheapest family goes straight to every row.
            arm = min(self.arms, key=self.cost)
            if recipe := arm.propose(self.seen):
                self.seen.add(recipe.id)
                return [self._promote(arm, recipe, MOST_OF_BUDGET * seconds_left)]
        screening = seconds_left > self.screen_until or not self.screened
        if screening and (requests := super().ask(seconds_left)):
            return requests
        seconds = MOST_OF_TIME_LEFT * seconds_left
        for place, one in enumerate(sorted(self.screened.values(), key=lambda one: -one.value)[:SHORTLIST]):
            # Even cut short, the best of the sample is worth more than an idle worker.
            needed = self._full_seconds(one) / (CUT_SHORT if one.arm.space.family.stop and not place else 1)
            if one.recipe.id not in self.promoted and needed <= seconds:
                return [self._promote(one.arm, one.recipe, seconds)]
        return []

    def open_arms(self, seconds_left: float) -> list[Arm]:
        arms, costs = super().open_arms(seconds_left), self.setting.costs
        least = {
            name: costs.guess[name] * costs.splits / (CUT_SHORT if family.stop else 1) + 4 * family.warm_up
            for name, family in costs.families.items()
        }
        hopeful = [arm for arm in arms if least[arm.space.family.name] < PROMOTION_SHARE * self.setting.seconds]
        return hopeful or sorted(arms, key=self.cost)[:1]

    def cost(self, arm: Arm) -> float:
        return self.setting.costs.guess[arm.space.family.name] * self.rows / self.setting.costs.rows

    def request(self, arm: Arm, recipe: Candidate, seconds_left: float) -> Request:
        # A slower recipe could not be afforded on every row, where as much again goes on preparing each fold.
        return self._raced(
            arm, recipe, sample=self.rows, seconds=PROMOTION_SHARE * self.setting.seconds / self._scale / 2
        )

    def learn(self, arm: Arm, recipe: Candidate, records: Sequence[Record], seconds: float) -> None:
        first = records[0]
        if all(record.status == "dropped" for record in records) and first.early is not None:
            self.screened[recipe.id] = Screened(first.early, first.seconds * self._scale, arm, recipe)
            arm.learn(recipe, records, first.early, seconds)
            return
        self.promoted.add(recipe.id)
        if recipe.id in self.screened:
            self.slowdown[recipe.family] = seconds / max(self.screened[recipe.id].seconds, 1e-3)

    @property
    def _scale(self) -> float:
        return self.setting.costs.splits * self.setting.costs.rows / self.rows

    def _full_seconds(self, screened: Screened) -> float:
        return screened.seconds * self.slowdown.get(screened.recipe.family, 1.0)

    def _promote(self, arm: Arm, recipe: Candidate, seconds: float) -> Request:
        self.promoted.add(recipe.id)
        return self.begin(arm, self._raced(arm, recipe, seconds=seconds))

    def _raced(self, arm: Arm, recipe: Candidate, seconds: float = math.inf, sample: int | None = None) -> Request:
        request = at_every_stop(arm.space, recipe)
        return replace(request, race=replace(request.race or Race(), seconds=seconds, sample=sample))
