"""A metric's direction, and a user's own metric, from the run to the saved model."""

import json

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_validate

import search
from objectives.metrics.names import described, parse_metric
from objectives.metrics.scoring import score_all
from search.cli import main
from search.results.folder import RunFolder
from search.running.options import Options

SPACE = search.Space("lightgbm", {"n_estimators": [1, 30], "num_leaves": [2, 4, 8], "min_child_samples": [5, 40]})
QUICK = {"space": SPACE, "cpus": 1, "folds": 3, "progress": False}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 2)), columns=["a", "b"])
    return frame.assign(y=5 + np.exp(frame.a) + random.gamma(1, size=600))


@pytest.fixture(scope="module")
def result(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text("def miss(y, scores):\n    return abs(y - scores).mean()\n")
    table.to_csv(folder / "table.csv", index=False)
    options = {"metric": f"{folder}/mine.py:miss", "out": folder / "run", **QUICK}
    with pytest.raises(search.InputError, match="Add --lower-is-better"):
        search.run(folder / "table.csv", "y", **options)
    return search.run(folder / "table.csv", "y", lower_is_better=True, **options)


def test_the_direction_is_saved_with_the_run_and_the_model(result, capsys):
    by_mae = result.rank_by("mae").leaderboard
    for ranked in (search.load(result.folder), result.rank_by(result.summary.metric)):
        assert ranked.leaderboard.id.tolist() == by_mae.id.tolist() and not ranked.summary.higher_is_better
    assert json.loads((result.folder / "model" / "model.json").read_text())["metric"]["lower_is_better"]
    assert Options.of({"config": result.folder / "options.toml"}).lower_is_better


def test_a_re_ranking_takes_a_direction(result, tmp_path, capsys):
    (tmp_path / "other.py").write_text("def worst(y, scores):\n    return abs(y - scores).max()\n")
    named = [str(result.folder), "--metric", f"{tmp_path}/other.py:worst"]
    assert main(["leaderboard", *named]) == 2
    assert main(["leaderboard", str(result.folder), "--metric", "r2", "--lower-is-better"]) == 2
    assert main(["export", *named, "--lower-is-better", "--out", str(tmp_path / "model")]) == 0
    known = result.rank_by("sklearn.metrics:max_error")
    assert known.leaderboard.score.is_monotonic_increasing
    assert list(json.loads((tmp_path / "model" / "model.json").read_text())["members"]) == [known.winner.id]


def test_evaluate_says_when_it_does_not_run_the_users_metric(result, table):
    with pytest.warns(UserWarning, match="rmse, not your metric.*--trust"):
        assert search.load(result.folder).evaluate(table)["instead_of"] == result.summary.metric
    predicted = result.model.predict(table)
    for trusted in (search.load(result.folder, trust=True), search.load(result.folder).rank_by(result.summary.metric)):
        assert trusted.evaluate(table)["score"] == pytest.approx(sk.mean_absolute_error(table.y, predicted))


@pytest.mark.parametrize("name", ["rmse", "mae", "pinball:0.9"])
def test_the_blend_out_of_fold_gives_the_blends_score(result, name):
    ranked = result.rank_by(name)
    with RunFolder(result.folder) as run:
        predictions = ranked.out_of_fold("blend").prediction.to_numpy()[None]
        (score,) = score_all(parse_metric(name, "regression"), run.targets, [predictions])
    assert score.value == pytest.approx(ranked.summary.blend["score"], rel=1e-9)
    assert score.value < 1.05 * ranked.winner.score


def test_scorers_take_routed_weights():
    x, y = make_classification(200, 5, flip_y=0.3, random_state=0)
    weights = np.random.default_rng(0).integers(1, 20, 200)
    pairs = {
        "f2": (LogisticRegression(), sk.make_scorer(sk.fbeta_score, beta=2)),
        "pinball:0.9": (Ridge(), sk.make_scorer(sk.mean_pinball_loss, alpha=0.9, greater_is_better=False)),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        for name, (model, theirs) in pairs.items():
            scoring = {"ours": search.scorer(name), "theirs": theirs}
            scoring = {key: scorer.set_score_request(sample_weight=True) for key, scorer in scoring.items()}
            model.set_fit_request(sample_weight=False)
            found = cross_validate(model, x, y, scoring=scoring, cv=KFold(3), params={"sample_weight": weights})
            np.testing.assert_allclose(found["test_ours"], found["test_theirs"])


@pytest.mark.parametrize(
    ("option", "value", "range_"),
    [
        ("folds", 1, "from 2 to 1,000"),
        ("repeats", 0, "from 1 to 100"),
        ("cpus", 0, "of 1 or more"),
        ("seed", -1, "of 0 or more"),
    ],
)
def test_a_bad_number_is_offered_the_range_that_works(option, value, range_):
    with pytest.raises(search.InputError, match=rf"whole number {range_}\.$"):
        Options.of({option: value})


def test_every_metric_that_is_listed_can_be_given(capsys):
    assert main(["metrics", "--task", "regression"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert listed[:-1] == [parse_metric(name, "regression").name for name in described("regression")]
    assert {"rmse", "rmsle", "pinball:0.9"} < set(listed)
