"""What changes on a large table: folds side by side, threads for few slow fits, and fewer workers than CPUs."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from objectives.tasks.unit import Unit
from search.backend.local import cpus
from search.backend.pool import Answered
from search.running.options import Options
from search.running.setup import set_up
from search.schedule.dispatch import PREFETCH_BELOW
from search.schedule.planner import Costs, Machine, plan
from search.schedule.work import SearchWork
from search.strategies import build_strategy
from search.strategies.base import SearchContext
from search.strategies.screening import Screening
from spaces import Range, Space
from spaces.loading import load_spaces

ONE = Space("lightgbm", {"n_estimators": [3, 9]})


def small(churn, space=ONE, **options):
    options = Options(data=str(churn / "train.csv"), target="status", metric="log_loss", **options)
    return set_up(options, [space], warm_up=False)


def as_if_large(setup, machine):
    """Its fits are planned as those of a million rows."""
    costs, records = Costs(setup.families, 1_000_000, 30, setup.table.targets.splits), []
    costs.observe = lambda unit, seconds: None
    strategy = build_strategy("grid", SearchContext(setup.spaces, setup.metric, costs))
    return SearchWork(strategy, setup.evaluator, costs, records.extend, machine=machine), records


@pytest.mark.parametrize(
    ("machine", "rounds"),
    [
        (Machine(2, 2), [[1, 1], [1, 1], [2]]),
        (Machine(16, 16), [[3, 3, 3, 3, 4]]),
        (Machine(2, 8), [[4, 4], [4, 4], [8]]),
        (Machine(2, 1), [[1, 1], [1, 1], [1]]),
    ],
)
def test_idle_cpus_go_to_the_last_fits_and_change_no_prediction(churn, machine, rounds):
    work, records = as_if_large(setup := small(churn), machine)
    seen = []
    while units := list(filter(None, [work.next_task() for _ in range(machine.workers)])):
        seen.append([unit.threads for unit in units])
        for unit in units:
            work.answered(Answered(unit, setup.evaluator(unit), "here", 1.0))
    assert seen == rounds
    (alone,) = setup.evaluator(Unit(tuple(plan([record.candidate for record in records], ONE.family))))
    np.testing.assert_array_equal([one.predictions for one in records], [one.predictions for one in alone])


@pytest.mark.parametrize(("other_began", "waits"), [(0.1, True), (5, False), (-5, False)])
def test_a_last_fold_waits_for_the_cpu_of_one_that_is_about_to_end(churn, other_began, waits):
    work, _ = as_if_large(setup := small(churn, folds=3), Machine(2, 2))
    first, other = work.next_task(), work.next_task()
    work.answered(Answered(first, setup.evaluator(first), "here", 10.0))
    work.running[other] = time.monotonic() - 10 + other_began
    last = work.next_task()
    work.answered(Answered(other, setup.evaluator(other), "here", 10.0))
    assert (last or work.next_task()).threads == (2 if waits else 1)


def test_a_promoted_recipe_is_fitted_fold_by_fold_and_scores_as_a_plain_fit(churn):
    space = Space("lightgbm", {"n_estimators": Range(5, 500), "learning_rate": 0.5})
    setup, records, units = small(churn, space), [], []
    strategy = Screening(SearchContext([space], setup.metric, costs := setup.costs(), seconds=1000), rows=300)
    work = SearchWork(strategy, setup.evaluator, costs, records.extend, lambda: 1000)
    while unit := work.next_task():
        units.append(unit)
        work.answered(Answered(unit, setup.evaluator(unit), "here", 0.05))
    assert [unit.splits for unit in units] == [None, (4,), (3,), (2,), (1,), (0,)]
    assert all(work.expected_seconds(unit) > PREFETCH_BELOW for unit in units[1:])  # none waits behind another
    last = records[-1]
    assert 5 < last.candidate.params["n_estimators"] == units[-1].last_stop < 100
    ((alone,),) = setup.evaluator(Unit(tuple(plan([last.candidate], space.family))))
    np.testing.assert_array_equal(last.predictions, alone.predictions)


def test_the_longer_the_time_the_more_of_a_million_rows_a_booster_trains_on(churn):
    def share(seconds):
        costs = Costs({space.family.name: space.family for space in spaces}, 1_000_000, 30, 5)
        strategy = build_strategy("auto", SearchContext(spaces, metric, costs, seconds=seconds, machine=Machine(2, 2)))
        (request,) = strategy.ask(seconds)
        return request.recipe.params.get("row_share", 1)

    spaces, metric = load_spaces(["lightgbm"]), small(churn).metric
    assert share(30) < share(60) < share(300) == 1


@pytest.mark.parametrize(
    ("free", "limit", "workers"), [(8, None, 3), (8, "max", 3), (64, "5000000000", 1), (1, None, 1)]
)
def test_memory_limits_the_workers(monkeypatch, tmp_path, free, limit, workers):
    monkeypatch.setattr(cpus.psutil, "virtual_memory", lambda: SimpleNamespace(available=free * 10**9))
    monkeypatch.setattr(cpus, "CONTAINER_LIMIT", tmp_path / "memory.max")
    if limit:
        cpus.CONTAINER_LIMIT.write_text(limit)
    assert cpus.workers_in_memory(table_bytes=600_000_000, prediction_bytes=8_000_000) == workers


def test_folds_too_large_to_keep_are_each_gone_through_once_for_several_recipes(churn):
    work, _ = as_if_large(small(churn, Space("logistic", {"C": [0.1, 1, 10]}), folds=3), Machine())
    assert [unit.splits[0] for unit in iter(work.next_task, None)] == [0, 0, 0, 1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(("rows", "columns", "classes"), [(2000, 2000, 1), (10_000, 30, 20), (300_000, 100, 7)])
def test_a_booster_is_tried_however_short_the_time_with_a_rate_that_few_trees_can_use(churn, rows, columns, classes):
    spaces = load_spaces([])
    costs = Costs({space.family.name: space.family for space in spaces}, rows, columns, 5, classes)
    strategy = build_strategy(
        "auto", SearchContext(spaces, small(churn).metric, costs, seconds=20, machine=Machine(2, 2))
    )
    (arm,) = [arm for arm in strategy.open_arms(18) if arm.space.name == "lightgbm"]
    assert len(arm.starts) == len(arm.space.family.starts) and all(
        recipe.params["learning_rate"] > 0.1 for recipe in arm.starts
    )


@pytest.mark.parametrize("name", ["auto", "tpe", "coordinate"])
def test_no_ladder_is_allowed_longer_than_the_time_left(churn, name):
    setup = small(churn, *load_spaces(["lightgbm"]))
    (request,) = build_strategy(name, SearchContext(setup.spaces, setup.metric, setup.costs(), seconds=60)).ask(10)
    assert 5 * request.race.seconds_a_fit < 10
