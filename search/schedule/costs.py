"""What fits cost: each family's declared guess at first, and then what has been measured."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from objectives.prepare.training import evenly
from objectives.tasks.folds import CACHE_BYTES, bytes_needed
from objectives.tasks.unit import CrossValidation, EarlyStoppingFit, FinalFit, FoldFit, Record, Scoring, Task
from spaces.family import Family

SECONDS_A_CELL = 1e-7
"""Roughly what one number costs to prepare and bin in a table, or to score and resample in a prediction."""
REMEMBERED_TASKS = 10
"""A mean over about this many tasks is steady, and still follows a search as it moves to costlier recipes."""
UNMEASURED_MARGIN = 20
"""A guess can be this many times too low, so no fit is taken for hung on the strength of one."""
DENSITY_ROWS = 500
LEAST_DENSITY = 0.05
"""Even a column that hardly ever changes must be looked at."""


def density_of(x: np.ndarray) -> float:
    """A column counts in full unless one value fills over half of its rows, and then for less the more it fills."""
    sample = np.nan_to_num(x[evenly(len(x), DENSITY_ROWS)])
    others = (sample != np.sort(sample, axis=0)[len(sample) // 2]).mean(axis=0)
    return float(np.clip(2 * others, LEAST_DENSITY, 1).mean())


@dataclass
class Costs:
    families: Mapping[str, Family]
    rows: int
    columns: int
    splits: int
    outputs: int = 1
    """The number of classes where there are more than two."""
    final_fit_share: float = 1.25
    """A final fit's training rows, over the mean of a fold's."""
    density: float = 1.0
    """The share of the columns that count for a family that is quick on sparse ones. See `density_of`."""
    mean: dict[str, float] = field(default_factory=dict)
    """By family, as are the following: the seconds of one fit as it ran, whatever its stops and rows."""
    longest: dict[str, float] = field(default_factory=dict)
    slowdown: dict[str, float] = field(default_factory=dict)
    """The measured cost of a fit, over the guess for the same stops and rows."""
    preparing: dict[str, float] = field(default_factory=dict)
    """The longest that a worker has needed before it could begin a fit, apart from its family's warm-up."""
    observed: Counter[str] = field(default_factory=Counter)

    def guess(self, name: str, row_share: float = 1) -> float:
        """For one fit to the family's default stop."""
        family = self.families[name]
        columns = math.ceil(self.columns * (self.density if family.quick_if_sparse else 1))
        return family.cost(int(row_share * self.rows), columns) * (self.outputs if family.per_class else 1)

    def of_default_fit(self, name: str, row_share: float = 1) -> float:
        return self.guess(name, row_share) * self.slowdown.get(name, 1)

    @property
    def fits_a_recipe(self) -> float:
        """With its final fit, which the model of a single split does without."""
        return 1 if self.splits == 1 else self.splits + self.final_fit_share

    @property
    def folds_are_kept(self) -> bool:
        """Whether a worker has room for every prepared fold at once."""
        return self.splits * bytes_needed(self.rows, self.columns) <= CACHE_BYTES

    def of_task(self, task: Task) -> float:
        if isinstance(task, FinalFit):
            return task.seconds
        if isinstance(task, Scoring):
            return SECONDS_A_CELL * self.rows * self.outputs * sum(len(one.candidates) for one in task.requests)
        seconds = len(task.splits) * sum(self.mean.get(name) or self.guess(name) for name in _families(task))
        return min(seconds, task.seconds) if isinstance(task, EarlyStoppingFit) else seconds

    def worst_of_task(self, task: Task) -> float:
        """What it takes if each of its fits is as slow as the slowest so far."""
        if isinstance(task, FinalFit | Scoring):
            return self.of_task(task) + max(self.longest.values(), default=0.0)
        names = _families(task)
        fits = sum(self.longest.get(name) or UNMEASURED_MARGIN * self.guess(name) for name in names)
        return fits * len(task.splits) + sum(self.families[name].warm_up for name in set(names))

    def of_preparing(self, name: str) -> float:
        return self.preparing.get(name, SECONDS_A_CELL * self.rows * self.columns)

    def of_warming_up(self, records: Iterable[Record]) -> float:
        """What a new worker pays once, before it can fit all of these."""
        return sum(self.families[name].warm_up for name in {record.candidate.family for record in records})

    def of_final_fit(self, record: Record) -> float:
        return record.seconds / self.splits * self.final_fit_share + self.of_preparing(record.candidate.family)

    def observe_task(self, task: CrossValidation | FoldFit, seconds: float) -> None:
        a_fit = seconds / (len(task.requests) * len(task.splits))
        for name in set(_families(task)):
            self.observed[name] += 1
            mean = self.mean.get(name, a_fit)
            self.mean[name] = mean + (a_fit - mean) / min(self.observed[name], REMEMBERED_TASKS)
            self.longest[name] = max(self.longest.get(name, 0.0), a_fit)

    def observe_preparing(self, name: str, seconds: float) -> None:
        self.preparing[name] = max(self.preparing.get(name, 0.0), seconds - self.families[name].warm_up)

    def observe_record(self, record: Record) -> None:
        name, params = record.candidate.family, record.candidate.params
        if name in self.families and record.seconds:
            length = self.families[name].stop_of(params) / self.families[name].default_stop
            guess = length * self.guess(name, params.get("row_share", 1)) * (len(record.splits) or self.splits)
            # Recipes of one family differ many times over, so the latest has only half of the say.
            self.slowdown[name] = (self.slowdown.get(name, record.seconds / guess) * record.seconds / guess) ** 0.5


def _families(task: CrossValidation | FoldFit) -> list[str]:
    return [request.recipe.family for request in task.requests]
