"""A run keeps its time and uses it. The real loop is driven by the simulator."""

from dataclasses import replace
from itertools import takewhile
from random import Random

import numpy as np
import pytest

from objectives.model.member import Trained
from objectives.tasks.unit import Record
from search.running.final_fits import FinalFits
from search.schedule.budget import Budget
from search.schedule.costs import density_of
from search.schedule.dispatch import Dispatcher
from search.schedule.scheduler import Scheduler
from search.schedule.threads import Machine
from search.strategies import tpe
from search.strategies.allocation import Allocation
from search.strategies.standings import Standings
from spaces.candidate import Candidate
from spaces.loading import load_spaces
from tests.search.simulator import FalsePool, Run, World

CASES = 200


@pytest.fixture(autouse=True)
def random_proposals(monkeypatch):
    """Optuna's own work would take most of the test's time, and has no say in how time is spent."""
    monkeypatch.setattr(
        tpe.SpaceSampler, "propose", lambda self, seen: next(one for one in self.draws if one.id not in seen)
    )


def drawn_case(seed):
    """Cases of thousands of quick recipes are slow to simulate, and the easiest to time, so their fits are slowed."""
    random = Random(seed)
    world = World(
        rows=int(500 * 2000 ** random.random()),
        columns=random.choice([5, 30, 100]),
        classes=random.choice([1, 1, 7]),
        workers=random.choice([1, 2, 4]),
        slowdown=random.choice([0.2, 1, 5]),
        seed=seed,
    )
    world.splits = 1 if world.rows > 50_000 else 5
    seconds = 10 * 30 ** random.random()
    a_fit = world.slowdown * world.costs().guess("lightgbm")
    return world, seconds, seconds * world.workers / (a_fit * world.splits)


def test_hundreds_of_runs_take_their_time_and_no_more_and_save_their_models():
    cases = (drawn_case(seed) for seed in range(10 * CASES))
    feasible = [(world, seconds) for world, seconds, recipes in cases if 1 < recipes < 30][:CASES]
    assert len(feasible) == CASES
    for world, seconds in feasible:
        run = Run(world, "auto", seconds)
        assert 0.92 <= run.seconds / seconds <= 1.03 or abs(run.seconds - seconds) <= 2, (world, seconds)
        assert run.finished[0].candidate.id in run.models, (world, seconds)


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_a_slow_start_spends_the_reports_time_on_a_first_candidate(strategy):
    world = World(rows=400, start_up=4.0, spaces=load_spaces(["logistic"]))
    run = Run(world, strategy, 5)
    assert run.finished[0].candidate.id in run.models
    assert run.seconds <= 5 + 2


@pytest.mark.parametrize("splits", [1, 5])
def test_256_workers_are_kept_busy(splits):
    run = Run(
        World(
            rows=1_000_000 // splits,
            splits=splits,
            workers=256,
            slowdown=2 + 3 * splits,
            spaces=load_spaces(["lightgbm"]),
        ),
        "auto",
        300,
    )
    assert run.pool.busy_seconds / (256 * run.seconds) >= 0.85


def test_more_time_gives_a_large_table_more_rows_and_a_better_winner():
    runs = [Run(World(rows=1_000_000, splits=1), "auto", seconds) for seconds in (20, 60, 300)]
    firsts, winners = [run.pool.sent[0].requests[0].recipe.params for run in runs], [run.finished[0] for run in runs]
    assert firsts[0]["row_share"] < firsts[1]["row_share"] and "row_share" not in firsts[2]
    assert winners[0].score.value > winners[1].score.value > winners[2].score.value


def test_the_last_of_the_time_goes_to_a_leader_at_a_lower_rate():
    run = Run(World(rows=20_000, spaces=load_spaces(["lightgbm"])), "auto", 120)
    winner = run.finished[0].candidate
    twins = [one for one in run.finished if one.candidate.params["num_leaves"] == winner.params["num_leaves"]]
    assert winner.params["learning_rate"] < max(one.candidate.params["learning_rate"] for one in twins)


