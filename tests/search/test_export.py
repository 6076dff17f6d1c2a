"""An export's script and library files against `predict`, a row at a time."""

import io
import json
import runpy
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import search
from spaces import InputError, Space

TREES = {"n_estimators": 10}
EVERY_STEP = {"encode": "one-hot", "log_skewed": True, "scale": True, "row_share": 0.5, "derive": "all"}
NETWORK = {"epochs": 3, "layers": [[4]]}


def logistic_loss(y, raw):
    return expit(raw) - y, expit(raw) * (1 - expit(raw))


@pytest.fixture(scope="module")
def inputs():
    random, rows = np.random.default_rng(0), 400
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
    size = np.where(random.random(rows) < 0.1, np.nan, random.lognormal(3, 1, rows).round(2))
    region = random.choice(["west", "Åre", "east", "north"], rows)
    return pd.DataFrame({"region": region, "size": size, "opened": days.strftime("%Y-%m-%d")})


@pytest.fixture(scope="module")
def new(inputs):
    return inputs[:8].assign(region=["west", "Åre", "east", "north", "EAST", "never seen", None, "west"])


def run(inputs, task, spaces, folder):
    months, noise = pd.to_datetime(inputs.opened).dt.month, np.random.default_rng(1).normal(0, 0.5, len(inputs))
    value = 2 * (inputs.region == "east") + np.log(inputs["size"].fillna(20)) + months / 6 + noise
    cuts = {"binary": [5], "multiclass": [3.8, 5]}.get(task)
    table = inputs.assign(y=np.array(["low", "high", "top"])[np.digitize(value, cuts)] if cuts else np.exp(value))
    return search.run(table, "y", space=spaces, folds=2, cpus=1, backend="inline", out=folder, progress=False)


def script_model(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return runpy.run_path(folder / "predict.py")["model"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("task", "space"),
    [
        ("binary", Space("lightgbm", TREES)),
        ("binary", Space("lightgbm", {**TREES, "objective": logistic_loss}, {**EVERY_STEP, "balance": "over"})),
        ("multiclass", Space("lightgbm", {**TREES, "objective": "multiclassova"}, {"encode": "target"})),
        ("regression", Space("lightgbm", {**TREES, "objective": "gamma"}, EVERY_STEP)),
        ("binary", Space("xgboost", TREES, {"balance": "weights"})),
        ("multiclass", Space("xgboost", {**TREES, "objective": "multi:softmax"}, EVERY_STEP)),
        ("regression", Space("xgboost", TREES, {"encode": "target", "log_target": True})),
        ("regression", Space("mlp", NETWORK, EVERY_STEP)),
    ],
)
def test_the_script_gives_predicts_answer_for_single_rows(inputs, new, task, space, tmp_path, monkeypatch):
    found = run(inputs, task, space, tmp_path / "run")
    folder = found.export(tmp_path / "model")
    assert f"def open_{space.family.name}" in (folder / "predict.py").read_text()
    model, expected = script_model(folder, monkeypatch), found.predict(new)
    assert expected.iloc[:, -1].nunique() > 2
    single = pd.concat([model.predictions(new[row : row + 1]) for row in range(len(new))])
    # Keras and XGBoost compute in single precision.
    pd.testing.assert_frame_equal(single, expected, rtol=1e-4, check_dtype=False)
    pd.testing.assert_frame_equal(search.load(folder).predict(new), expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_blends_script_runs_without_foldsearch_or_its_other_libraries(inputs, new, tmp_path):
    spaces = [Space("lightgbm", {"n_estimators": 40}), Space("xgboost", TREES), Space("logistic")]
    found = run(inputs, "binary", spaces, tmp_path / "run")
    folder = found.export(tmp_path / "model", "blend")
    assert len(list(folder.glob("*/params.json"))) > 1
    new.to_csv(tmp_path / "new.csv", index=False)
    program = (
        "import runpy, sys\n"
        "sys.modules.update(dict.fromkeys(['ray', 'optuna', 'tensorflow', 'sklearn', 'flask', 'plotly', 'psutil']))\n"
        "sys.argv.pop(0)\n"
        "runpy.run_path(sys.argv[0], run_name='__main__')\n"
        "assert all('.whl' in sys.modules[name].__file__ for name in ('search', 'objectives', 'spaces'))\n"
    )
    command = [sys.executable, "-I", "-c", program, folder / "predict.py", tmp_path / "new.csv"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "never seen" in done.stderr
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(done.stdout)).probability, found.predict(new, "blend").probability
    )


def test_lightgbms_file_knows_its_categories_and_the_parameters_are_whole(inputs, tmp_path):
    found = run(inputs, "binary", Space("lightgbm", {**TREES, "bagging_fraction": 0.7}), tmp_path / "run")
    folder = found.export(tmp_path / "model")
    assert json.loads((folder / "params.json").read_text())["params"] == {
        **TREES,
        "subsample": 0.7,
        "subsample_freq": 1,
    }
    booster = lightgbm.Booster(model_file=next(folder.glob("*/lightgbm.txt")))
    columns = runpy.run_path(folder / "reproduce.py")["COLUMNS"]
    for region in inputs.region.unique():
        row = pd.DataFrame(1.0, [0], columns).assign(region=pd.Categorical([region]))
        assert booster.predict(row) == pytest.approx(found.predict(row).probability.to_numpy())


def test_other_rows_given_as_data_are_refused(cli, churn, space_file, tmp_path):
    folder, space = tmp_path / "run", space_file("tree", max_depth=2)
    search.run(churn / "train.csv", "status", space=space, backend="inline", out=folder, progress=False)
    refused = cli("export", folder, "--data", churn / "new.csv", "--out", tmp_path / "model", status=2)
    assert "fits no new rows" in refused.stderr and not (tmp_path / "model").exists()
    with pytest.raises(InputError, match="fits no new rows"):
        search.load(folder, data=pd.read_csv(churn / "new.csv")).predict(churn / "new.csv")
    search.load(folder, data=churn / "train.csv").export(tmp_path / "model")
    with pytest.raises(InputError, match="Leave out --data"):
        search.load(tmp_path / "model", data=churn / "new.csv").predict(churn / "new.csv")


def test_the_requirements_name_only_what_the_model_needs_and_its_wheel_installs(inputs, tmp_path):
    folder = run(inputs, "binary", Space("lightgbm", TREES), tmp_path / "run").export(tmp_path / "model")
    lines = [line for line in (folder / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    assert f"lightgbm=={lightgbm.__version__}" in lines
    assert not any(line.startswith(("ray", "tensorflow", "xgboost", "scikit-learn")) for line in lines)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-compile", "--target", tmp_path / "site"]
    subprocess.run([*pip, "--find-links", folder, lines[1]], check=True, capture_output=True)
    assert (tmp_path / "site/search/api/model.py").is_file()
