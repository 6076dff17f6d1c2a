"""`run` and `leaderboard`, through the real command."""

import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import f1_score, roc_curve
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier

GRID = {"n_estimators": [20, 30], "max_depth": [3, 6, 8], "subsample": [0.4, 0.6], "colsample_bylevel": [0.5]}
X, BENIGN = load_breast_cancer(return_X_y=True)
Y, FOLDS = 1 - BENIGN, StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def grid(space_file):
    return space_file("xgboost", **GRID)


@pytest.fixture(scope="module")
def run(cli, grid, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid") / "run"
    done = cli("run", "--space", grid, "--out", folder, "--backend", "inline", "--cpus", 1)
    assert "malignant" in done.stderr and "12 candidates" in done.stderr
    assert "On new rows, expect f1" in done.stdout
    return folder


def test_log_losses_equal_gridsearchcv(run, board):
    theirs = GridSearchCV(XGBClassifier(random_state=0, n_jobs=1), GRID, scoring="neg_log_loss", cv=FOLDS, refit=False)
    results = theirs.fit(X, Y).cv_results_
    rows = board(run, "--metric", "log_loss")["candidates"]
    assert len(rows) == 12 and [row["score"] for row in rows] == sorted(row["score"] for row in rows)
    for row in rows:
        assert row["score"] == pytest.approx(
            -results["mean_test_score"][results["params"].index(row["params"])], abs=1e-6
        )


def test_re_ranking_matches_cross_val_predict(run, board):
    row = board(run, "--metric", "tpr@1%fpr")["candidates"][0]
    model = XGBClassifier(random_state=0, n_jobs=1, **row["params"])
    scores = cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")[:, 1]
    fpr, tpr, _ = roc_curve(Y, scores, drop_intermediate=False)
    assert row["score"] == pytest.approx(tpr[fpr <= 0.01].max())
    at_half = {one["id"]: one["score"] for one in board(run, "--metric", "f1", "--cut", 0.5)["candidates"]}
    assert at_half[row["id"]] == pytest.approx(f1_score(Y, scores >= 0.5))


def test_ray_on_all_cpus_gives_the_same_leaderboard(cli, run, grid, ranking, tmp_path):
    assert "Ray Tune worker" in cli("run", "--space", grid, "--out", tmp_path, "--backend", "ray").stderr
    assert ranking(tmp_path) == ranking(run)


def test_a_stored_leaderboard_equals_one_worked_out_again(run, board):
    assert board(run) == board(run, "--metric", "f1")


def test_the_formats_agree_and_change_nothing(cli, run, board):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    ids = [row["id"] for row in board(run)["candidates"]]
    as_csv = cli("leaderboard", run, "--format", "csv").stdout
    assert [row["id"] for row in csv.DictReader(io.StringIO(as_csv))] == ids
    assert as_csv == (run / "leaderboard.csv").read_text()
    assert f"| 2 | {ids[1]} |" in cli("leaderboard", run, "--format", "markdown", "--top", 2).stdout
    assert ids[-1] in cli("leaderboard", run, "--all").stdout
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_runs_merge_only_on_the_same_folds(cli, run, board, space_file, tmp_path):
    other = space_file("logistic", C=[0.1, 1])
    cli("run", "--space", other, "--out", tmp_path / "same", "--metric", "roc_auc")
    cli("run", "--space", other, "--out", tmp_path / "other", "--seed", 1)
    assert len(board(run, tmp_path / "same", run)["candidates"]) == 14
    assert "differ in their data or folds" in cli("leaderboard", run, tmp_path / "other", status=2).stderr


def test_saved_options_give_the_same_run(cli, run, ranking, tmp_path):
    cli("run", "--config", run / "options.toml", "--out", tmp_path)
    assert ranking(tmp_path) == ranking(run)


def test_a_run_is_never_overwritten(cli, run):
    assert "resume" in cli("run", "--out", run, status=2).stderr


@pytest.mark.parametrize(
    "args", [["--help"], ["run", "--help"], ["spaces", "mlp"], ["leaderboard", "RUN", "--metric", "mcc"]]
)
def test_quick_commands_load_no_heavy_library(cli, run, args):
    done = cli(*(run if arg == "RUN" else arg for arg in args), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"ray", "sklearn", "pandas", "xgboost", "lightgbm", "tensorflow", "optuna", "scipy"}
    assert not loaded & {"tqdm", "wcwidth"}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.csv", "--target", "y"], "missing.csv"),
        (["--metric", "recal"], "Did you mean 'recall'"),
        (["--metric", "rmse"], "does not fit"),
        (["--space", "xgbost"], "Did you mean 'xgboost'"),
        (["--space", "xgboost", "--strategy", "grid"], "is a range"),
        (["--folds", "1"], "from 2"),
        (["--folds", "400"], "folds"),
        (["--time", "soon"], "90s"),
        (["--metrik", "f1"], "Did you mean '--metric'"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_no_folder(cli, tmp_path, args, message):
    done = cli("run", *args, cwd=tmp_path, status=2)
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_dry_run_fits_and_writes_nothing(cli, tmp_path):
    said = cli("run", "--dry-run", "--metric", "recall", cwd=tmp_path).stderr
    assert "tpr@10%fpr" in said and "auto, up to 60 s" in said
    assert not list(tmp_path.iterdir())


def test_failed_candidates_are_listed_with_their_cause_and_never_ranked(cli, board, space_file, tmp_path):
    done = cli("run", "--space", space_file("xgboost", n_estimators=5, subsample=[0.5, 3]), "--out", tmp_path / "some")
    assert "subsample" in done.stdout.split("1 failed, such as")[1]
    assert [row["params"]["subsample"] for row in board(tmp_path / "some")["candidates"]] == [0.5]
    all_bad = cli("run", "--space", space_file("xgboost", subsample=3), "--out", tmp_path / "all", status=1)
    assert "No candidate finished" in all_bad.stderr


def test_a_budget_too_short_for_any_fit_says_what_it_needs(cli, tmp_path):
    assert "needs roughly" in cli("run", "--time", "0.2s", "--out", tmp_path, status=1).stderr


def test_over_the_disk_budget_the_leaders_keep_their_predictions(cli, board, churn, space_file, tmp_path):
    space = space_file("lightgbm", n_estimators=list(range(1, 61)), num_leaves=[2, 3, 4])
    cli("run", churn / "train.csv", "--target", "status", "--space", space, "--disk", 1, "--out", tmp_path)
    own, other = board(tmp_path), board(tmp_path, "--metric", "mcc")
    assert len(own["candidates"]) == 180 and len(other["candidates"]) <= 125
    assert {row["id"] for row in own["candidates"][:40]} <= {row["id"] for row in other["candidates"]}
    assert "disk budget" in other["notes"][0]


def test_an_own_metric_ranks_and_is_not_run_by_opening_the_run(cli, board, space_file, tmp_path):
    (tmp_path / "mine.py").write_text("def gap(y, scores):\n    return scores[y == 1].mean() - scores[y == 0].mean()\n")
    space = space_file("xgboost", n_estimators=[2, 20])
    cli("run", "--space", space, "--metric", "mine:gap", "--out", "run", cwd=tmp_path)
    (tmp_path / "mine.py").write_text("raise SystemExit(9)")
    row = board("run", "run", cwd=tmp_path)["candidates"][0]
    scores = cross_val_predict(XGBClassifier(n_estimators=20, n_jobs=1), X, Y, cv=FOLDS, method="predict_proba")[:, 1]
    gaps = [scores[held][Y[held] == 1].mean() - scores[held][Y[held] == 0].mean() for _, held in FOLDS.split(X, Y)]
    assert row["score"] == pytest.approx(np.mean(gaps), abs=1e-6)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", "{", "damaged"),
        ("run.json", json.dumps({"format": 99}), "newer"),
        ("results.sqlite", "x" * 999, "damaged"),
    ],
)
def test_a_damaged_or_newer_folder_gets_a_message(cli, run, tmp_path, file, content, message):
    shutil.copytree(run, tmp_path / "run")
    (tmp_path / "run" / file).write_text(content)
    assert message in cli("leaderboard", tmp_path / "run", status=2).stderr


def test_a_closed_pipe_is_no_error(run):
    done = subprocess.run(f"{sys.executable} -m search leaderboard {run} --all | true", shell=True, capture_output=True)
    assert done.stderr == b""
