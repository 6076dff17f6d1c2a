"""From candidates to requests and units. No data, clock, disk or Ray."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from objectives.tasks.folds import CACHE_BYTES, bytes_needed
from objectives.tasks.unit import Request, Unit
from spaces.candidate import Candidate
from spaces.family import Family

UNIT_SECONDS = 0.25
"""Enough work to make a unit's journey cheap, and little enough to lose."""
UNIT_SECONDS_A_WORKER = 0.02
"""Units grow with a large pool, so that one driver can still feed it."""
SPLIT_ABOVE_SECONDS = 2.0
BATCH_SECONDS, BATCH_CANDIDATES = 240.0, 32
"""The most that goes through a large table's folds together: it is all unfinished, and in memory, until the last."""
THREADS_ABOVE_SECONDS = 2.0
MOST_THREADS = 8


class Machine(NamedTuple):
    """What a search may use. Memory can leave it fewer workers than CPUs."""

    workers: int = 1
    cpus: int = 1
    """1 on a cluster, where no worker can borrow another's."""

    def threads(self, family: Family, seconds: float = math.inf) -> int:
        """For a fit of that length, when nothing else runs."""
        return min(self.cpus, MOST_THREADS) if family.threaded and seconds > THREADS_ABOVE_SECONDS else 1

    def speed_up(self, family: Family) -> float:
        """From those threads, which never give their full number."""
        return self.threads(family) ** 0.7


def plan(candidates: Iterable[Candidate], family: Family) -> list[Request]:
    """One request for each recipe, whatever order its candidates came in."""
    recipes: dict[str, Candidate] = {}
    by_stop: dict[str, dict[int, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        recipe = candidate.without(family.stop)
        recipes[recipe.id] = recipe
        by_stop[recipe.id][family.stop_of(candidate.params)] = candidate
    return [Request(recipe, by_stop[key]) for key, recipe in recipes.items()]


class Costs:
    """Seconds that one fit of a family takes: its declared guess until some have been measured."""

    def __init__(self, families: Mapping[str, Family], rows: int, columns: int, splits: int, outputs: int = 1) -> None:
        self.families, self.rows, self.columns, self.splits, self.outputs = families, rows, columns, splits, outputs
        self.guess = {name: self.on_rows(family, rows) for name, family in families.items()}
        self.tried: set[str] = set()
        self.mean: dict[str, float] = {}
        self.longest: dict[str, float] = {}
        self.count: dict[str, int] = defaultdict(int)

    def on_rows(self, family: Family, rows: float) -> float:
        """The guess, for some other number of rows."""
        return family.cost(int(rows), self.columns) * (self.outputs if family.per_class else 1)

    @property
    def folds_are_kept(self) -> bool:
        """Whether a worker has room for every prepared fold at once."""
        return self.splits * bytes_needed(self.rows, self.columns) <= CACHE_BYTES

    def of_recipe(self, family: str) -> float:
        """On every split."""
        return self.mean.get(family, self.guess[family]) * self.splits

    def of_unit(self, unit: Unit) -> float:
        return sum(self.of_recipe(request.recipe.family) for request in unit.requests) * self._share(unit)

    def worst_of_unit(self, unit: Unit) -> float:
        """What it takes if each of its fits is as slow as the slowest so far. Guesses get a wide margin."""
        names = [request.recipe.family for request in unit.requests]
        fits = sum(self.longest.get(name, 20 * self.guess[name]) for name in names) * self.splits * self._share(unit)
        return fits + sum(self.families[name].warm_up for name in set(names))

    def observe(self, unit: Unit, seconds: float) -> None:
        self.tried.update(request.recipe.family for request in unit.requests)
        if any(request.race and request.race.sample for request in unit.requests):
            return
        a_fit = seconds / (len(unit.requests) * self.splits * self._share(unit))
        for name in {request.recipe.family for request in unit.requests}:
            self.count[name] += 1
            mean = self.mean.get(name, a_fit)
            self.mean[name] = mean + (a_fit - mean) / min(self.count[name], 10)
            self.longest[name] = max(self.longest.get(name, 0.0), a_fit)

    def _share(self, unit: Unit) -> float:
        return 1.0 if unit.splits is None else len(unit.splits) / self.splits


def is_enough(requests: Sequence[Request], costs: Costs, unit_seconds: float, seconds_left: float) -> bool:
    """Small requests travel together. Raced ones do not: each should know what the last one found."""
    if requests[-1].race:
        return True
    seconds = costs.of_unit(Unit(tuple(requests)))
    if costs.folds_are_kept:
        return 2 * seconds >= unit_seconds or not costs.mean
    candidates = sum(len(request.candidates) for request in requests)
    return 2 * candidates > BATCH_CANDIDATES or 2 * seconds >= min(BATCH_SECONDS, seconds_left / 4)


def units(requests: Sequence[Request], costs: Costs) -> list[Unit]:
    """Slow work goes out a fold at a time, so that the workers finish one candidate before starting more.

    Where they cannot keep every fold, they finish one fold first, and so prepare it once.
    """
    whole = Unit(tuple(requests))
    races = [request.race for request in requests if request.race]
    if any(race.apart for race in races):  # the last block of an ordered table is the slowest, and sets the pace
        return pieces(whole, costs.splits)[::-1]
    if races or costs.of_unit(whole) < SPLIT_ABOVE_SECONDS:
        return [whole]
    # Where one fold is that slow too, trees reach their depth limits and recipes have little to share.
    apart = costs.of_unit(whole) / costs.splits > SPLIT_ABOVE_SECONDS
    groups = [(request,) for request in requests] if apart else [whole.requests]
    by_group = [Unit(group, (split,)) for group in groups for split in range(costs.splits)]
    return by_group if costs.folds_are_kept else sorted(by_group, key=lambda unit: unit.splits or ())


def pieces(unit: Unit, splits: int) -> list[Unit]:
    """A unit for each of its fits. A recipe that is only screened has just one."""
    found = []
    for request in unit.requests:
        if request.race and request.race.sample:
            found.append(Unit((request,)))
        else:
            found += [Unit((request,), (split,)) for split in unit.splits or range(splits)]
    return found
