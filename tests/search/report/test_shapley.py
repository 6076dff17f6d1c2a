import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestRegressor

from objectives.model.model import Ensemble, ModelFolder, write_model
from objectives.tasks.unit import FinalFit
from search.report import shapley
from search.report.budget import Budget
from search.report.explanations import contributions, importances
from search.report.shapley import Explainer
from search.report.subject import Examples
from search.running.options import Options
from search.running.setup import set_up
from spaces import Space

TREES = {"n_estimators": 10}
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
        ("regression", Space("logistic"), True),
        ("multiclass", Space("forest", TREES), False),
        ("binary", Space("svc"), False),
    ],
)
def test_values_add_up_to_the_models_output(fitted, table, task, space, is_own):
    model, examples = fitted(with_target(table, task), space)
    explainer = Explainer(model, examples.x, examples.scores)
    shares = explainer(examples.x[:20])
    total = shares.sum(axis=2)
    if explainer.unit == "log-odds":
        total = expit(total) if task == "binary" else softmax(total, axis=1)
    assert explainer.is_own == is_own
    # XGBoost works in single precision.
    np.testing.assert_allclose(total.squeeze(), model.scores(examples.x[:20]), atol=1e-5)
    assert np.abs(shares[:, :, :-1]).mean(axis=(0, 1)).argmax() == 0


def test_walks_are_exact_for_a_linear_model_and_add_up_in_longer_steps(fitted, table, monkeypatch):
    model, examples = fitted(with_target(table, "regression"), Space("logistic"))
    explainer, x = Explainer(model, examples.x, examples.scores), examples.x[:5]
    wanted = explainer(x) - explainer(explainer.background).mean(axis=0)
    explainer.is_own = False
    np.testing.assert_allclose(explainer(x)[..., :-1], wanted[..., :-1], atol=1e-5)
    monkeypatch.setattr(shapley, "MOST_CELLS", 1)
    np.testing.assert_allclose(explainer(x).sum(axis=2)[:, 0], model.scores(x), atol=1e-5)


def test_rare_outcomes_do_not_tilt_the_overall_sizes(fitted, table):
    model, examples = fitted(table, Space("logistic"))
    found = contributions(model, examples, True, Budget(float("inf")))
    every = np.abs(Explainer(model, examples.x, examples.scores)(examples.x)[:, 0, :-1]).mean(axis=0)
    assert found["sizes"] == pytest.approx(sorted(every, reverse=True), rel=0.05)
    for row in found["rows"]:
        output = model.scores(examples.x[[int(row["number"]) - 1]])[0]
        assert expit(row["base"] + sum(row["shares"])) == pytest.approx(output, abs=1e-5)


def test_importance_is_the_librarys_on_the_cities_table(fitted, data):
    frame = pd.read_csv(data / "500_Cities_CDC.csv")[[*BEHAVIOURS, "CANCER_CrudePrev"]]
    found = importances(fitted(frame, Space("forest", {"n_estimators": 30}))[0])
    plain = RandomForestRegressor(30, random_state=0).fit(frame[BEHAVIOURS], frame["CANCER_CrudePrev"])
    wanted = dict(zip(BEHAVIOURS, plain.feature_importances_, strict=True))
    assert dict(zip(found["names"], found["values"], strict=True)) == pytest.approx(wanted, rel=1e-5)
