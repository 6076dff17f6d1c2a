"""Estimating, while a long grid runs, what a race would save."""

import shlex
from contextlib import suppress

from objectives.tasks.unit import FoldPredictions
from search.observer import Observer
from search.running.finish import FolderOutputs
from search.running.setup import Setup
from search.strategies.base import plan
from search.strategies.replay import share_saved
from search.text import duration

LONG_SECONDS = 120.0
LEAST_RECIPES, MOST_RECIPES = 3, 16
MOST_CELLS = 10_000_000
"""The workers wait while the estimate is made, so it reads only about this many predictions."""
WORTH_SAYING = 0.1


class RaceSaving:
    """It replays the race on the recipes that have finished. A grid is shuffled, so they stand for the rest."""

    def __init__(self, setup: Setup, outputs: FolderOutputs, observer: Observer) -> None:
        self.setup, self.outputs, self.observer = setup, outputs, observer
        self.share, self.is_final, self.has_said = 0.0, setup.options.strategy != "grid", False
        self.next_at = 1
        """The estimate is made again when this many candidates have finished."""

    def seconds(self, finished: int, seconds_left: float | None) -> float | None:
        if seconds_left is None or seconds_left < LONG_SECONDS:
            return None
        if not self.is_final and finished >= self.next_at:
            self.next_at, recipes = 2 * finished, self._finished_recipes()
            if len(recipes) >= LEAST_RECIPES:
                with suppress(Exception):  # A user's own metric can break on a block of rows, and this is only advice.
                    self.share = share_saved(self.setup.metric, self.setup.table.targets, recipes)
        if self.share < WORTH_SAYING:
            return None
        if not self.has_said:
            self.has_said, run = True, shlex.quote(str(self.outputs.run.path))
            self.observer.say(
                f"Dropping the clear losers would save about {duration(self.share * seconds_left)}. To do that, stop "
                f"with Ctrl-C and run: python -m search resume {run} --strategy race"
            )
        return self.share * seconds_left

    def _finished_recipes(self) -> list[FoldPredictions]:
        history, targets, recipes, cells = self.outputs.history(), self.setup.table.targets, [], 0
        for records in history.by_recipe():
            candidates = [record.candidate for record in records if record.score]
            if candidates and (family := self.setup.families.get(candidates[0].family)):
                recipes.append(history.fitted(plan(candidates, family)[0], targets))
                cells += len(candidates) * len(targets.y)
            if len(recipes) == MOST_RECIPES or (cells > MOST_CELLS and len(recipes) >= LEAST_RECIPES):
                self.is_final = True
                break
        return [fitted for fitted in recipes if fitted.stops]
