"""SearchCV against GridSearchCV. Scores must be equal to the last bit, or ties would be ordered differently."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_array
from sklearn import config_context, ensemble
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from xgboost import XGBClassifier, XGBRegressor

from objectives.sklearn.validation import Validation
from search import SearchCV

pytestmark = pytest.mark.filterwarnings("ignore")

X, CLASSES = make_classification(120, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
Y, VALUES = CLASSES % 2, X[:, 0] * X[:, 1] + CLASSES
WEIGHTS, GROUPS = np.random.default_rng(0).uniform(0.5, 2, len(X)), np.arange(len(X)) // 6
FRAME = pd.DataFrame(X, columns=list("abcdef")).assign(kind=pd.Categorical(np.array(list("xyz"))[GROUPS % 3]))

SAMPLED = {"subsample": [0.6, 1.0], "learning_rate": [0.1, 0.5]}
XGBOOST = {"n_estimators": [1, 3, 6], "max_depth": [1, 2, 4, 9, 0, None], "colsample_bylevel": [0.5, 1.0], **SAMPLED}
XGBOOST |= {"max_bin": [8, 256], "tree_method": ["hist", "exact"], "gamma": [0, 1.0], "num_parallel_tree": [1, 2]}
LIGHTGBM = {"n_estimators": [1, 3, 6], "min_child_samples": [3, 35], "colsample_bytree": [0.5, 1.0], **SAMPLED}
LIGHTGBM |= {"num_leaves": [3, 31], "max_bin": [8, 255], "subsample_freq": [0, 1], "reg_lambda": [0, 2.0]}
FOREST = {"n_estimators": [1, 2, 4], "max_depth": [1, 4, 30, None], "max_features": ["sqrt", 0.9, np.int64(3)]}
FOREST |= {"min_samples_leaf": [np.int64(2), 0.1], "bootstrap": [True, False], "max_leaf_nodes": [None, 5]}
QUIET = {"n_jobs": 1, "verbose": -1, "force_col_wise": True}
MODELS = [
    (XGBClassifier(n_estimators=4, n_jobs=1), XGBOOST | {"scale_pos_weight": [1, 3]}),
    (XGBRegressor(n_estimators=4, n_jobs=1, random_state=3), XGBOOST),
    (LGBMClassifier(n_estimators=4, **QUIET), LIGHTGBM | {"class_weight": [None, "balanced"]}),
    (LGBMRegressor(n_estimators=4, random_state=3, **QUIET), LIGHTGBM),
    (ensemble.RandomForestClassifier(3, random_state=1), FOREST | {"class_weight": ["balanced", "balanced_subsample"]}),
    (ensemble.RandomForestRegressor(3, random_state=1), FOREST),
    (ensemble.ExtraTreesClassifier(3, random_state=1), FOREST),
    (ensemble.GradientBoostingClassifier(n_estimators=3, random_state=1), {"n_estimators": [1, 4], **SAMPLED}),
    (ensemble.HistGradientBoostingRegressor(max_iter=3, random_state=1), {"max_iter": [1, 4], "max_features": [0.5]}),
    (LogisticRegression(), {"C": [0.01, 1, 100]}),
    (Ridge(), {"alpha": [0.1, 10]}),
]


def looks_inside(model, x, y):
    """A scorer that would notice a model with trees to spare, another's parameters, or a missing step."""
    last = model[-1] if isinstance(model, Pipeline) else model
    sizes = [last.get_params().get(name) or 0 for name in ("n_estimators", "max_depth", "max_iter")]
    return model.score(x, y) + sum(sizes) + getattr(last, "feature_importances_", [0])[0]


class DoublesInPlace(TransformerMixin, BaseEstimator):
    def fit(self, x, y=None):
        return self

    def transform(self, x):
        x *= 2
        return x


def assert_same(estimator, grid, x, y, fit_params=None, **arguments):
    ours, theirs = (
        kind(estimator, grid, **arguments).fit(x, y, **fit_params or {}) for kind in (SearchCV, GridSearchCV)
    )
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, values in theirs.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            np.testing.assert_array_equal(ours.cv_results_[key], values, err_msg=key)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert getattr(ours, "best_index_", None) == getattr(theirs, "best_index_", None)
    return ours


@pytest.fixture
def plain_fits(monkeypatch):
    """The candidates that were fitted by scikit-learn's own function, once for each fold."""
    seen, plain = [], Validation._plain
    monkeypatch.setattr(Validation, "_plain", lambda self, *at: seen.append(at[0].params) or plain(self, *at))
    return seen


