"""Who is blamed when workers die. Units run in this process, on a real learner."""

from collections import Counter

import numpy as np
import pytest

from objectives.tasks.unit import Unit
from search.backend.pool import DIED, Answered, Lost
from search.running.options import Options
from search.running.setup import set_up
from search.schedule.planner import plan
from search.schedule.work import SearchWork
from search.strategies import build_strategy
from search.strategies.base import SearchContext
from spaces import Space

SPACE = Space("logistic", {"C": [1, 2]})


@pytest.fixture(scope="module")
def setup():
    return set_up(Options(metric="log_loss"), [SPACE], warm_up=False)


def search(setup, strategy, losses, cause=DIED):
    """Returns the records and the workers lost, by C. `losses(c, splits)` is how many that unit loses."""
    records, lost, costs = [], Counter(), setup.costs()
    strategy = build_strategy(strategy, SearchContext([SPACE], setup.metric, costs))
    work = SearchWork(strategy, setup.evaluator, costs, records.extend)
    while unit := work.next_task():
        key = unit.requests[0].recipe.params["C"], unit.splits
        if lost[key] < losses(*key):
            lost[key] += 1
            work.lost(Lost(unit, cause))
        else:
            work.answered(Answered(unit, setup.evaluator(unit), "here", 0.01))
    by_c = Counter(c for c, _ in lost.elements())
    return {record.candidate.params["C"]: record for record in records}, by_c


@pytest.mark.parametrize("strategy", ["grid", "auto"])
def test_a_recipe_that_kills_every_worker_costs_three_and_fails_alone(setup, strategy):
    records, lost = search(setup, strategy, lambda c, splits: 99 if c == 2 else 0)
    assert (records[1].status, records[2].cause, lost) == ("finished", DIED, {2: 3})


def unlucky(c, splits):
    return {None: 1, (0,): 5}.get(splits, 0)


@pytest.mark.parametrize("strategy", ["grid", "auto"])
def test_where_workers_die_at_random_an_unlucky_recipe_still_finishes_as_a_plain_fit(setup, strategy):
    records, lost = search(setup, strategy, unlucky)
    assert lost == {1: 6, 2: 6}
    for record in records.values():
        ((alone,),) = setup.evaluator(Unit(tuple(plan([record.candidate], SPACE.family))))
        np.testing.assert_array_equal(record.predictions, alone.predictions)


def test_a_fit_that_hangs_gets_three_attempts_whatever_else_recovers(setup):
    records, lost = search(setup, "grid", unlucky, cause="It hung.")
    assert lost == {1: 3, 2: 3} and [record.cause for record in records.values()] == ["It hung."] * 2
