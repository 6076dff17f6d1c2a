"""Lending idle CPUs, as threads, to a slow fit on this machine."""

from typing import NamedTuple

from objectives.tasks.unit import FinalFit, Scoring, Task
from search.schedule.batching import SLOW_SECONDS
from search.schedule.costs import Costs

MOST_THREADS = 8
"""More add little to a booster or a forest."""
SOON = 0.25
"""A fit that is within this share of its expected length from the end is about to give up its CPU."""


class Machine(NamedTuple):
    """What a search may use. Memory can leave it fewer workers than CPUs."""

    workers: int = 1
    cpus: int = 1
    """1 on a cluster, where no worker can borrow another's."""


def threads_of(task: Task) -> int:
    return 1 if isinstance(task, Scoring) else task.threads


def most_threads(task: Task, costs: Costs, machine: Machine) -> int:
    if isinstance(task, Scoring) or costs.of_task(task) <= SLOW_SECONDS:
        return 1
    recipes = [task.candidate] if isinstance(task, FinalFit) else [request.recipe for request in task.requests]
    is_threaded = all(costs.families[recipe.family].threaded for recipe in recipes)
    return min(machine.cpus, MOST_THREADS) if is_threaded else 1


def is_about_to_end(task: Task, seconds_so_far: float, costs: Costs) -> bool:
    expected = costs.of_task(task) / threads_of(task)
    return abs(expected - seconds_so_far) < SOON * expected