@st.composite
def searches(draw):
    model, choices = draw(st.sampled_from(MODELS))

    def some(options, least=1, most=3):
        picked = draw(st.lists(st.integers(0, len(options) - 1), min_size=least, max_size=most, unique=True))
        return [options[position] for position in picked]

    def a_grid():
        names = {*some(list(choices)[:2], most=2), *some(list(choices), least=0, most=2)}
        return {prefix + name: some(choices[name], most=2) for name in sorted(names)} | steps

    prefix, steps = draw(st.sampled_from(["", "model__"])), {}
    if prefix:
        first = [("scale", StandardScaler()), ("twice", DoublesInPlace()), ("pca", PCA(4))]
        model = Pipeline([*first, ("model", model)])
        changes = [{"pca__n_components": [2, 5]}, {"twice": [DoublesInPlace(), None]}, {"scale": [MinMaxScaler()]}]
        steps = draw(st.sampled_from([{}, *changes]))
    if is_classifier(model):
        y, names = draw(st.sampled_from([Y, CLASSES])), ["neg_log_loss", "f1_macro"]
    else:
        y, names = VALUES, ["r2", "neg_mean_absolute_error"]
    scoring = draw(st.sampled_from([None, names[0], names, looks_inside, {"own": looks_inside, "theirs": names[1]}]))
    cv = draw(st.sampled_from([2, ShuffleSplit(2, random_state=0), TimeSeriesSplit(2), GroupKFold(2)]))
    fit_params = {"groups": GROUPS} | draw(st.sampled_from([{}, {f"{prefix}sample_weight": WEIGHTS}]))
    arguments = {"scoring": scoring, "cv": cv, "return_train_score": draw(st.booleans()), "refit": False}
    grid = [a_grid() for _ in range(draw(st.integers(1, 2)))]
    return model, grid, draw(st.sampled_from([X, FRAME.iloc[:, :6]])), y, fit_params, arguments


@settings(max_examples=60, phases=[Phase.generate])  # shrinking a failure would take minutes
@given(searches())
def test_any_search_gives_grid_search_cvs_scores(search):
    *positional, arguments = search
    assert_same(*positional, error_score="raise", **arguments)


@pytest.mark.parametrize(("model", "choices"), MODELS[:-2], ids=lambda value: type(value).__name__)
def test_trees_and_depths_are_shared_and_equal(model, choices, plain_fits):
    grid = dict(list(choices.items())[:2]) | {name: values[:1] for name, values in list(choices.items())[2:]}
    y = CLASSES if is_classifier(model) else VALUES
    assert_same(model, grid, X, y, {"sample_weight": WEIGHTS}, cv=2, scoring=looks_inside)
    assert not plain_fits


def test_one_xgboost_fit_answers_tree_counts_and_unreached_depths(monkeypatch):
    from objectives.sklearn import xgboost

    grown, boost = [], xgboost._boost
    monkeypatch.setattr(
        xgboost, "_boost", lambda params, *rest: grown.append(params["max_depth"]) or boost(params, *rest)
    )
    grid = {"n_estimators": [2, 5], "max_depth": [1, 20, 30]}
    assert_same(XGBClassifier(colsample_bylevel=0.5, n_jobs=1), grid, X, Y, cv=2, scoring="neg_log_loss")
    assert grown == [30, 1, 30, 1]


@pytest.mark.parametrize("model", [XGBClassifier(enable_categorical=True, n_jobs=1), LGBMClassifier(**QUIET)])
def test_categories_and_missing_values_reach_a_booster_as_they_are(model, plain_fits):
    frame = FRAME.assign(a=FRAME.a.where(FRAME.a > -1))
    assert_same(model, {"n_estimators": [2, 5]}, frame, pd.Series(GROUPS % 3 == 0).astype(int), cv=3, scoring="roc_auc")
    assert not plain_fits


def test_an_encoder_is_fitted_once_a_fold_and_sees_no_held_row(monkeypatch, plain_fits):
    fitted, fit_transform = [], TargetEncoder.fit_transform
    encoder = make_column_transformer((TargetEncoder(cv=KFold(3)), ["kind"]), remainder="passthrough")
    model = make_pipeline(encoder, LGBMClassifier(**QUIET))
    grid = {"lgbmclassifier__n_estimators": [2, 4], "lgbmclassifier__num_leaves": [2, 4]}
    assert_same(model, grid, FRAME, np.array(["no", "yes"])[Y], cv=3, scoring="neg_log_loss", return_train_score=True)
    monkeypatch.setattr(
        TargetEncoder, "fit_transform", lambda *rows: fitted.append(len(rows[1])) or fit_transform(*rows)
    )
    SearchCV(model, grid, cv=3, refit=False).fit(FRAME, Y)
    assert fitted == [80, 80, 80]
    assert not plain_fits


