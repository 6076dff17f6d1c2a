"""Races, `--from`, `--baseline` and widening, each held against a plain grid that is fitted afresh."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import search
from objectives.tasks.unit import PRUNED
from search.jobs.upload import Upload
from search.observer import Observer
from search.results.edges import edges
from search.results.folder import RunFolder
from search.results.leaderboard import Row
from search.running import affording, race_saving
from search.running.commands import explain_run, resume_run, start_run
from search.running.options import Options

GRID = {"n_estimators": [3, 20], "num_leaves": [2, 4, 8], "learning_rate": [0.2]}
WIDER = GRID | {"num_leaves": [2, 4, 8, 16]}
FORMAT_1 = Path(__file__).with_name("format-1")


class Listener(Observer):
    def __init__(self):
        self.text = ""

    def say(self, text):
        self.text += text + "\n"

    def progress(self, progress):
        self.say(str(progress))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    x, y = make_classification(2000, 6, n_informative=5, n_redundant=0, n_clusters_per_class=4, random_state=0)
    path = tmp_path_factory.mktemp("grids") / "table.csv"
    pd.DataFrame(x, columns=list("abcdef")).assign(y=y).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    """Return the run's result and all that it said."""

    def run(grid=GRID, **options):
        out, listener = tmp_path_factory.mktemp("run"), Listener()
        space = search.Space("lightgbm", grid) if isinstance(grid, dict) else grid
        usual = {"data": table, "target": "y", "metric": "roc_auc", "shuffle": True, "cpus": 1, "space": space}
        start_run(Options.of({**usual, "out": out, **options}), listener)
        return search.load(out, trust=True), listener.text

    return run


@pytest.fixture(scope="module")
def narrow(run):
    return run()[0]


@pytest.fixture(scope="module")
def whole(run):
    return run(WIDER)[0]


def scores(result):
    return [(row.id, row.score, row.low, row.folds) for row in result.summary.candidates]


def seconds(result):
    """A candidate that was fitted again would not take exactly as long."""
    return {row.id: row.seconds for row in result.summary.candidates}


def test_a_race_lists_its_dropped_and_a_grid_completes_them(run, whole, cli):
    race, _ = run(WIDER, strategy="race")
    dropped, exact = race.summary.dropped, {row.id: row.score for row in whole.summary.candidates}
    assert dropped and {one["folds_fitted"] for one in dropped} <= {0, 1, 2}
    assert {one["id"] for one in dropped} | set(race.leaderboard.id) == exact.keys()
    assert all(row.score == exact[row.id] for row in race.summary.candidates)
    assert dropped[0]["id"] in cli("leaderboard", race.folder, "--all").stdout
    assert scores(completed := race.resume(strategy="grid", cpus=1, progress=False)) == scores(whole)
    assert not completed.summary.dropped
    with pytest.raises(search.InputError, match="only between grid and race"):
        race.resume(strategy="auto", progress=False)


@pytest.mark.parametrize(
    ("family", "grid"),
    [
        ("lightgbm", {"n_estimators": [15, 80], "num_leaves": [2, 16, 24], "learning_rate": [0.1, 0.2, 0.3, 0.4]}),
        ("xgboost", {"n_estimators": [15, 80], "max_depth": [1, 5], "learning_rate": [0.1, 0.2, 0.3, 0.4, 0.5]}),
        ("extra-trees", {"n_estimators": [15, 80], "max_depth": [2, None], "min_samples_leaf": [1, 2, 3, 4, 90]}),
    ],
)
def test_a_race_grows_no_trees_that_cannot_catch_up(run, family, grid):
    space = search.Space(family, grid)
    race, whole = run(space, strategy="race")[0], run(space)[0]
    unreached = [one for one in race.summary.dropped if one["folds_fitted"] == 0]
    assert unreached and {(one["params"]["n_estimators"], one["cause"]) for one in unreached} == {(80, PRUNED)}
    assert len(race.summary.dropped) + len(race.summary.candidates) == space.size
    assert (race.winner.id, race.winner.score) == (whole.winner.id, whole.winner.score)
    assert scores(race.resume(strategy="grid", cpus=1, progress=False)) == scores(whole)


