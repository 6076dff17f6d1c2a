import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC, SVR

from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from spaces.families import FAMILIES

X = np.random.default_rng(0).normal(size=(150, 3))
HELD = X[120:]


def run(task, y, **params):
    classes = 0 if task == "regression" else int(y.max()) + 1
    fit = Fit(params, (1,), Fold(task, classes, X[: len(y)], y, None, HELD, (0, 0, 0)), 0)
    learner_for(FAMILIES["svc"]).train([fit])
    return fit.failure or fit.scores[1]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
def test_every_kernel_equals_the_library(kernel):
    params, values = {"kernel": kernel, "degree": 2, "coef0": 0.5, "gamma": "auto"}, X[:120, 0] + X[:120, 1] ** 2
    y = np.digitize(values, [0, 1, 2])
    expected = CalibratedClassifierCV(SVC(**params), ensemble=False).fit(X[:120], y).predict_proba(HELD)
    np.testing.assert_allclose(run("multiclass", y, **params), expected, atol=1e-9)
    np.testing.assert_allclose(run("regression", values, **params), SVR(**params).fit(X[:120], values).predict(HELD))


@pytest.mark.parametrize("counts", [(60, 1), (3, 2), (50, 50, 1), (50, 50, 3), (1, 1, 1)])
def test_classes_too_small_for_the_inner_folds_still_get_probabilities(counts):
    scores = run("binary" if len(counts) == 2 else "multiclass", np.repeat(np.arange(len(counts)), counts))
    rarest = scores if len(counts) == 2 else scores[:, -1]
    assert rarest.mean() == pytest.approx(counts[-1] / sum(counts), abs=0.2)


def test_a_scaled_target_gives_the_same_model_in_any_unit():
    values = X[:120, 0]
    small, large = (run("regression", values * unit, scale_target=True) for unit in (1, 1e6))
    np.testing.assert_allclose(large / 1e6, small, atol=0.01)


def test_a_constant_target_needs_no_support_vectors():
    np.testing.assert_allclose(run("regression", np.full(50, 3.0)), 3)


def test_parameters_that_cannot_work_are_named():
    y = np.arange(50) % 2
    assert "epsilon has no meaning" in run("binary", y, epsilon=0.2)


def test_its_cost_grows_at_least_with_the_square_of_the_rows():
    cost = FAMILIES["svc"].cost
    assert cost(100_000, 10) > 100 * cost(10_000, 10)
