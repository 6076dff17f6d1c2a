"""--weight and a metric's columns, from the table to the saved model."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import search
from search.cli import main
from search.running.options import Options
from search.running.setup import set_up
from spaces.loading import load_spaces

QUICK = {"space": search.Space("logistic", {"C": [0.1, 1]}), "cpus": 1, "folds": 3, "progress": False}


def population(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    fraud = random.random(rows) < expit(2 * frame.a + frame.b - 4.5)
    return frame.assign(amount=random.gamma(2, 20, rows).round(2), y=np.where(fraud, "fraud", "fine"))


def sampled(frame):
    """Keep one negative in 25, which makes the positives the commoner class."""
    kept = frame[(frame.y == "fraud") | (np.arange(len(frame)) % 25 == 0)]
    return kept.assign(w=np.where(kept.y == "fraud", 1, 25))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weighted") / "sampled.csv"
    sampled(population(100_000, 0)).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def result(file):
    options = {"weight": "w", "metric": "cost:fn=amount,fp=5", "holdout": 0.2, "out": file.with_name("run")}
    return search.run(file, "y", **options, **QUICK)


def test_promises_from_sampled_negatives_hold_on_the_population(result):
    everyone = population(100_000, 1)
    with pytest.warns(UserWarning, match="no column 'w', so each row counts once"):
        found = result.evaluate(everyone)
    assert result.summary.positive == "fraud"
    assert result.expected.low < found["score"] < result.expected.high
    assert result.summary.holdout["score"] == pytest.approx(found["score"], rel=0.25)
    assert result.winner.metrics["precision"] == pytest.approx(found["metrics"]["precision"], rel=0.1)
    assert result.predict(everyone).probability.mean() == pytest.approx((everyone.y == "fraud").mean(), rel=0.06)


def test_evaluate_weighs_the_rows_and_reads_their_costs(result, file, capsys):
    table = pd.read_csv(file)
    flagged, fraud = result.model.predict(table.drop(columns="w")) == "fraud", table.y == "fraud"
    cost = np.average(np.where(flagged, 5 * ~fraud, table.amount * fraud), weights=table.w)
    assert main(["evaluate", str(result.folder), str(file), "--format", "json"]) == 0
    by_values = result.evaluate(table.drop(columns=["w", "y"]), table.y, weight=table.w.to_numpy())
    for found in (json.loads(capsys.readouterr().out), by_values):
        assert found["score"] == pytest.approx(cost)
        assert found["metrics"]["f1"] == pytest.approx(sk.f1_score(fraud, flagged, sample_weight=table.w))
    with pytest.raises(search.InputError, match="negative"):
        result.evaluate(table, weight=-table.w)


def test_a_stored_run_ranks_by_weight_and_resumes(result, file, tmp_path):
    ranked = search.load(result.folder).rank_by("roc_auc")
    folds = ranked.out_of_fold().groupby("fold")
    areas = [sk.roc_auc_score(own.actual == "fraud", own.probability, sample_weight=own.weight) for _, own in folds]
    assert ranked.winner.score == pytest.approx(np.mean(areas))
    assert result.resume(progress=False, cpus=1).summary.holdout == result.summary.holdout
    pd.read_csv(file).assign(w=1).to_csv(tmp_path / "other.csv", index=False)
    assert main(["resume", str(result.folder), "--data", str(tmp_path / "other.csv")]) == 2


def test_values_for_each_row_weigh_an_array_and_text_labels_stay_text(tmp_path):
    table = sampled(population(5000, 0))
    x, y, weights = table[["a", "b"]].to_numpy(), np.where(table.y == "fraud", "1", "0"), table.w.to_numpy()
    options = QUICK | {"space": search.Space(LogisticRegression()), "out": tmp_path / "run"}
    model = search.run(x, y, weight=weights, **options).model
    plain = LogisticRegression().fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(x), plain.predict_proba(x), atol=1e-6)
    assert model.classes_.tolist() == ["0", "1"]
    found = model.evaluate(x, y, weights)["metrics"]["precision"]
    assert found == pytest.approx(sk.precision_score(y, model.predict(x), pos_label="1", sample_weight=weights))


def set_up_on(frame, spaces=("logistic",), **options):
    return set_up(Options.of({"target": "y", **options}), load_spaces(spaces), frame, warm_up=False)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], pd.Categorical([3, 4]), np.array([0, 1], object)])
def test_labels_that_were_not_text_do_not_become_text(labels):
    frame = population(100, 0).assign(y=pd.Series(labels).iloc[np.arange(100) % 2].array)
    assert not set_up_on(frame).table.schema.text_labels


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda table: table.w.where(table.a < 2, -1), {}, "'w' is negative in"),
        (lambda table: table.w.where(table.a < 2), {}, "'w' is missing or not a number"),
        (lambda table: table.w.where(table.a < 2, np.inf), {}, "'w' is missing or not a number"),
        (lambda table: table.y, {}, "'w' is missing or not a number"),
        (lambda table: 0, {}, "0 in every row"),
        (lambda table: table.w * (table.y == "fine"), {}, "0 in every row of the class 'fraud'"),
        (lambda table: table.w, {"weight": "ww"}, "Did you mean 'w'"),
        (lambda table: table.w, {"weight": "y"}, "is the target"),
        (lambda table: table.w, {"metric": "cost:fn=amuont,fp=1"}, "Did you mean 'amount'"),
        (lambda table: table.w, {"spaces": [search.Space(KNeighborsClassifier())]}, "takes no sample weights"),
    ],
)
def test_bad_weights_are_refused_before_any_fit(spoil, options, message):
    table = sampled(population(3000, 0))
    with pytest.raises(search.InputError, match=message):
        set_up_on(table.assign(w=spoil(table)), **{"weight": "w", **options})


def test_a_holdout_file_brings_its_own_weights(file):
    table = set_up_on(sampled(population(3000, 1)), weight="w", holdout=str(file), metric="cost:fn=amount,fp=5").table
    np.testing.assert_array_equal(table.holdout_weighing.weights, pd.read_csv(file).w)
    np.testing.assert_allclose(table.holdout_weighing.columns["amount"], pd.read_csv(file).amount)
    assert [feature.name for feature in table.schema.features] == ["a", "b", "amount"]