def test_a_slow_learning_rate_that_wins_in_the_end_is_not_pruned(run):
    quick, slow = {"n_estimators": 12, "learning_rate": 0.3}, {"n_estimators": 320, "learning_rate": 0.02}
    spaces = [search.Space("lightgbm", grid | {"num_leaves": 16}) for grid in (quick, slow)]
    assert run(spaces, strategy="race", metric="log_loss")[0].winner.params["n_estimators"] == 320


@pytest.mark.parametrize("strategy", ["grid", "race"])
def test_a_grid_leaves_a_slow_blend_until_it_is_wanted(run, table, monkeypatch, strategy):
    monkeypatch.setattr("search.running.finish.GRID_BLEND_SECONDS", 0.0)
    monkeypatch.setattr("search.running.finish.GRID_BLEND_SHARE", 0.0)
    race, said = run(search.Space("tree", {"max_depth": 8, "min_samples_leaf": [9, 10, 11, 12]}), strategy=strategy)
    assert "The blend is not saved. A grid does not wait for it." in said
    assert not race.predict(table, "blend").equals(race.predict(table, "winner"))


def test_a_job_is_sent_the_earlier_run_and_the_baseline(narrow, space_file, tmp_path):
    given = {"from": narrow.folder, "space": space_file("lightgbm", **WIDER), "baseline": space_file("tree")}
    shutil.unpack_archive(Upload("job", tmp_path, Observer()).for_run(given), tmp_path / "job")
    options = Options.of({"config": tmp_path / "job" / "order.toml"})
    assert all(Path(name).is_relative_to(tmp_path / "job") for name in (options.from_run, options.baseline))
    explain_run(options, listener := Listener())
    assert "has finished 6 candidates" in listener.text and "Baseline:" in listener.text


def test_a_long_grid_says_what_a_race_would_save(run, monkeypatch):
    monkeypatch.setattr(race_saving, "LONG_SECONDS", 0.0)
    monkeypatch.setattr("search.running.monitor.RECOUNT_SECONDS", 0.0)
    _, said = run(GRID | {"n_estimators": 20, "num_leaves": [2, 3, 4, 8, 16, 32]})
    assert "of which a race would save about" in said and "--strategy race" in said


def test_the_command_for_an_edge_fits_only_what_is_new(run, space_file, whole, cli, tmp_path):
    first, said = run(space_file("lightgbm", **GRID))
    assert "The winner's num_leaves, 8, is at the high end" in said
    command = shlex.split(said.partition("python -m search ")[2].splitlines()[0])
    cli(*command, "--out", tmp_path / "wider", "--cpus", 1)
    assert scores(wider := search.load(tmp_path / "wider")) == scores(whole)
    assert seconds(first).items() < seconds(wider).items()


def test_another_metric_scores_stored_folds_and_a_narrower_grid_takes_only_its_own(run, whole):
    taken, _ = run(from_run=whole.folder, metric="f1")
    assert seconds(taken).items() < seconds(whole).items() and len(seconds(taken)) == 6
    assert [row.score for row in taken.summary.candidates] == [
        row.score for row in whole.rank_by("f1").summary.candidates if row.id in seconds(taken)
    ]


def test_a_race_takes_up_a_race_whose_leader_has_left_the_grid(run, narrow):
    race, _ = run(WIDER, strategy="race")
    assert run(strategy="race", from_run=race.folder)[0].winner.id == narrow.winner.id


@pytest.mark.parametrize("strategy", ["grid", "tpe"])
def test_on_other_folds_the_leaders_go_first_and_no_score_is_taken(run, whole, strategy):
    other, said = run(WIDER, from_run=whole.folder, folds=3, candidates=1, strategy=strategy)
    assert "has other folds" in said
    assert other.winner.recipe == whole.winner.recipe and len(other.winner.folds) == 3


