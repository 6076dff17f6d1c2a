"""A table so large that a single validation split serves, and its models need no refit."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

import search
from objectives.model.model import Ensemble, ModelFolder, write_model
from objectives.tasks.unit import EarlyStoppingFit
from search.running.options import Options
from search.running.setup import set_up
from search.strategies.base import at_every_stop
from spaces import Range, Space
from spaces.loading import load_spaces
from spaces.portfolio import starts

SPACE = Space("lightgbm", {"n_estimators": Range(5, 500), "learning_rate": Range(0.4, 0.9), "num_leaves": Range(4, 60)})


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(25_000, 3)), columns=list("abc"))
    return x.assign(y=x.a * x.b + random.normal(size=len(x)), shop=np.arange(len(x)) // 5)


def large(frame, spaces=(SPACE,), **options):
    return set_up(Options.of({"target": "y", "time": 5, **options}), spaces, frame, warm_up=False)


def test_a_single_split_is_taken_only_where_time_is_short_and_the_user_has_not_chosen(frame):
    table = large(frame, drop="shop").table
    assert table.targets.splits == 1 and "5,000 held-out rows" in table.facts[-1]
    for options in ({"folds": 5}, {"time": "1h"}, {"strategy": "random"}, {"order_by": "shop"}):
        assert large(frame, **options).table.targets.splits == 5
    assert large(frame[:15_000], drop="shop").table.targets.splits == 5


def test_it_keeps_groups_whole(frame):
    targets = large(frame, group="shop").table.targets
    assert targets.splits == 1
    assert not set(frame.shop[targets.held_rows[0]]) & set(frame.shop[targets.training_rows(0)])


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "extra-trees", "logistic"])
def test_the_model_that_is_kept_is_the_one_that_was_scored(frame, tmp_path, name):
    setup = large(frame, load_spaces([name, "forest"]), drop="shop")
    space, recipe = starts(setup.spaces[:1], "binary", 0)[0]
    if space.family.rate:
        recipe = space.candidate({**recipe.params, "learning_rate": 0.9})
    requests = tuple(at_every_stop(space, recipe).requests)
    [fitted] = setup.evaluator(EarlyStoppingFit(requests, (0,), seconds=0.5))
    [(stop, scores)] = fitted.scores[0].items()
    assert not space.family.rate or stop < max(fitted.seconds[0])
    ensembles = {"winner": Ensemble({fitted.model.candidate.id: 1.0}, None)}
    write_model(tmp_path / "model", setup.table.schema, {}, ensembles, [fitted.model])
    held = setup.table.x[setup.table.targets.held_rows[0]]
    np.testing.assert_allclose(ModelFolder(tmp_path / "model").load().scores(held), scores, atol=1e-5)


def test_a_run_on_it_scores_as_the_library_does_and_resumes_on_the_same_split(frame, tmp_path):
    frame = frame.drop(columns="shop")
    first = search.run(frame, "y", space=SPACE, time=8, candidates=3, cpus=1, out=tmp_path, progress=False)
    result = first.resume(time="1h", candidates=4, cpus=1, progress=False)
    assert result.summary.scored_rows == 5000 and result.summary.counts["finished"] == 4
    held = result.out_of_fold("winner")
    training, x = frame.drop(held.index), frame.drop(columns="y")
    plain = LGBMRegressor(**result.winner.params, random_state=0, verbose=-1, n_jobs=1)
    plain.fit(x.loc[training.index], training.y)
    np.testing.assert_allclose(held.prediction, plain.predict(x.loc[held.index]), atol=1e-6)
    assert result.expected.low < result.expected.score < result.expected.high
