import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from spaces.families import FAMILIES

LEARNER = learner_for(FAMILIES["logistic"])
X = np.random.default_rng(0).normal(size=(80, 3))
VALUES = X @ [2, -1, 0]


def run(task, y, folder=None, **params):
    fit = Fit(params, (1,), Fold(task, 2 * (task == "binary"), X, y, None, X, (0, 0, 0)), 0, save_to=folder)
    LEARNER.train([fit])
    return fit.failure or fit.scores[1]


def test_regression_is_ridge_with_the_inverse_of_c():
    np.testing.assert_allclose(run("regression", VALUES, C=0.02), Ridge(alpha=50).fit(X, VALUES).predict(X))


def test_importances_are_the_signed_coefficients(tmp_path):
    y, params = (VALUES > 0).astype(int), {"C": 0.1, "l1_ratio": 1.0, "solver": "liblinear"}
    run("binary", y, tmp_path, **params)
    expected = LogisticRegression(**params, random_state=0).fit(X, y).coef_[0]
    np.testing.assert_array_equal(LEARNER.load(tmp_path, "binary", 2).importances(), expected)


def test_what_ridge_cannot_do_is_named():
    assert "l1_ratio has no meaning" in run("regression", VALUES, l1_ratio=0.5)
