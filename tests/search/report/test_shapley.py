from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor

from objectives.model.model import Ensemble, ModelFolder, write_model
from objectives.tasks.unit import FinalFit
from search.report import shapley
from search.report.budget import Budget
from search.report.examples import Examples
from search.report.explanations import Explanations
from search.report.saved_model import importances
from search.report.shapley import Explainer
from search.report.subject import Subject
from search.report.surrogate import Surrogate
from search.results.folder import RunFolder
from search.results.leaderboard import leaderboard
from search.running.options import Options
from search.running.setup import set_up
from spaces import Space

TREES = {"n_estimators": 10}
UNCLIPPED = {"non_negative": False}
BEHAVIOURS = [f"{name}_CrudePrev" for name in ("BINGE", "CSMOKING", "LPA", "OBESITY", "SLEEP")]


@pytest.fixture
def fitted(tmp_path):
    """A saved model of the table's last column, and the table's rows."""

    def fitted(frame, space):
        setup = set_up(Options(target=frame.columns[-1]), [space], frame, warm_up=False)
        candidate, table = space.sample(np.random.default_rng(0)), setup.table
        ensemble = Ensemble({candidate.id: 1.0}, 0.5 if table.schema.task == "binary" else None)
        trained = setup.evaluator.fitter.on_all_rows(FinalFit(candidate))
        write_model(tmp_path / "model", table.schema, {}, {"winner": ensemble}, [trained])
        model = ModelFolder(tmp_path / "model").load()
        rows = np.arange(1, len(table.x) + 1)
        return model, Examples(table.schema, rows, table.x, table.targets.y, model.scores(table.x), ensemble.cut)

    return fitted


def with_target(table, task):
    dose = table.iloc[:, 0]
    by_task = {
        "binary": table["state"],
        "multiclass": np.array(["low", "middle", "high"])[np.digitize(dose, [-0.3, 1])],
        "regression": np.exp(dose / 2 + table["ward"] / 4),
    }
    return table.assign(state=by_task[task])


@pytest.mark.parametrize(
    ("task", "space", "is_own"),
    [
        *(
            (task, Space(family, TREES), True)
            for task in ("binary", "multiclass")
            for family in ("xgboost", "lightgbm")
        ),
        ("regression", Space("xgboost", TREES), True),
        ("regression", Space("xgboost", {**TREES, "objective": "count:poisson"}), False),
        ("binary", Space("lightgbm", TREES, {"balance": "weights", "encode": "one-hot"}), True),
        ("multiclass", Space("logistic", {}, {"balance": "weights"}), True),
        ("regression", Space("logistic", {}, UNCLIPPED), True),
        ("multiclass", Space("forest", TREES), False),
        ("binary", Space("svc"), False),
    ],
)
def test_values_add_up_to_the_models_output(fitted, table, task, space, is_own):
    model, examples = fitted(with_target(table, task), space)
    explainer = Explainer(model, examples.x, examples.scores)
    shares = explainer(examples.x[:20])
    total = shares.sum(axis=2)
    total = expit(total) if explainer.in_log_odds else total
    assert explainer.is_own == is_own
    # XGBoost works in single precision.
    np.testing.assert_allclose(total.squeeze(), model.scores(examples.x[:20]), atol=1e-5)
    assert np.abs(shares[:, :, :-1]).mean(axis=(0, 1)).argmax() == 0


def test_walks_are_exact_for_a_linear_model_and_add_up_in_longer_steps(fitted, table, monkeypatch):
    model, examples = fitted(with_target(table, "regression"), Space("logistic", {}, UNCLIPPED))
    explainer, x = Explainer(model, examples.x, examples.scores), examples.x[:5]
    wanted = explainer(x) - explainer(explainer.background).mean(axis=0)
    explainer.is_own = False
    np.testing.assert_allclose(explainer(x)[..., :-1], wanted[..., :-1], atol=1e-5)
    monkeypatch.setattr(shapley, "MOST_CELLS", 1)
    np.testing.assert_allclose(explainer(x).sum(axis=2)[:, 0], model.scores(x), atol=1e-5)