@pytest.mark.parametrize(("rate", "recipes", "is_due"), [(0.08, 1, False), (0.08, 3, True), (0.2, 1, True)])
def test_other_recipes_are_tried_before_a_sound_rate_is_lowered(rate, recipes, is_due):
    world, [space] = World(), load_spaces(["lightgbm"])
    standings = Standings(world.metric, world.targets(), with_blend=True)
    allocation = Allocation([space], world.costs(), Budget(60, 0.0, lambda: 45.0), standings)
    leader = Candidate("lightgbm", {"learning_rate": rate, "n_estimators": 100})
    for _ in range(recipes):
        allocation.begin(space, leader)
    standings.members = [(1.0, Record(leader, leader.id, "finished", seconds=1))]
    assert bool(allocation.stronger_leader(workers=1)) == is_due


@pytest.mark.parametrize("splits", [1, 5])
def test_a_resumed_run_learns_from_every_stored_recipe_and_fits_nothing_twice(splits):
    world = World(rows=500_000 // splits**2, splits=splits)
    first = Run(world, "auto", 20)
    resumed = Run(world, "auto", 60, earlier=first)
    assert {record.recipe for record in first.records.values()} <= resumed.search.race.allocation.homes.keys()
    assert max((first.pool.fits.fitted + resumed.pool.fits.fitted).values()) == 1
    assert resumed.finished[0].score.value <= 1.05 * Run(world, "auto", 80).finished[0].score.value


def test_with_many_classes_a_short_run_tries_the_cheaper_families_before_a_longer_booster():
    run = Run(World(rows=10_000, classes=20, workers=1), "auto", 20)
    first_fits = [task.requests[0].recipe.family for task in run.pool.sent if getattr(task, "splits", ()) == (0,)]
    assert first_fits[0] == "lightgbm"
    assert set(takewhile("lightgbm".__ne__, first_fits[1:])) >= {"logistic", "mlp"}


def test_a_wide_table_is_guessed_cheap_for_trees_only_if_it_is_sparse():
    dense = np.random.default_rng(0).random((1400, 1500))
    assert density_of(dense) == density_of(dense.round(1)) == 1
    assert density_of(np.where(dense > 0.9, dense, np.nan)) == pytest.approx(0.2, abs=0.01)
    costs = World(rows=1400, columns=1500).costs()
    sparse = replace(costs, density=density_of((dense > 0.99).astype(float)))
    assert sparse.guess("xgboost") < costs.guess("xgboost") / 10
    assert sparse.guess("mlp") == costs.guess("mlp")


def test_models_of_a_single_split_are_refitted_only_while_there_is_time():
    now, world = [45.0], World(splits=1)
    records = [Record(Candidate("lightgbm", {"num_leaves": leaves}), "", "finished", seconds=8) for leaves in (4, 8)]
    held_out = {record.candidate.id: Trained(record.candidate, {}) for record in records}
    fits = FinalFits(world.costs(), Budget(60, 0.0, lambda: now[0]), 1, held_out)
    fits.add(records)
    now[0] += fits.next_task().seconds
    assert fits.next_task() is None
    assert fits.models == held_out


@pytest.mark.parametrize(("grace", "is_answered"), [(0.0, False), (5.0, True)])
def test_a_busy_worker_has_its_grace_before_it_is_killed(grace, is_answered):
    world, budget = World(workers=1, start_up=0.0), Budget(None, 0.0)
    pool, fits = FalsePool(world), FinalFits(world.costs(), budget, 1, {})
    fits.add([Record(Candidate("lightgbm", {"n_estimators": 100}), "", "finished", seconds=5)])
    dispatcher = Dispatcher(pool, Scheduler(fits, world.costs(), budget, Machine()))
    assert not dispatcher.run(lambda: 0.01 - pool.now, grace=lambda: grace)
    assert bool(fits.trained) == is_answered
