import io
import json
import shutil
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import search
from search.api.model import typed_labels
from search.api.starting import RunOptions
from search.running.options import Options

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TINY = {"space": search.Space("lightgbm", {"n_estimators": [3, 9]}), "folds": 3, "progress": False}


def test_python_and_the_command_agree(result, frame, cli, tmp_path):
    printed = json.loads(cli("leaderboard", result.folder, "--format", "json").stdout)
    loaded = search.load(result.folder)
    assert loaded.leaderboard.id.tolist() == [row["id"] for row in printed["candidates"]]
    pd.testing.assert_frame_equal(loaded.leaderboard, result.leaderboard)
    assert vars(loaded.expected) == printed["expected"]
    frame.to_csv(file := tmp_path / "rows.csv", index=False)
    written = pd.read_csv(io.StringIO(cli("predict", result.folder, file).stdout))
    pd.testing.assert_frame_equal(loaded.predict(frame), written.set_axis(frame.index), check_dtype=False)


def test_every_option_of_the_command_is_in_the_signature():
    assert set(RunOptions.__annotations__) - {"config"} == {field.name for field in fields(Options)} - {
        "data",
        "target",
    }


def test_out_of_fold_predictions_line_up_with_the_users_rows(result, frame):
    found = result.out_of_fold()
    assert found.index.tolist() == list(range(1, len(frame)))
    rows = frame.iloc[found.index]
    assert found.actual.tolist() == rows.churn.tolist()
    model, folds = (
        LGBMClassifier(**result.winner.params, verbose=-1, n_jobs=1),
        StratifiedKFold(3, shuffle=True, random_state=0),
    )
    x = rows.drop(columns="churn").astype({"plan": "category"})
    np.testing.assert_allclose(
        found.probability, cross_val_predict(model, x, rows.churn, cv=folds, method="predict_proba")[:, 1], atol=1e-6
    )


def test_a_re_ranking_carries_through_to_the_model_and_its_export(result, frame, tmp_path):
    ranked = result.rank_by("log_loss")
    folds = ranked.out_of_fold().groupby("fold")
    assert ranked.winner.score == pytest.approx(np.mean([log_loss(fold.actual, fold.probability) for _, fold in folds]))
    assert ranked.leaderboard.score.is_monotonic_increasing
    at_half = result.rank_by("recall", cut=0.5)
    exported = search.load(at_half.export(tmp_path / "model"))
    assert exported.model.cut == 0.5
    pd.testing.assert_frame_equal(exported.predict(frame), result.predict(frame, model=at_half.winner.id, cut=0.5))
    with pytest.raises(search.InputError, match="exported model"):
        _ = exported.leaderboard


def test_any_candidate_can_be_fitted_once_the_table_is_given_again(result, frame):
    last = result.leaderboard.id.iloc[-1]
    with pytest.raises(search.InputError, match="table in memory"):
        search.load(result.folder).predict(frame, model=last)
    again = search.load(result.folder, data=frame).predict(frame, model=last[:8])
    pd.testing.assert_frame_equal(again, result.predict(frame, model=last))
    assert not again.equals(result.predict(frame))


def test_evaluate_counts_at_the_saved_cut(result, frame):
    rows = frame.iloc[1:]
    found = result.evaluate(rows)
    assert found["metrics"]["recall"] == pytest.approx(
        recall_score(rows.churn, result.model.predict(rows), pos_label="yes")
    )
    assert result.evaluate(rows.drop(columns="churn"), rows.churn.tolist()) == found


def test_unseen_categories_are_warned_of(result, frame):
    with pytest.warns(UserWarning, match="plan"):
        result.predict(frame.assign(plan=["platinum", *frame.plan[1:]]))


