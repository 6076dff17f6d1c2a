"""Every objective and parameter that a booster's space accepts, against the library's own estimator."""

import json

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit, softmax

from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from objectives.private.lightgbm import names_for
from spaces import InputError, Space
from spaces.families import FAMILIES

TREES = 12
OBJECTIVES = {
    ("lightgbm", "binary"): "binary cross_entropy regression",
    ("lightgbm", "multiclass"): "multiclass softmax multiclassova ovr",
    ("lightgbm", "regression"): "regression l1 huber fair poisson quantile mape gamma tweedie",
    ("xgboost", "binary"): "binary:logistic reg:logistic binary:hinge",
    ("xgboost", "multiclass"): "multi:softprob multi:softmax binary:logistic",
    ("xgboost", "regression"): "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "count:poisson reg:gamma reg:tweedie survival:cox",
}
RECIPES = [
    *((family, task, {"objective": name}) for (family, task), text in OBJECTIVES.items() for name in text.split()),
    ("lightgbm", "binary", {"objective": "cross_entropy_lambda", "learning_rate": 0.01}),
    ("lightgbm", "binary", {"sigmoid": 2.0}),
    ("lightgbm", "binary", {"data_sample_strategy": "goss", "subsample": 0.5, "learning_rate": 0.3}),
    ("lightgbm", "binary", {"boosting_type": "goss", "subsample": 0.5, "top_rate": 0.4, "learning_rate": 0.3}),
    ("lightgbm", "binary", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0.1}),
    ("lightgbm", "binary", {"boosting_type": "rf", "subsample": 0.5}),
    ("lightgbm", "binary", {"neg_bagging_fraction": 0.5}),
    ("lightgbm", "binary", {"is_unbalance": True}),
    ("lightgbm", "multiclass", {"class_weight": "balanced"}),
    ("lightgbm", "regression", {"objective": "tweedie", "tweedie_variance_power": 1.2}),
    ("lightgbm", "regression", {"reg_sqrt": True}),
    ("lightgbm", "regression", {"min_data_in_bin": 40}),
    ("lightgbm", "regression", {"subsample_for_bin": 50}),
    ("lightgbm", "regression", {"use_missing": False}),
    ("lightgbm", "regression", {"zero_as_missing": True}),
    ("lightgbm", "regression", {"enable_bundle": False}),
    ("lightgbm", "regression", {"linear_tree": True, "linear_lambda": 1.0}),
    ("xgboost", "binary", {"tree_method": "exact"}),
    ("xgboost", "binary", {"tree_method": "approx", "max_bin": 16}),
    ("xgboost", "binary", {"booster": "dart", "rate_drop": 0.3}),
    ("xgboost", "binary", {"num_parallel_tree": 2, "subsample": 0.5}),
    ("xgboost", "binary", {"sampling_method": "gradient_based", "subsample": 0.5}),
    ("xgboost", "regression", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
]


def make_fold(task):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3))
    value = np.exp(x @ [0.5, 0.3, -0.3] + random.normal(0, 0.3, 400))
    x[::7, 0], x[::5, 1] = np.nan, 0
    cuts = {"binary": [1.3], "multiclass": [0.8, 1.8], "regression": []}[task]
    y = np.digitize(value, cuts) if cuts else value
    return Fold(task, len(cuts) + 1 if cuts else 0, x[:300], y[:300], None, x[300:], (0, 0, 0))


def scored_and_saved(family, fold, params, folder):
    """A default fit goes first, so that the fold's cached data set is there to be wrongly reused."""
    learner, fit = learner_for(FAMILIES[family]), Fit(params, (3, TREES), fold, seed=3, save_to=folder)
    learner.train([Fit({}, (1,), fold, seed=3), fit])
    assert fit.failure is None
    predict = learner.load(folder, fold.task, fold.classes).predict
    saved, in_a_large_batch = predict(fold.held_x), predict(np.tile(fold.held_x, (11, 1)))
    np.testing.assert_allclose(in_a_large_batch[: len(saved)], saved, rtol=1e-12)
    return fit.scores, saved


