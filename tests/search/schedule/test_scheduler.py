"""Batching, threads and retries, on the simulator."""

from collections import Counter

import pytest

from objectives.tasks.unit import CrossValidation, FinalFit, FoldFit
from search.backend.pool import DIED
from spaces import Space
from tests.search.simulator import Run, World

ONE = Space("lightgbm", {"n_estimators": [50, 100]})
TWO = Space("logistic", {"C": [1, 2]})


def fits(run):
    return [task for task in run.pool.sent if isinstance(task, CrossValidation | FoldFit)]


def test_quick_recipes_travel_together_and_slow_ones_a_fold_at_a_time():
    space = Space("logistic", {"C": list(range(1, 101))})
    assert len(fits(Run(World(rows=500, spaces=[space]), "grid"))) < 50
    assert {len(task.splits) for task in fits(Run(World(rows=200_000, spaces=[ONE]), "grid"))} == {1}


def test_folds_too_large_to_keep_are_each_gone_through_once_for_several_recipes():
    world = World(rows=1_000_000, splits=3, workers=1, spaces=[Space("logistic", {"C": [0.1, 1, 10]})])
    assert [task.splits[0] for task in fits(Run(world, "grid")) for _ in task.requests] == [0, 0, 0, 1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("workers", "cpus", "threads"),
    [(2, 2, [1, 1, 1, 1, 2]), (16, 16, [3, 3, 3, 3, 4]), (2, 8, [4, 4, 4, 4, 8]), (2, 1, [1, 1, 1, 1, 1])],
)
def test_idle_cpus_go_to_the_last_fits(workers, cpus, threads):
    run = Run(World(rows=1_000_000, workers=workers, cpus=cpus, spaces=[ONE]), "grid")
    assert [task.threads for task in fits(run)] == threads


def search_with_losses(strategy, losses, cause=DIED):
    """Returns the records and the workers lost, by C. `losses(c, splits)` is how many that task loses."""
    lost = Counter()

    def kills(task):
        if not isinstance(task, CrossValidation | FoldFit):
            return None
        key = task.requests[0].recipe.params["C"], task.splits
        lost[key] += (dies := lost[key] < losses(*key))
        return cause if dies else None

    run = Run(World(rows=500, workers=1, spaces=[TWO], kills=kills), strategy)
    return {one.candidate.params["C"]: one for one in run.records.values()}, Counter(c for c, _ in lost.elements())


@pytest.mark.parametrize("strategy", ["grid", "auto", "race"])
def test_a_recipe_that_kills_every_worker_costs_three_and_fails_alone(strategy):
    records, lost = search_with_losses(strategy, lambda c, splits: 99 if c == 2 else 0)
    assert (records[1].status, records[2].cause, lost) == ("finished", DIED, {2: 3})


def unlucky(c, splits):
    return {(0, 1, 2, 3, 4): 1, (4,): 5}.get(splits, 0)


def test_where_workers_die_at_random_an_unlucky_recipe_still_finishes():
    records, lost = search_with_losses("grid", unlucky)
    assert lost == {1: 6, 2: 6} and [record.status for record in records.values()] == ["finished"] * 2


def test_a_fit_that_hangs_gets_three_attempts_whatever_else_recovers():
    records, _ = search_with_losses("grid", unlucky, cause="It hung.")
    assert [record.cause for record in records.values()] == ["It hung."] * 2


def test_a_final_fit_that_loses_its_worker_is_tried_again():
    causes = iter([DIED])
    run = Run(World(spaces=[ONE], kills=lambda task: isinstance(task, FinalFit) and next(causes, None)), "grid")
    assert run.finished[0].candidate.id in run.models
