"""Free text as an input."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import search
from objectives.prepare.text import PENALTIES, text_model
from objectives.prepare.training import Training
from objectives.table.loading import load_table
from objectives.table.options import TableOptions
from objectives.table.texts import TOKEN

TREES = search.Space("lightgbm", {"n_estimators": [20, 30], "num_leaves": [4]})
QUICK = {"space": TREES, "metric": "roc_auc", "cpus": 1, "backend": "inline", "progress": False}


def memos(rows, seed):
    """Twenty of the 300 words are commoner in fraud."""
    random = np.random.default_rng(seed)
    fraud = random.random(rows) < 0.3
    words = np.where(
        fraud[:, None] & (random.random((rows, 8)) < 0.4), *random.integers([[[20]], [[300]]], size=(2, rows, 8))
    )
    memo = [" ".join(f"zq{word}é" for word in row[: random.integers(5, 9)]) for row in words]
    frame = pd.DataFrame({"memo": memo, "amount": random.normal(size=rows), "fraud": fraud.astype(int)})
    frame.loc[::50, "memo"] = None
    return frame


def training_of(frame, **more):
    table = load_table(frame, TableOptions(target="fraud", shuffle=True))
    return Training(table.x, table.targets.y, table.schema.levels, "binary", 0, texts=table.texts, **more)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    memos(800, 0).to_csv(folder / "memos.csv", index=False)
    return search.run(folder / "memos.csv", "fraud", holdout=0.2, candidates=1, out=folder / "run", **QUICK)


def test_text_is_found_and_learnt_from(result):
    new = memos(1000, 1)
    assert roc_auc_score(new.fraud, result.predict(new).probability) == pytest.approx(result.winner.score, abs=0.05)
    assert result.winner.score > 0.8 and result.summary.holdout["score"] > 0.8
    assert result.evaluate(new)["score"] > 0.8


def test_with_shuffled_labels_text_scores_at_chance(tmp_path):
    frame = memos(2000, 0)
    frame["fraud"] = np.random.default_rng(0).permutation(frame.fraud)
    assert search.run(frame, "fraud", out=tmp_path / "run", **QUICK).winner.score == pytest.approx(0.5, abs=0.04)


def test_the_model_is_scikit_learns_ridge_on_tf_idf():
    frame = memos(500, 0)
    training = training_of(frame, weights=np.resize([0.5, 1.5], 500))
    vectorizer = TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    terms = vectorizer.fit_transform(frame.memo.fillna(""))
    y = training.y - np.average(training.y, weights=training.weights)
    found = text_model(training, 0)[0](training.texts, training.x[:, 0])
    for own, penalty in zip(found.T, PENALTIES, strict=False):
        expected = Ridge(penalty, fit_intercept=False).fit(terms, y, training.weights).predict(terms)
        assert np.corrcoef(own, expected)[0, 1] > 0.999  # The solver stops early, and a few hashes collide.
        assert own.std() == pytest.approx(expected.std(), rel=0.02)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_training_rows_inputs_do_not_depend_on_its_inner_folds_labels(ordered):
    training = training_of(memos(500, 0), clusters=np.arange(500) // 5, ordered=ordered)
    unseen = training.inner_fold >= 3 if ordered else training.inner_fold == 3
    y = training.y.copy()
    y[unseen] = y[unseen][::-1]
    before, after = text_model(training, 0)[1], text_model(replace(training, y=y), 0)[1]
    np.testing.assert_allclose(before[training.inner_fold == 3], after[training.inner_fold == 3], atol=1e-6)
    assert not np.allclose(before, after, atol=1e-3)


def test_odd_cells_are_predicted_alike_alone_and_together(result):
    cells = ["zq1é  zq2é\r\nzq3é", "zq1e\u0301 zq2é zq3é", None, "", "N/A", "never seen", "12", "x " * 50_000]
    rows = pd.DataFrame({"memo": cells, "amount": 0.0})
    together = result.predict(rows).probability
    assert together[0] == together[1] and together[2] == together[3] == together[4]
    assert [result.model.predict_proba([{"memo": cell, "amount": 0.0}])[0, 1] for cell in cells] == list(together)


def test_the_exported_script_predicts_the_same_and_holds_no_word(result, tmp_path):
    (new := memos(40, 2)).to_csv(tmp_path / "new.csv", index=False)
    folder = result.export(tmp_path / "model")
    printed = subprocess.check_output([sys.executable, folder / "predict.py", tmp_path / "new.csv"], cwd=tmp_path)
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(printed)).probability, result.predict(new).probability)
    assert not any("zq1é" in path.read_text().replace("\\u00e9", "é") for path in folder.rglob("*.json"))


def test_only_the_report_with_rows_shows_a_text(result, tmp_path):
    shared, private = (result.report(tmp_path / f"{rows}.html", rows).read_text() for rows in (False, True))
    assert "SHAP values, for the saved model" in shared and "of the cross-validation models" in shared
    assert "é zq" not in shared.replace("\\u00e9", "é")
    assert "é zq" in private.replace("\\u00e9", "é")


def test_a_run_with_text_resumes(result):
    resumed = result.resume(candidates=2, cpus=1, backend="inline", progress=False)
    assert len(resumed.leaderboard) == 2 and resumed.summary.holdout["score"] > 0.8


def test_text_can_be_named_and_need_not_have_spaces():
    random = np.random.default_rng(0)
    chinese = ["".join(map(chr, random.integers(0x4E00, 0x4E80, 12))) for _ in range(200)]
    frame = pd.DataFrame({"note": chinese, "kind": ["gift card", "cash"] * 100, "y": random.integers(2, size=200)})
    assert load_table(frame, TableOptions(target="y")).schema.text_columns == (0,)
    assert load_table(frame, TableOptions(target="y", text=("kind",))).schema.text_columns == (0, 1)