@pytest.mark.parametrize(("family", "task", "params"), RECIPES, ids=str)
def test_a_recipe_is_scored_and_saved_as_the_librarys_class_fits_it(family, task, params, tmp_path):
    Space(family, params)
    fold, names = make_fold(task), {}
    scored, saved = scored_and_saved(family, fold, params, tmp_path)
    for stop in (3, TREES):
        exec(learner_for(FAMILIES[family]).plain_code({**params, "n_estimators": stop, "n_jobs": 1}, task, 3), names)
        model = names["model"].fit(fold.x, fold.y)
        plain = model.predict(fold.held_x) if task == "regression" else model.predict_proba(fold.held_x)
        # XGBoost works in single precision.
        np.testing.assert_allclose(scored[stop], plain[:, 1] if task == "binary" else plain, rtol=1e-5)
    np.testing.assert_allclose(saved, scored[TREES], rtol=1e-5)


def own_loss(task):
    def gradients(y, raw):
        if task == "regression":
            return raw - y, np.ones_like(raw)
        chances = expit(raw) if task == "binary" else softmax(raw, axis=1)
        return chances - (y if task == "binary" else np.eye(3)[y.astype(int)]), chances * (1 - chances)

    return gradients


@pytest.mark.parametrize(("family", "task"), OBJECTIVES)
def test_a_users_own_loss_is_saved_as_it_was_scored(family, task, tmp_path):
    scored, saved = scored_and_saved(family, make_fold(task), {"objective": own_loss(task)}, tmp_path)
    np.testing.assert_allclose(saved, scored[TREES], rtol=1e-5)


def test_lightgbms_names_and_aliases_are_the_librarys():
    family = FAMILIES["lightgbm"]
    fitted = lightgbm.train({"verbose": -1}, lightgbm.Dataset(np.eye(3), [0, 1, 2]), 1)
    groups = [names_for(main) for main in lightgbm.Booster(model_str=fitted.model_to_string()).params]
    groups.append(names_for("monotone_constraints"))  # The file leaves an empty list out.
    for name in set(family.parameters) - {"class_weight"}:
        ours = {name, *(alias for alias, meant in family.aliases.items() if meant == name)}
        assert ours in groups, name
    assert set(family.aliases.values()) <= set(family.parameters)


def test_xgboosts_aliases_set_the_parameter_that_they_stand_for():
    def settings(params):
        booster = xgboost.train(params, xgboost.DMatrix(np.eye(3), [0, 1, 2]), 1)
        return json.loads(booster.save_config())["learner"]["gradient_booster"]["tree_train_param"]

    aliases = {alias: name for alias, name in FAMILIES["xgboost"].aliases.items() if name != "n_estimators"}
    assert len(aliases) == 4
    for alias, name in aliases.items():
        assert settings({alias: 0.25}) == settings({name: 0.25}) != settings({})


@pytest.mark.parametrize(
    ("family", "alias", "name"), [("lightgbm", "lambda_l1", "reg_alpha"), ("xgboost", "num_round", "n_estimators")]
)
def test_an_alias_gives_the_same_candidate_and_two_names_are_refused(family, alias, name):
    assert Space(family, {alias: [1, 2]}).to_json() == Space(family, {name: [1, 2]}).to_json()
    with pytest.raises(InputError, match="two names for one parameter"):
        Space(family, {alias: 1, name: 1})


@pytest.mark.parametrize(
    ("name", "message"), [("lambda_l11", "Did you mean 'lambda_l1'"), ("early_stopping_rounds", "set by the run")]
)
def test_a_refused_name_gets_the_right_advice(name, message):
    with pytest.raises(InputError, match=message):
        Space("lightgbm", {name: 1})