def test_rare_outcomes_do_not_tilt_the_overall_sizes(fitted, table):
    model, examples = fitted(table, Space("logistic"))
    found = Explanations(SimpleNamespace(model=model), examples).overall(Budget(float("inf")))
    every = np.abs(Explainer(model, examples.x, examples.scores)(examples.x)[:, 0, :-1]).mean(axis=0)
    assert found["is_exact"]
    assert found["sizes"] == pytest.approx(sorted(every, reverse=True), rel=0.05)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_surrogate_comes_close_to_a_linear_models_exact_values(fitted, table, task):
    model, examples = fitted(with_target(table, task), Space("logistic", {"C": 0.05}, UNCLIPPED))
    exact, surrogate = Explainer(model, examples.x, examples.scores)(examples.x), Surrogate(examples)
    shares = surrogate(np.arange(len(examples.y)))
    assert np.corrcoef(shares[..., :-1].ravel(), exact[..., :-1].ravel())[0, 1] > 0.9
    outputs, left = exact.sum(axis=2), (exact - shares).sum(axis=2)
    assert surrogate.fidelity == pytest.approx(1 - left.var(axis=0).sum() / outputs.var(axis=0).sum(), abs=1e-4)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "houses"])
def test_the_models_that_are_fitted_again_give_the_stored_out_of_fold_predictions(request, task):
    with RunFolder(request.getfixturevalue(task)) as run:
        subject = Subject(run, leaderboard([run]))
        examples = subject.examples
        models = Explanations(subject, examples).fold_models
        for fold in range(run.targets.folds):
            rows = models.fold_of == fold
            again = models.explainer(fold).model.scores(examples.x[rows])
            np.testing.assert_allclose(again, examples.scores[rows], rtol=1e-6, atol=1e-6)


def test_a_blend_adds_up_in_probability(fitted, table, tmp_path):
    first, examples = fitted(table, Space("logistic"))
    (tmp_path / "model").rename(tmp_path / "first")
    members = (*first.members, *fitted(table, Space("lightgbm", TREES))[0].members)
    members[0].weight, members[1].weight = 0.3, 0.7
    blend = replace(first, members=members)
    explainer = Explainer(blend, examples.x, examples.scores)
    assert (explainer.is_own, explainer.in_log_odds) == (True, False)
    np.testing.assert_allclose(explainer(examples.x[:20]).sum(axis=2)[:, 0], blend.scores(examples.x[:20]), atol=1e-6)


def test_a_linear_models_importance_is_the_effect_on_its_predictions(fitted):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"strong": random.normal(size=600), "weak": random.normal(size=600), "noise": ["a", "b"] * 300}
    )
    frame["y"] = 3 * frame["strong"] - frame["weak"] + random.normal(size=600) / 10
    frame.loc[:2, "noise"], frame.loc[:2, "y"] = "rare", frame["y"][:3] + 6
    found = importances(*fitted(frame, Space("logistic")))
    assert found["names"] == ["strong", "weak", "noise"]
    assert found["values"][:2] == pytest.approx([3 * frame["strong"].std(), -frame["weak"].std()], rel=0.05)


def test_importance_is_the_librarys_on_the_cities_table(fitted, data):
    frame = pd.read_csv(data / "500_Cities_CDC.csv")[[*BEHAVIOURS, "CANCER_CrudePrev"]]
    found = importances(*fitted(frame, Space("forest", {"n_estimators": 30})))
    plain = RandomForestRegressor(30, random_state=0).fit(frame[BEHAVIOURS], frame["CANCER_CrudePrev"])
    wanted = dict(zip(BEHAVIOURS, plain.feature_importances_, strict=True))
    assert dict(zip(found["names"], found["values"], strict=True)) == pytest.approx(wanted, rel=1e-5)