def test_a_single_split_is_taken_over(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(affording, "GOOD_FIT", 1e9)
        patch.setattr(affording, "single_split", lambda targets: np.where(targets.fold_of == 0, 0, -1))
        first, _ = run(strategy="auto", time=60, candidates=2)
    monkeypatch.setattr(affording, "single_split", lambda targets: np.where(targets.fold_of == 0, 0, -1))
    wider, _ = run(WIDER, from_run=first.folder)
    assert len(wider.winner.folds) == 1 and seconds(first).items() < seconds(wider).items()


def test_a_run_of_the_first_release_is_taken_over(run, tmp_path):
    old = shutil.copytree(FORMAT_1 / "run", tmp_path / "old")
    winner = search.load(old).winner
    space = search.Space.from_flat(winner.family, winner.params, "old")
    taken, _ = run(space, from_run=old, data=FORMAT_1 / "table.csv", target=None, metric=None, shuffle=None)
    assert seconds(taken) == {winner.id: winner.seconds}


def test_another_estimator_under_the_same_name_is_fitted_again(run, table):
    def space(leaf):
        return search.Space(DecisionTreeClassifier(min_samples_leaf=leaf), {"max_depth": [3]})

    first, _ = run(space(1))
    for leaf, taken in ((1, "1 candidate "), (500, "0 candidates")):
        options = Options.of({"from": first.folder, "space": space(leaf)})
        explain_run(options, listener := Listener())
        assert f"has finished {taken}" in listener.text


def test_resume_says_that_a_space_file_has_changed(run, space_file):
    path = space_file("lightgbm", n_estimators=[3])
    result, _ = run(path)
    for addition, has_changed in (("# A comment.\n", False), ("num_leaves = 3\n", True)):
        path.write_text(path.read_text() + addition)
        resume_run(result.folder, {"cpus": 1}, listener := Listener())
        assert ("has changed since the run began" in listener.text) == has_changed


def test_a_baseline_is_scored_first_and_whole_however_far_behind(run):
    poor = search.Space("tree", {"max_depth": 1}, name="production")
    result, _ = run(strategy="race", baseline=poor)
    baseline, last = result.summary.given_baseline, result.summary.candidates[-1]
    assert (baseline["name"], baseline["id"], len(last.folds)) == ("production", last.id, 5)
    with RunFolder(result.folder) as folder:
        assert folder.store.records()[0].candidate.id == last.id
    gain, seen = baseline["gain"], result.winner.score - last.score
    assert 0 < gain["low"] < gain["score"] <= seen < gain["high"]
    assert "[baseline: production]" in repr(result) and result.summary.baseline["score"] == pytest.approx(0.5, abs=0.01)
    assert result.resume(cpus=1, progress=False).summary.given_baseline == baseline


def test_on_noise_the_winners_lead_over_the_baseline_is_put_down_to_luck(run, table, tmp_path):
    frame = pd.read_csv(table)[:400]
    frame.assign(y=np.random.default_rng(0).integers(2, size=400)).to_csv(tmp_path / "noise.csv", index=False)
    grid = search.Space("tree", {"max_depth": [2, 4, 8, 12], "max_features": [1, 2, 3], "min_samples_leaf": [1, 5, 9]})
    result, _ = run(grid, data=tmp_path / "noise.csv", baseline="logistic")
    baseline = result.summary.given_baseline
    assert baseline["gain"]["low"] < 0 and baseline["gain"]["score"] < result.winner.score - baseline["score"] - 0.02
    assert json.dumps(baseline, allow_nan=False)


def test_a_baseline_is_one_candidate(run):
    with pytest.raises(search.InputError, match="--baseline takes one candidate"):
        run(baseline="boosting-grid")


@pytest.mark.parametrize(
    ("name", "value", "tried", "added"),
    [
        ("max_depth", 8, [4, 6, 8], 10),
        ("max_depth", 2, [2, 4, 6], 1),
        ("max_depth", 20, [5, 10, 20, None], None),
        ("num_leaves", 2, [2, 4, 8], None),
        ("num_leaves", 3, [3, 9, 27], 2),
        ("learning_rate", 0.1, [0.1, 0.2, 0.3], 0.05),
        ("C", 0.01, [0.01, 0.1, 1.0], 0.001),
        ("subsample", 0.9, [0.5, 0.7, 0.9], 1.0),
        ("dropout", 0.8, [0.2, 0.5, 0.8], 0.9),
    ],
)
def test_a_list_is_widened_only_by_values_that_can_work(name, value, tried, added):
    row = Row(1, "id", "family", {name: value}, 0.5, None, None, None, None, {}, 0.1, False, [], "recipe")
    found = edges(row, [{"family": "family", "values": {name: tried}}])
    assert [set(edge.widened(tried)) - set(tried) for edge in found] == [{added}] * bool(added)
