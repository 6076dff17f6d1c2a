"""One contract for every strategy, and what is particular to each. Units run in this process, on real learners."""

import math
from dataclasses import replace

import numpy as np
import pytest

from objectives.tasks.unit import Race, Unit
from search.backend.pool import Answered
from search.running.options import Options
from search.running.setup import set_up
from search.schedule.planner import Costs, plan
from search.schedule.work import SearchWork
from search.strategies import BUILDERS, build_strategy
from search.strategies.base import SearchContext, at_every_stop
from search.strategies.screening import Screening
from spaces import Range, Space
from spaces.loading import load_spaces

SMALL = Space("lightgbm", {"n_estimators": [3, 9], "num_leaves": [2, 4, 8], "learning_rate": [0.01, 0.3]})
WIDE = Space(
    "lightgbm", {"n_estimators": Range(5, 200), "num_leaves": Range(2, 8), "learning_rate": Range(0.001, 0.5, True)}
)


@pytest.fixture(scope="module")
def setup(churn):
    return set_up(Options(data=str(churn / "train.csv"), target="status", metric="log_loss"), [SMALL], warm_up=False)


def search(setup, strategy, space, left=lambda records: math.inf, **context):
    records, costs = [], setup.costs()
    context = SearchContext([space], setup.metric, costs, **context)
    strategy = build_strategy(strategy, context) if isinstance(strategy, str) else strategy(context)
    work = SearchWork(strategy, setup.evaluator, costs, records.extend, lambda: left(records))
    while units := list(filter(None, [work.next_task(), work.next_task()])):  # two workers, answering out of turn
        for unit in reversed(units):
            work.answered(Answered(unit, setup.evaluator(unit), "here", 0.05))
    return records


@pytest.mark.parametrize("name", BUILDERS)
def test_no_candidate_is_fitted_twice_even_after_a_resume_and_a_used_up_space_ends(setup, name):
    first = search(setup, name, SMALL, limit=3)
    records = first + search(setup, name, SMALL, history=first)
    assert len(first) < len(records) == len({record.candidate.id for record in records})
    assert name == "coordinate" or len({record.recipe for record in records}) == 6
    best = min((record for record in records if record.score), key=lambda record: record.score.value)
    assert best.candidate.params == {"n_estimators": 9, "num_leaves": 8, "learning_rate": 0.3}


def test_random_goes_on_with_the_same_sequence(setup):
    first = search(setup, "random", WIDE, limit=3)
    resumed, unbroken = (
        first + search(setup, "random", WIDE, limit=6, history=first),
        search(setup, "random", WIDE, limit=6),
    )
    assert {record.candidate.id for record in resumed} == {record.candidate.id for record in unbroken}


def test_tpe_moves_towards_what_works(setup):
    space = Space("lightgbm", {"n_estimators": 5, "learning_rate": Range(1e-6, 0.3, True)})
    rates = [record.candidate.params["learning_rate"] for record in search(setup, "tpe", space, limit=30)]
    assert np.median(rates[15:]) > 0.01  # random draws would centre on 0.0005


def test_auto_drops_losers_and_its_survivors_score_as_plain_fits_do(setup):
    records = search(setup, "auto", WIDE, limit=14)
    dropped = [record for record in records if record.status == "dropped"]
    assert dropped and all(record.score is None and np.isnan(record.predictions).mean() == 0.6 for record in dropped)
    raced = [record for record in records if record.score][-1]
    ((alone,),) = setup.evaluator(Unit(tuple(plan([raced.candidate], WIDE.family))))
    np.testing.assert_array_equal(raced.predictions, alone.predictions)


def test_a_fit_ends_when_its_stops_no_longer_improve_or_its_time_is_spent(setup):
    def stops(rate, **race):
        request = at_every_stop(WIDE, WIDE.candidate({"num_leaves": 8, "learning_rate": rate}))
        (records,) = setup.evaluator(Unit((replace(request, race=Race(ends_early=True, **race)),)))
        return [record.candidate.params["n_estimators"] for record in records]

    assert stops(0.5)[-1] < 50 and stops(0.01)[-1] == 200
    assert stops(0.01, seconds_a_fit=0) == [5]


def test_screening_cross_validates_the_best_of_the_sample_first(setup):
    def left(records):
        return 1000 if len({record.recipe for record in records}) < 8 else 300

    records = search(setup, lambda context: Screening(context, rows=300), WIDE, left, seconds=1000)
    screened = [record for record in records if record.status == "dropped"]
    promoted = list(dict.fromkeys(record.recipe for record in records if record.score))
    assert max(screened, key=lambda record: record.early).recipe == promoted[0]


def test_on_a_million_rows_a_minute_is_spent_on_the_families_that_could_end_in_time(setup):
    spaces = load_spaces([])
    costs = Costs({space.family.name: space.family for space in spaces}, 1_000_000, 30, 5)
    strategy = build_strategy("auto", SearchContext(spaces, setup.metric, costs, seconds=60))
    hopeful = {arm.space.name for arm in strategy.open_arms(55)}
    assert hopeful == {"logistic", "lightgbm"}
    assert [strategy.ask(55)[0].recipe.family for _ in range(3)] == ["lightgbm", "lightgbm", "logistic"]


def test_folds_fitted_apart_join_into_the_same_records(setup, monkeypatch):
    whole = search(setup, "grid", SMALL)
    monkeypatch.setattr("search.schedule.planner.SPLIT_ABOVE_SECONDS", 0)
    scores = [
        {record.candidate.id: record.score for record in records} for records in (whole, search(setup, "grid", SMALL))
    ]
    assert scores[0] == scores[1] and len(scores[0]) == 12
