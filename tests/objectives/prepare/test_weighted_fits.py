"""Weighted fits against each library's own, and probabilities that hold on the population."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

RANDOM = np.random.default_rng(0)
EVERYONE = RANDOM.normal(size=(20_000, 2))
LABELS = (RANDOM.random(20_000) < expit(1.5 * EVERYONE[:, 0] - 4)).astype(int)
KEPT = (LABELS == 1) | (np.arange(20_000) % 10 == 0)
X, Y = EVERYONE[KEPT], LABELS[KEPT]
WEIGHTS = np.where(Y == 1, 1.0, 10.0)


@pytest.mark.parametrize(
    ("family", "library", "params"),
    [
        ("logistic", LogisticRegression, {}),
        ("tree", DecisionTreeClassifier, {"min_samples_leaf": 20}),
        ("forest", RandomForestClassifier, {"n_estimators": 5}),
        ("extra-trees", ExtraTreesClassifier, {"n_estimators": 5}),
        ("xgboost", XGBClassifier, {"n_estimators": 5, "max_depth": 3}),
        ("lightgbm", LGBMClassifier, {"n_estimators": 5, "num_leaves": 6, "min_child_samples": 5}),
    ],
)
def test_a_weighted_fit_is_the_librarys_own(searched, family, library, params):
    unprepared = {"scale": False} if family == "logistic" else {}
    ours = searched(X, Y, weights=WEIGHTS).saved(family, **params, **unprepared).predict(X)
    theirs = library(**params, random_state=0).fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)[:, 1]
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "params"),
    [
        *(("logistic", {"balance": how}) for how in ("none", "weights", "over", "under", "smote")),
        ("logistic", {"row_share": 0.5}),
        ("logistic", {"row_share": 0.5, "balance": "over"}),
        ("svc", {"row_share": 0.3}),
    ],
)
def test_the_mean_probability_is_the_populations(searched, family, params):
    predicted = searched(X, Y, weights=WEIGHTS).saved(family, **params).predict(EVERYONE)
    assert predicted.mean() == pytest.approx(LABELS.mean(), rel=0.25)  # unweighted, it would be about 7 times that


def test_weights_in_a_tiny_unit_do_not_stop_a_booster_from_learning(searched):
    tiny, ordinary = (searched(X, Y, weights=WEIGHTS / total) for total in (WEIGHTS.sum(), WEIGHTS.mean()))
    np.testing.assert_allclose(tiny.saved("xgboost").predict(X), ordinary.saved("xgboost").predict(X), atol=1e-5)


def test_a_log_target_comes_back_with_the_weighted_mean(searched):
    weights = np.where(np.arange(len(X)) % 2, 9.0, 1.0)
    y = np.exp(0.5 * X[:, 0] + np.random.default_rng(1).normal(size=len(X)) * np.where(weights > 1, 0.1, 1.5))
    predicted = searched(X, y, weights=weights).saved("logistic", log_target=True).predict(X)
    assert np.average(predicted, weights=weights) == pytest.approx(np.average(y, weights=weights), rel=0.1)
