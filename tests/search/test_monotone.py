"""`--monotone`, and the constraints that a space writes by position."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import search
from objectives.prepare.monotone import with_constraints
from objectives.table.schema import Feature, Schema
from spaces import InputError, Space
from spaces.families import FAMILIES

TREES = {"n_estimators": 15}


@pytest.fixture(scope="module")
def frame():
    """The premium wobbles with age and with years, so a model without constraints is monotone in neither."""
    random, rows = np.random.default_rng(0), 400
    age, years = random.lognormal(3, 0.6, rows).round(1), random.uniform(0, 30, rows).round(1)
    region = random.choice(["north", "south", "east", "west"], rows)
    premium = 200 + age + 40 * np.sin(age / 3) - 2 * years + 30 * np.sin(years) + 50 * (region == "east")
    age[::11] = np.nan
    ids = [f"p{row}" for row in range(rows)]
    return pd.DataFrame({"policy": ids, "region": region, "premium": premium, "age": age, "years": years})


def run(frame, folder, target="premium", **options):
    return search.run(frame, target, folds=2, cpus=1, backend="inline", out=folder, progress=False, **options)


def steps(model, frame, column):
    """Return how each of some rows' predictions changes as the column rises."""
    values = np.linspace(0, 80, 41)
    rows = frame.loc[np.repeat(np.arange(25), len(values))].assign(**{column: np.tile(values, 25)})
    return np.diff(model.predictions(rows).iloc[:, -1].to_numpy().reshape(25, -1), axis=1)


def assert_monotone(model, frame):
    up, down = steps(model, frame, "age"), steps(model, frame, "years")
    assert up.min() >= -1e-9 and up.max() > 0
    assert down.max() <= 1e-9 and down.min() < 0


@pytest.mark.filterwarnings("ignore:Left out of the search")
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_every_model_of_a_run_keeps_the_promise_even_after_a_resume(frame, task, tmp_path):
    prepare = {"encode": ["one-hot", "target"], "log_skewed": True, "scale": True, "derive": "all"}
    if task == "binary":
        frame, prepare = frame.assign(premium=frame.premium > 230), {**prepare, "balance": "smote"}
    else:
        prepare["log_target"] = True
    spaces = [Space(family, TREES, prepare) for family in ("xgboost", "lightgbm", "forest", "extra-trees")]
    monotone = {"age": "up", "years": "down"}
    first = run(frame, tmp_path, space=[*spaces, "logistic"], monotone=monotone, strategy="tpe", candidates=3)
    assert any("cannot promise --monotone: logistic" in line for line in first.summary.warnings)
    found = search.load(tmp_path, data=frame).resume(candidates=8, cpus=1, backend="inline", progress=False)
    assert len(found.leaderboard) == 8 and "logistic" not in set(found.leaderboard.family)
    for name in ("winner", "blend", *found.leaderboard.id):
        assert_monotone(found.get_model(name), frame)


@pytest.mark.parametrize(
    "space",
    [
        Space("xgboost", {**TREES, "monotone_constraints": [[0, 0, 1, -1]]}, {"encode": "one-hot"}),
        Space("xgboost", {**TREES, "monotone_constraints": "(0, 0, 0, 1, -1)"}),
        Space("lightgbm", {**TREES, "mc": [0, 1, -1]}, {"encode": "one-hot"}),
        Space("tree", {"monotonic_cst": [[0, 0, 1, -1]]}),
        Space(HistGradientBoostingRegressor(max_iter=15, monotonic_cst=[0, 0, 1, -1])),
    ],
    ids=["inputs", "with the target", "used columns", "tree", "own estimator"],
)
def test_positions_are_the_files_columns(frame, space, tmp_path):
    assert_monotone(run(frame, tmp_path, space=space).model, frame)


def test_a_list_that_a_run_of_format_1_wrote_for_the_prepared_columns_stays_as_it_is():
    features = (Feature("region", ("north", "south", "east")), Feature("age"))
    schema = Schema(features, "premium", "regression", (), columns=("region", "age", "premium"))
    params = {"monotonic_cst": [0, 0, 0, 1]}
    assert with_constraints(params, FAMILIES["tree"], schema, sources=(0, 0, 0, 1)) == params


def test_a_run_without_constraints_is_not_monotone_and_shares_no_results(frame, tmp_path):
    free = run(frame, tmp_path / "free", space=Space("lightgbm", TREES))
    assert steps(free.model, frame, "age").min() < -1
    run(frame, tmp_path / "up", space=Space("lightgbm", TREES), monotone="age=up")
    fingerprints = {json.loads((tmp_path / name / "run.json").read_text())["fingerprint"] for name in ("free", "up")}
    assert len(fingerprints) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": "age"}, "COL=up or COL=down"),
        ({"monotone": "agee=up"}, "Did you mean 'age'"),
        ({"monotone": "region=up"}, "categories"),
        ({"monotone": "policy=up"}, "does not use it"),
        ({"monotone": "premium=up"}, "is the target"),
        ({"monotone": ["age=up", "age=down"]}, "both directions"),
        ({"monotone": "age=up", "target": "region"}, "4 classes"),
        ({"monotone": "age=up", "space": "svc"}, "svc cannot promise"),
        ({"space": Space("lightgbm", {"mc": [1, 0]})}, "4 columns besides the target"),
        ({"monotone": "age=up", "space": Space("lightgbm", {"mc": [0, 0, -1, 0]})}, "opposite directions"),
    ],
)
def test_a_promise_that_cannot_be_kept_is_refused(frame, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(frame, tmp_path, **{"space": Space("tree"), **options})


@pytest.mark.parametrize(
    ("family", "name", "unsafe", "safe"),
    [
        ("xgboost", "objective", "reg:absoluteerror", "reg:squarederror"),
        ("lightgbm", "path_smooth", 5, 0),
        ("lightgbm", "monotone_constraints_method", "advanced", "basic"),
    ],
)
def test_a_recipe_that_would_break_the_promise_fails(frame, family, name, unsafe, safe, tmp_path):
    found = run(frame, tmp_path, space=Space(family, {**TREES, name: [unsafe, safe]}), monotone="age=up")
    assert len(found.leaderboard) == 1 and found.winner.params[name] == safe
    assert "cannot keep a monotone constraint" in found.summary.failures[0]["cause"]
