"""One contract for every strategy, and what is particular to each. Real learners run in this process."""

import numpy as np
import pandas as pd
import pytest

from objectives.tasks.unit import CrossValidation, EarlyStoppingFit, Scoring
from search.running.options import Options
from search.running.setup import set_up
from search.strategies import STRATEGIES, build_strategy
from search.strategies.base import at_every_stop, plan
from spaces import Range, Space
from spaces.loading import load_spaces
from tests.search.simulator import RealWorld, Run

SMALL = Space("lightgbm", {"n_estimators": [3, 9], "num_leaves": [2, 4, 8], "learning_rate": [0.01, 0.3]})
WIDE = Space(
    "lightgbm", {"n_estimators": Range(5, 200), "num_leaves": Range(2, 8), "learning_rate": Range(0.001, 0.5, True)}
)


@pytest.fixture(scope="module")
def world(churn):
    def world(*spaces, **fields):
        options = Options(data=str(churn / "train.csv"), target="status", metric="log_loss")
        return RealWorld.of(set_up(options, spaces, warm_up=False), **fields)

    return world


def scores(run):
    return {record.candidate.id: record.score for record in run.finished}


@pytest.mark.parametrize("name", STRATEGIES)
def test_no_candidate_is_fitted_twice_even_after_a_resume_and_a_used_up_space_ends(world, name):
    first = Run(world(SMALL), name, limit=3)
    resumed = Run(world(SMALL), name, earlier=first)
    assert len(first.records) < len(resumed.records) and resumed.is_complete
    assert max((first.pool.fits.fitted + resumed.pool.fits.fitted).values()) == 1
    assert name == "coordinate" or len({record.recipe for record in resumed.records.values()}) == 6
    assert resumed.finished[0].candidate.params == {"n_estimators": 9, "num_leaves": 8, "learning_rate": 0.3}


def test_random_goes_on_with_the_same_sequence(world):
    resumed = Run(world(WIDE), "random", limit=6, earlier=Run(world(WIDE), "random", limit=3))
    assert resumed.records.keys() == Run(world(WIDE), "random", limit=6).records.keys()


def test_tpe_moves_towards_what_works(world):
    space = Space("lightgbm", {"n_estimators": 5, "learning_rate": Range(1e-6, 0.3, True)})
    rates = [record.candidate.params["learning_rate"] for record in Run(world(space), "tpe", limit=30).records.values()]
    assert np.median(rates[15:]) > 0.01  # Random draws would centre on 0.0005.


@pytest.mark.parametrize("name", ["auto", "tpe"])
def test_on_one_worker_with_no_time_limit_a_search_repeats_whatever_the_speed_of_its_fits(world, name):
    spaces = [WIDE, *load_spaces(["logistic"])]
    quick, slow = (Run(world(*spaces, workers=1, slowdown=slowdown), name, limit=12) for slowdown in (0.1, 50))
    assert list(quick.records) == list(slow.records) and scores(quick) == scores(slow)


def test_auto_drops_losers_and_its_survivors_score_as_plain_fits_do(world):
    run = Run(real := world(WIDE), "auto", limit=14)
    dropped = [record for record in run.records.values() if record.status == "dropped"]
    assert dropped and all(np.isfinite(one.predictions).mean() == len(one.splits) / 5 < 1 for one in dropped)
    raced = run.finished[0]
    ((alone,),) = real.setup.evaluator(CrossValidation(tuple(plan([raced.candidate], WIDE.family)), tuple(range(5))))
    np.testing.assert_array_equal(raced.predictions, alone.predictions)


def test_a_race_finds_the_grids_winner_with_its_scores_and_the_grid_then_fits_only_the_rest(world):
    grid, race = Run(world(SMALL), "grid"), Run(world(SMALL), "race")
    assert race.finished[0].candidate == grid.finished[0].candidate
    assert scores(race).items() <= scores(grid).items() and race.pool.fits.fitted.total() < 0.6 * 5 * 12
    completed = Run(world(SMALL), "grid", earlier=race)
    assert scores(completed) == scores(grid)
    assert race.pool.fits.fitted + completed.pool.fits.fitted == grid.pool.fits.fitted


def test_folds_fitted_apart_are_scored_by_workers_into_the_same_records(world, monkeypatch):
    whole = Run(world(SMALL), "grid")
    monkeypatch.setattr("search.schedule.batching.SLOW_SECONDS", 0)
    apart = Run(world(SMALL), "grid")
    assert scores(whole) == scores(apart) and any(isinstance(task, Scoring) for task in apart.pool.sent)


def stops_reached(setup, seconds=np.inf, **params):
    requests = at_every_stop(setup.spaces[0], setup.spaces[0].candidate(params)).requests
    return setup.evaluator(EarlyStoppingFit(tuple(requests), (0,), seconds=seconds))[0].stops


def test_a_fit_ends_when_its_stops_no_longer_improve_or_its_time_is_spent(world):
    setup = world(WIDE).setup
    assert stops_reached(setup, num_leaves=8, learning_rate=0.5)[-1] < 50
    assert stops_reached(setup, num_leaves=8, learning_rate=0.01)[-1] == 200
    assert stops_reached(setup, 0, num_leaves=8, learning_rate=0.01) == [5]


def test_class_weights_that_worsen_the_loss_do_not_end_a_fit_whose_order_of_rows_still_improves():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(4000, 5)), columns=list("abcde"))
    frame["y"] = frame.sum(axis=1) + random.normal(size=len(frame)) > 4.2
    space = Space("lightgbm", {"n_estimators": Range(1, 300), "num_leaves": 4, "scale_pos_weight": 24})
    setup = set_up(Options(target="y", metric="roc_auc"), [space], frame, warm_up=False)
    assert stops_reached(setup, num_leaves=4, scale_pos_weight=24.0)[-1] > 30


@pytest.mark.parametrize("seed", range(5))
def test_a_fold_with_a_handful_of_positives_does_not_rule_out_longer_fits(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(1000, 4)), columns=list("abcd"))
    merit = frame.sum(axis=1) + 1.5 * random.normal(size=len(frame))
    frame["y"] = merit > merit.quantile(0.96)
    space = Space("lightgbm", {"n_estimators": Range(1, 300), "num_leaves": 4, "scale_pos_weight": 24})
    setup = set_up(Options(target="y", metric="roc_auc"), [space], frame, warm_up=False)
    assert stops_reached(setup, num_leaves=4, scale_pos_weight=24.0)[-1] >= 28


def test_a_tried_spaces_next_start_waits_for_its_turn():
    boosters, networks = spaces = load_spaces(["lightgbm", "mlp"])
    strategy, _ = build_strategy("auto", spaces, 0, None, "multiclass", 100_000)
    assert [strategy.ask(spaces).space for _ in range(2)] == [boosters, networks]
    assert [strategy.ask([boosters, networks]).space for _ in range(2)] == [boosters] * 2
    assert [strategy.ask([networks, boosters]).space for _ in range(2)] == [networks] * 2