class OwnFit(XGBClassifier):
    def fit(self, x, y):
        self.learning_rate = 1 / self.n_estimators
        return super().fit(x, y)


HELD = {"eval_set": [(X[:30], 1 - Y[:30])]}


@pytest.mark.parametrize(
    ("model", "fit_params"),
    [
        (OwnFit(n_jobs=1), {}),
        (XGBClassifier(booster="dart", rate_drop=0.5, n_jobs=1), {}),
        (XGBClassifier(booster="gblinear", n_jobs=1), {}),
        (XGBClassifier(early_stopping_rounds=1, n_jobs=1), {**HELD, "verbose": False}),
        (LGBMClassifier(boosting_type="dart", drop_rate=0.5, **QUIET), {}),
        (LGBMClassifier(early_stopping_round=1, **QUIET), HELD),
        (LGBMClassifier(num_boost_round=3, **QUIET), {}),
        (ensemble.GradientBoostingClassifier(n_iter_no_change=1, random_state=0), {}),
        (ensemble.HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=1, random_state=0), {}),
        (ensemble.RandomForestClassifier(random_state=np.random.RandomState(0)), {}),
    ],
)
def test_sharing_is_not_used_where_it_would_not_be_exact(model, fit_params, plain_fits):
    stop = "max_iter" if hasattr(model, "max_iter") else "n_estimators"
    assert_same(model, {stop: [2, 6]}, X, Y, fit_params, cv=2, scoring="neg_log_loss")
    assert len(plain_fits) == 4


def test_a_step_can_be_replaced_by_the_grid(plain_fits):
    model = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    forest = ensemble.RandomForestClassifier(random_state=0)
    assert_same(model, [{"model__C": [1, 9]}, {"model": [forest], "model__n_estimators": [1, 3]}], X, Y, cv=2)
    assert not plain_fits


def test_other_kinds_of_rows_and_targets():
    forest, trees = ensemble.RandomForestRegressor(random_state=0), {"n_estimators": [1, 3], "max_depth": [2, None]}
    assert_same(forest, trees, csr_array(X), VALUES, cv=2)
    assert_same(forest, trees, X.tolist(), np.c_[VALUES, Y], cv=2)
    assert_same(XGBRegressor(n_jobs=1), trees, X, np.c_[VALUES, Y], cv=2)
    assert_same(make_pipeline(SVC(kernel="precomputed")), {"svc__C": [1, 9]}, X @ X.T, Y, cv=2)
    assert_same(make_pipeline(PCA(2), KMeans(random_state=0)), {"kmeans__n_clusters": [2, 3]}, X, None, cv=2)
    texts = [f"word{label} word{group}" for label, group in zip(Y, GROUPS, strict=True)]
    assert_same(make_pipeline(TfidfVectorizer(), SVC()), {"svc__C": [0.01, 1]}, texts, Y, cv=2)


def test_failures_get_the_error_score_of_their_own_candidate():
    forest = ensemble.RandomForestClassifier(random_state=0)
    found = assert_same(forest, {"n_estimators": [0, 2, 2.5], "max_depth": [0, 2]}, X, Y, cv=2, error_score=-1)
    assert (found.cv_results_["mean_test_score"] == -1).sum() == 5
    unseen = make_pipeline(OneHotEncoder(), LogisticRegression())
    found = assert_same(unseen, {"onehotencoder__handle_unknown": ["error", "ignore"]}, GROUPS[:, None], Y, cv=KFold(2))
    assert np.isnan(found.cv_results_["mean_test_score"]).tolist() == [True, False]


def test_routed_metadata_reaches_those_who_asked_for_it():
    with config_context(enable_metadata_routing=True):
        scale = StandardScaler().set_fit_request(sample_weight=False)
        model = make_pipeline(scale, Ridge().set_fit_request(sample_weight=True))
        scoring = make_scorer(mean_absolute_error).set_score_request(sample_weight=True)
        given = {"sample_weight": WEIGHTS, "groups": GROUPS}
        assert_same(model, {"ridge__alpha": [1, 9]}, X, VALUES, given, cv=GroupKFold(2), scoring=scoring)
