from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from spaces import Space

X = np.random.default_rng(0).normal(3, 50, size=(120, 3))
Y = (X[:, 0] + np.random.default_rng(1).normal(0, 30, 120) > 0).astype(int)
FOLD = Fold("binary", 2, X[:80], Y[:80], None, X[80:], (0, 0, 0))


def run(estimator, fold=FOLD, folder=None, **params):
    fit = Fit(params, (1,), fold, 5, save_to=folder)
    learner_for(Space(estimator).family).train([fit])
    return fit.failure or fit.scores[1]


def test_it_equals_the_plain_fit_with_the_runs_seed_at_every_depth():
    estimator, params = make_pipeline(StandardScaler(), BaggingClassifier()), {"baggingclassifier__n_estimators": 3}
    plain = clone(estimator).set_params(**params, baggingclassifier__random_state=5).fit(FOLD.x, FOLD.y)
    np.testing.assert_array_equal(run(estimator, **params), plain.predict_proba(FOLD.held_x)[:, 1])
    names = {"estimator": estimator}
    exec(learner_for(Space(estimator).family).plain_code(params, "binary", 5), names)
    assert repr(names["model"]) == repr(plain)


def test_a_seed_that_the_user_set_is_kept():
    estimator = ExtraTreeClassifier(max_depth=3, random_state=99)
    expected = clone(estimator).fit(FOLD.x, FOLD.y).predict_proba(FOLD.held_x)[:, 1]
    np.testing.assert_array_equal(run(estimator), expected)


def test_wide_margins_keep_their_order_and_their_sign():
    margins = Perceptron().fit(FOLD.x, FOLD.y).decision_function(FOLD.held_x)
    scores = run(Perceptron())
    assert np.abs(margins).max() > 1000
    np.testing.assert_array_equal(np.argsort(scores), np.argsort(margins))
    np.testing.assert_array_equal(scores > 0.5, margins > 0)


def test_weights_reach_the_last_step_of_a_pipeline_or_are_refused():
    fold, pipeline = replace(FOLD, weights=1 + 4.0 * FOLD.y), make_pipeline(StandardScaler(), LogisticRegression())
    plain = clone(pipeline).fit(fold.x, fold.y, logisticregression__sample_weight=fold.weights)
    np.testing.assert_allclose(run(pipeline, fold), plain.predict_proba(fold.held_x)[:, 1])
    assert "takes no sample weights" in run(KNeighborsClassifier(), fold)


def test_neither_the_rows_nor_the_spaces_objects_are_changed():
    before, step = X.copy(), LogisticRegression()
    pipeline = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    assert run(pipeline, logisticregression=step, logisticregression__C=0.1).shape == (40,)
    np.testing.assert_array_equal(X, before)
    assert vars(step) == vars(LogisticRegression())


def test_an_absent_class_keeps_its_column():
    scores = run(LogisticRegression(), replace(FOLD, task="multiclass", classes=3, y=2 * FOLD.y))
    np.testing.assert_array_equal(scores[:, 1], 0)
    np.testing.assert_allclose(scores[:, 2], run(LogisticRegression()))


def test_an_estimator_for_the_other_task_is_named():
    assert "Use a classifier" in run(LinearRegression())
    assert "Use a regressor" in run(LogisticRegression(), replace(FOLD, task="regression", classes=0))


def test_a_class_from_the_users_file_loads_without_that_file(tmp_path):
    class Sign(BaseEstimator):
        def fit(self, x, y):
            return self

        def predict(self, x):
            return x[:, 0] > 0

    run(Sign(), folder=tmp_path)
    learner = learner_for(replace(Space(Sign()).family, estimator=None))
    assert learner.needs_trust
    np.testing.assert_array_equal(learner.load(tmp_path, "binary", 2).predict(X), X[:, 0] > 0)
