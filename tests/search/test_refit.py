"""`refit`: the old model's settings on new rows."""

import json

import numpy as np
import pandas as pd
import pytest

import search
from spaces import InputError, Space

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HERE = {"cpus": 1, "backend": "inline", "progress": False}


def month(seed, rows=400):
    random = np.random.default_rng(seed)
    amount, plan = random.lognormal(3, 1, rows).round(2), random.choice(["Basic", "Plus", "Max"], rows)
    risk = np.log(amount) + (plan == "Max") + random.normal(0, 0.7, rows)
    columns = {"amount": amount, "plan": plan, "branch": random.integers(1, 5, rows), "noise": random.random(rows)}
    columns |= {"count": random.integers(1, 4, rows), "shop": random.integers(0, 40, rows)}
    return pd.DataFrame(columns).assign(status=np.where(risk > 3.8, "leaves", "stays"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    month(0).to_csv(folder / "rows.csv", index=False)
    options = {"weight": "count", "monotone": {"amount": "up"}, "group": "shop", "categorical": "branch"}
    options |= {"drop": "noise", "folds": 3, "seed": 7, "metric": "f1", "holdout": 0.2}
    space = Space("lightgbm", {"n_estimators": [5, 30], "num_leaves": 4})
    return search.run(folder / "rows.csv", "status", space=space, out=folder / "run", **options, **HERE), options


def test_a_refit_equals_a_run_of_the_same_settings_and_leaves_the_old_run_alone(old, cli, tmp_path):
    (found, options), before = old, contents(old[0].folder)
    month(1).drop(columns="noise").assign(extra=month(1).status).to_csv(tmp_path / "new.csv", index=False)
    done = cli("refit", found.folder, tmp_path / "new.csv", "--out", tmp_path / "new", "--cpus", 1)
    new, space = search.load(tmp_path / "new"), Space("lightgbm", found.winner.params)
    by_hand = search.run(month(1), "status", space=space, out=tmp_path / "by-hand", **options, **HERE)
    assert (new.winner.id, new.winner.score, new.model.cut) == (
        found.winner.id,
        by_hand.winner.score,
        by_hand.model.cut,
    )
    pd.testing.assert_frame_equal(new.predict(month(2)), by_hand.predict(month(2)))
    assert new.summary.holdout["rows"] == by_hand.summary.holdout["rows"]
    for figure in (found.winner.score, new.winner.score, found.model.cut, new.model.cut):
        assert f"{figure:.4f}" in next(line for line in done.stdout.splitlines() if line.startswith("Refit of"))
    assert contents(found.folder) == before


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("amount", lambda table: table.drop(columns="amount")),
        ("count", lambda table: table.drop(columns="count")),
        ("shop", lambda table: table.drop(columns="shop")),
        ("status", lambda table: table.replace({"status": {"leaves": "gone"}})),
        ("amount", lambda table: table.assign(amount=np.where(table.amount > 20, "high", "low"))),
        ("amount", lambda table: table.assign(amount=np.nan)),
        ("plan", lambda table: table.assign(plan=table.plan.map({"Basic": 1, "Plus": 2, "Max": 3}))),
    ],
)
def test_a_missing_or_changed_column_is_named(old, tmp_path, column, change):
    with pytest.raises(InputError, match=f"'{column}'"):
        old[0].refit(change(month(1)), tmp_path / "new", **HERE)
    assert not (tmp_path / "new").exists()


def test_the_old_folder_and_other_settings_are_refused(old, tmp_path):
    with pytest.raises(InputError, match="never changes"):
        old[0].refit(month(1), old[0].folder / "inside", **HERE)
    with pytest.raises(InputError, match="takes no 'folds'"):
        old[0].refit(month(1), tmp_path / "new", folds=2, **HERE)


def test_a_blend_keeps_its_members_and_weights_and_the_positive_class_stays(tmp_path):
    spaces = [Space("lightgbm", {"n_estimators": 30, "num_leaves": 3}), Space("logistic")]
    found = search.run(month(0), "status", space=spaces, folds=2, out=tmp_path / "old", **HERE)
    table = month(1, 900)
    table = table[(table.status == "leaves") | (table.index < 200)]
    new = found.refit(table.assign(amount=100 * table.amount), tmp_path / "new", "blend", **HERE)
    assert len(found.summary.blend["members"]) == 2
    assert new.summary.blend["members"] == found.summary.blend["members"]
    assert (new.summary.recommended, new.summary.positive) == ("blend", "leaves")
    assert new.summary.refit["score"] == found.summary.blend["score"]
    assert any("'amount' has moved" in warning for warning in new.summary.warnings)
    assert json.loads((new.folder / "model/model.json").read_text())["recommended"] == "blend"
