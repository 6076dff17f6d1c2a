"""The model that a run recommends, and what is left of it when a resumed run is stopped."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import search
from search.observer import Observer
from search.results.folder import RunFolder
from search.results.leaderboard import leaderboard
from search.running.commands import resume_run
from search.text import figure
from spaces import Range, Space

SPACES = [
    Space("logistic", {"C": Range(0.5, 2)}),
    Space("lightgbm", {"n_estimators": 60, "num_leaves": Range(2, 4), "learning_rate": Range(0.05, 0.2)}),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """A slope that suits one family, and a step that suits the other."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1500, 8)), columns=list("abcdefgh"))
    frame["y"] = frame.iloc[:, 1:].sum(axis=1) + 4 * (frame.a.abs() > 0.7) + 0.3 * random.normal(size=len(frame))
    frame.to_csv(path := tmp_path_factory.mktemp("recommended") / "table.csv", index=False)
    return path


@pytest.fixture(scope="module")
def result(table):
    options = {"candidates": 6, "holdout": 0.3, "cpus": 1, "out": table.parent / "run", "progress": False}
    return search.run(table, "y", space=SPACES, **options)


def test_under_auto_every_use_of_the_run_gets_the_blend_with_its_own_estimate(cli, result, table, tmp_path):
    board, blend = result.summary, result.predict(table, "blend").prediction
    assert board.recommended == "blend" == board.holdout["model"]
    assert board.expected == board.blend["expected"] and board.expected["score"] < board.winner_expected["score"]
    assert result.expected.low < board.holdout["score"] < result.expected.high
    np.testing.assert_array_equal(result.predict(table).prediction, blend)
    np.testing.assert_array_equal(search.load(result.export(tmp_path / "model")).predict(table).prediction, blend)
    assert not np.allclose(result.predict(table, "winner").prediction, blend)
    judged = json.loads(cli("evaluate", result.folder, table, "--format", "json").stdout)
    assert judged["score"] == pytest.approx(np.sqrt(((blend - pd.read_csv(table).y) ** 2).mean()))


def test_the_leaderboard_recommends_what_was_saved_even_if_this_release_would_not(result, tmp_path):
    run = shutil.copytree(result.folder, tmp_path / "run")
    manifest = json.loads((file := run / "model" / "model.json").read_text())
    file.write_text(json.dumps(manifest | {"recommended": "winner"}))
    with RunFolder(run) as folder:
        assert leaderboard([folder], "rmse").recommended == "winner"
        assert leaderboard([folder], "mae").recommended == "blend"


def test_a_grid_keeps_its_winner(table, tmp_path):
    spaces = [Space("logistic"), Space("lightgbm", {"num_leaves": 3})]
    board = search.run(table, "y", space=spaces, cpus=1, out=tmp_path, progress=False).summary
    assert board.blend["score"] < board.candidates[0].score and board.recommended == "winner"


class StopsOnANewWinner(Observer):
    def __init__(self, score):
        self.score = figure(score)

    def progress(self, progress):
        if self.score not in progress.best_so_far:
            raise KeyboardInterrupt


def test_a_stopped_resume_keeps_a_true_report_the_holdouts_score_and_a_model_that_needs_no_table(
    result, table, tmp_path
):
    run, copy = shutil.copytree(result.folder, tmp_path / "run"), shutil.copy(table, tmp_path / "moved.csv")
    outcome = resume_run(run, {"candidates": 500, "data": copy, "cpus": 1}, StopsOnANewWinner(result.winner.score))
    assert outcome.interrupt and outcome.leaderboard.candidates[0].id in (run / "report.html").read_text()
    copy.unlink()
    stopped = search.load(run)
    assert stopped.summary.holdout == result.summary.holdout and "before the run was" in stopped.summary.notes[-1]
    with pytest.warns(UserWarning, match="last saved"):
        np.testing.assert_array_equal(stopped.predict(table).prediction, result.predict(table).prediction)


@pytest.mark.parametrize("has_categories", [False, True])
def test_category_parameters_are_searched_only_in_a_table_with_categories(table, has_categories, tmp_path):
    frame = pd.read_csv(table, nrows=200)
    frame = frame.assign(kind=np.where(frame.a > 0, "up", "down")) if has_categories else frame
    result = search.run(frame, "y", space="lightgbm", candidates=1, cpus=1, out=tmp_path, progress=False)
    assert ("cat_smooth" in result.winner.params) == has_categories
