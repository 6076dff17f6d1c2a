"""`predict`, `evaluate` and `export`."""

import io
import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score

PYTHON_SPACE = """
from sklearn.neighbors import KNeighborsClassifier
from spaces import Space
SPACE = Space(KNeighborsClassifier(), {"n_neighbors": [5, 15], "weights": ["uniform", lambda d: 1 / (1 + d)]})
"""


@pytest.fixture(scope="module")
def options(churn, space_file):
    boosters, linear = space_file("lightgbm", n_estimators=[3, 40], num_leaves=[4, 12]), space_file("svc", C=0.1)
    return [churn / "train.csv", "--target", "status", "--space", boosters, "--space", linear]


@pytest.fixture(scope="module")
def run(cli, churn, options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    cli("run", *options, "--holdout", churn / "new.csv", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def predict(cli):
    return lambda *args: pd.read_csv(io.StringIO(cli("predict", *args).stdout))


@pytest.fixture(scope="module")
def predicted(predict, run, churn):
    return predict(run, churn / "new.csv", "--keep", "customer")


def test_predict_evaluate_and_the_holdout_agree(cli, run, churn, board, predicted):
    new, found = pd.read_csv(churn / "new.csv"), board(run)
    assert list(predicted) == ["customer", "prediction", "probability"] and predicted.customer.equals(new.customer)
    assert ((predicted.prediction == "leaves") == (predicted.probability >= found["model_cut"])).all()
    f1 = f1_score(new.status, predicted.prediction, pos_label="leaves")
    assert json.loads(cli("evaluate", run, churn / "new.csv", "--format", "json").stdout)["score"] == pytest.approx(f1)
    assert found["holdout"]["score"] == pytest.approx(f1)
    assert found["expected"]["low"] < f1 < found["expected"]["high"]


def test_the_holdouts_labels_change_only_its_own_score(cli, run, churn, options, ranking, tmp_path):
    new = pd.read_csv(churn / "new.csv")
    new.assign(status=new.status[::-1].to_numpy()).to_csv(tmp_path / "new.csv", index=False)
    cli("run", *options, "--holdout", tmp_path / "new.csv", "--out", tmp_path / "run")
    before, after = ranking(run), ranking(tmp_path / "run")
    assert before.pop("holdout")["score"] > after.pop("holdout")["score"] + 0.2
    assert before == after


def test_a_row_is_predicted_the_same_however_it_comes(cli, run, churn, predict, predicted, tmp_path):
    some = pd.read_csv(churn / "new.csv").iloc[[7, 3], ::-1].drop(columns="status")
    some.assign(plan=some.plan.str.upper(), extra=1).to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    moved = shutil.copytree(run, tmp_path / "moved")
    # A matrix product rounds a little differently for another number of rows.
    np.testing.assert_allclose(predict(moved, tmp_path / "rows.csv").probability, predicted.probability[[7, 3]], 1e-12)
    some.drop(columns="plan").to_csv(tmp_path / "rows.csv", index=False)
    assert "plan" in cli("predict", run, tmp_path / "rows.csv", "--out", tmp_path / "out.csv", status=2).stderr
    assert not list(tmp_path.glob("*out.csv*"))


def test_the_blend_is_its_members_weighted(run, churn, board, predict):
    members = board(run)["blend"]["members"]
    assert len(members) > 1
    parts = [one["weight"] * predict(run, churn / "new.csv", "--model", one["id"]).probability for one in members]
    np.testing.assert_allclose(predict(run, churn / "new.csv", "--model", "blend").probability, sum(parts))


def test_any_candidate_exports_with_code_that_reproduces_it(cli, run, churn, board, predict, tmp_path):
    cli("export", run, "--model", board(run)["candidates"][-1]["id"][:8], "--out", tmp_path / "model")
    code = runpy.run_path(tmp_path / "model" / "reproduce.py")
    train, new = (pd.read_csv(churn / name, dtype={"plan": "category"}) for name in ("train.csv", "new.csv"))
    plain = code["model"].fit(train[code["COLUMNS"]], train.status == "leaves").predict_proba(new[code["COLUMNS"]])
    np.testing.assert_allclose(predict(tmp_path / "model", churn / "new.csv").probability, plain[:, 1])


def test_output_never_replaces_an_input(cli, run, churn):
    for out in (churn / "new.csv", churn / "train.csv", run / "run.json"):
        assert "would replace" in cli("predict", run, churn / "new.csv", "--out", out, status=2).stderr


def test_a_damaged_model_gets_a_message(cli, run, churn, tmp_path):
    model = shutil.copytree(run / "model", tmp_path / "model")
    for file in model.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert "damaged" in cli("predict", model, churn / "new.csv", status=2).stderr


def test_only_a_python_space_needs_trust(cli, churn, board, predict, tmp_path):
    (space := tmp_path / "space.py").write_text(PYTHON_SPACE)
    run = tmp_path / "run"
    cli("run", churn / "train.csv", "--target", "status", "--space", space, "--candidates", 3, "--out", run)
    space.unlink()
    assert "--trust" in cli("predict", run, churn / "new.csv", status=2).stderr
    assert "--trust" in cli("resume", run, status=2).stderr
    cli("resume", run, "--trust", "--candidates", 4)
    assert board(run)["counts"] == {"finished": 4, "dropped": 0, "failed": 0}
    assert len(predict(run, churn / "new.csv", "--trust")) == 2000


def test_labels_come_back_as_text_that_cannot_run(cli, churn, space_file, tmp_path):
    table = pd.read_csv(churn / "train.csv").drop(columns="customer")
    table["plan"] = table.plan.map({"Basic": "=1+1", "Plus": "-1", "Max": "red\x1b[31m"})
    table.to_csv(tmp_path / "table.csv", index=False)
    done = cli("run", "table.csv", "--target", "plan", "--space", space_file("tree"), "--out", "run", cwd=tmp_path)
    written = cli("predict", "run", "table.csv", cwd=tmp_path).stdout
    assert "\x1b" not in done.stdout + done.stderr + written
    frame = pd.read_csv(io.StringIO(written), dtype=str)
    assert set(frame.prediction) == {"'=1+1", "-1", "red\\x1b[31m"} and "probability_-1" in frame


def test_regression_with_the_default_search(cli, churn, board, predict, tmp_path):
    cli("run", churn / "train.csv", "--target", "a", "--metric", "r2", "--candidates", 6, "--out", tmp_path)
    r2 = r2_score(pd.read_csv(churn / "new.csv").a, predict(tmp_path, churn / "new.csv").prediction)
    assert r2 == pytest.approx(board(tmp_path)["expected"]["score"], abs=0.1) and r2 > 0.1