@pytest.mark.parametrize("target", [np.arange(90) % 2 == 0, np.arange(90) % 3 * 10, np.linspace(0, 1, 90)])
def test_arrays_go_in_and_the_same_kind_of_values_come_out(target, tmp_path):
    x = np.random.default_rng(0).normal(size=(90, 3)) + target[:, None]
    found = search.run(x, target, group=np.arange(90) // 3, out=tmp_path / "run", **TINY)
    assert found.model.predict(x).dtype.kind == target.dtype.kind
    np.testing.assert_array_equal(found.out_of_fold().actual, target)
    assert found.out_of_fold().groupby(np.arange(90) // 3).fold.nunique().max() == 1
    assert found.evaluate(x, target)["rows"] == 90
    if target.dtype.kind != "f":
        np.testing.assert_allclose(found.model.predict_proba(x).sum(axis=1), 1, atol=1e-6)
        assert sorted(found.model.classes_) == sorted(set(target))


def test_a_target_taken_from_the_table_is_not_also_an_input(frame, tmp_path):
    found = search.run(frame, frame.churn, out=tmp_path / "run", **TINY)
    assert len(found.predict(frame.drop(columns="churn"))) == len(frame)
    assert found.winner.score < 0.95


def test_labels_that_only_look_like_numbers_stay_text():
    assert typed_labels(["007", "8"]).tolist() == ["007", "8"]
    assert typed_labels(["1", "2.5"]).tolist() == [1, 2.5]


def test_resume_searches_on(frame, space, tmp_path):
    first = search.run(frame, "churn", space=space, folds=3, candidates=2, out=tmp_path / "run", progress=False)
    assert len(first.leaderboard) == 2
    assert len(first.resume(candidates=8, progress=False).leaderboard) == 8


@pytest.mark.parametrize(
    "options", [{"target": "chrun"}, {"metric": "f11"}, {"folds": 1}, {"time": "soon"}, {"space": "xgbost"}]
)
def test_bad_arguments_get_the_commands_message(options, frame, tmp_path, capsys, monkeypatch):
    from search import cli

    frame.to_csv(file := tmp_path / "rows.csv", index=False)
    options = {"target": "churn", "out": tmp_path / "run", **options}
    with pytest.raises(search.InputError) as raised:
        search.run(file, **options)
    monkeypatch.setattr(cli.signal, "signal", lambda *given: None)
    assert cli.main(["run", str(file), *(f"--{name}={value}" for name, value in options.items())]) == 2
    assert capsys.readouterr().err == f"Error: {raised.value}\n"
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": [0, 1]}, "a value for each row"),
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"space": {"max_depth": [2]}}, "needs a family"),
        ({"metric": lambda y, scores: 0}, "needs a name"),
        ({"holdout": pd.DataFrame({"a": [1]})}, "a share of the rows or a file"),
        ({"table": 5}, "not this int"),
        ({"data": "rows.csv"}, "first argument"),
    ],
)
def test_mistakes_that_only_python_allows_are_input_errors_too(options, words, frame, tmp_path):
    with pytest.raises(search.InputError, match=words):
        search.run(**{"table": frame, "target": "churn", "out": tmp_path / "run", **options})
    with pytest.raises(search.InputError, match="holds no run"):
        search.load(tmp_path)


def test_the_display_holds_the_headline_and_users_text_stays_text(result, tmp_path):
    shutil.copytree(result.folder, folder := tmp_path / "<i>run")
    html = search.load(folder)._repr_html_()
    assert result.winner.id in html
    assert f"{result.expected.score:.4f}" in html
    assert "&lt;i&gt;run" in html
    assert "<i>" not in html
    assert result.winner.id in repr(result)
    assert result.winner.id[:8] in result.report().read_text()


def test_a_model_is_used_without_ray_and_importing_is_instant(result, frame, tmp_path, pytestconfig):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    code = f"""
import sys, search
assert "numpy" not in sys.modules
found, rows = search.load({str(result.folder)!r}), {str(tmp_path / "rows.csv")!r}
exported = search.load(found.export({str(tmp_path / "model")!r}))
unwanted = {{"ray", "optuna", "xgboost"}}
print(len(exported.predict(rows)), found.evaluate(rows)["rows"], sorted(unwanted & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.stdout == "240 239 []\n", done.stderr
