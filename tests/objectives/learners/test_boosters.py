"""The boosters' shortcuts against the libraries' own estimators."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer, make_classification
from xgboost import XGBClassifier

from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from spaces.families import FAMILIES


@pytest.fixture
def fold():
    x, y = load_breast_cancer(return_X_y=True)
    x = np.column_stack([x, np.arange(len(x)) % 60 == 0])  # too rare to split at LightGBM's usual leaf size
    return Fold("binary", 2, x[:450], y[:450], None, x[450:], (0,) * 31)


def train(family, fold, *recipes):
    fits = [Fit(params, (5, 30), fold, seed=3) for params in recipes]
    learner_for(FAMILIES[family]).train(fits)
    return fits


def assert_like_plain_fits(estimator, fits, **extra):
    for fit in fits:
        for stop in fit.stops:
            plain = estimator(n_estimators=stop, random_state=3, n_jobs=1, **fit.params, **extra).fit(
                fit.fold.x, fit.fold.y
            )
            np.testing.assert_allclose(fit.scores[stop], plain.predict_proba(fit.fold.held_x)[:, 1], atol=1e-12)


def test_xgboost_shares_a_depth_only_where_that_is_exact(fold):
    fits = train(
        "xgboost", fold, *({"max_depth": depth, "subsample": 0.5, "colsample_bylevel": 0.5} for depth in range(1, 11))
    )
    assert_like_plain_fits(XGBClassifier, fits)
    shared = [fit.scores[30] is fits[-1].scores[30] for fit in fits]
    assert shared[-2] and not shared[1]


def test_lightgbm_recipes_on_one_fold_do_not_disturb_each_other(fold):
    recipes = [
        {"min_child_samples": least, "colsample_bytree": 0.5, "max_bin": bins}
        for bins in (255, 15)
        for least in (40, 2, 20)
    ]
    assert_like_plain_fits(LGBMClassifier, train("lightgbm", fold, *recipes), verbose=-1)


@pytest.mark.parametrize(("one_in", "binnings"), [(2, 1), (50, 3)])
def test_lightgbm_bins_once_for_every_leaf_size_unless_a_column_would_be_dropped(one_in, binnings):
    x, y = make_classification(1700, 6, random_state=0)
    x[:, 5] = np.arange(len(x)) % one_in == 0
    fold, fits, binned = Fold("binary", 2, x[:1500], y[:1500], None, x[1500:], (0,) * 6), [], []
    for least in (5, 60, 10):
        fits += train("lightgbm", fold, {"min_child_samples": least, "colsample_bytree": 0.5})
        binned.append(fold.cache["lightgbm"])
    assert_like_plain_fits(LGBMClassifier, fits, verbose=-1)
    assert len(set(map(id, binned))) == binnings


@pytest.mark.parametrize("family", [name for name, family in FAMILIES.items() if family.threaded])
def test_threads_change_nothing_on_enough_rows_to_be_shared_out(family):
    x, y = make_classification(22_000, 6, random_state=0)
    params = {"subsample": 0.7, "colsample_bytree": 0.7} if FAMILIES[family].per_class else {"max_depth": 4}
    fits = [
        Fit(params, (8,), Fold("binary", 2, x[:20_000], y[:20_000], None, x[20_000:], (0,) * 6), 3, n) for n in (1, 2)
    ]
    learner_for(FAMILIES[family]).train(fits)
    np.testing.assert_array_equal(fits[0].scores[8], fits[1].scores[8])


def test_lightgbm_subsample_brings_its_frequency(fold):
    assert_like_plain_fits(LGBMClassifier, train("lightgbm", fold, {"subsample": 0.5}), subsample_freq=1, verbose=-1)


def costly_misses(y, raw):
    chance, weight = 1 / (1 + np.exp(-raw)), 1 + 4 * y
    return weight * (chance - y), weight * chance * (1 - chance)


def test_own_losses(fold):
    assert_like_plain_fits(XGBClassifier, train("xgboost", fold, {"objective": costly_misses}))
    plain = LGBMClassifier(n_estimators=30, objective=costly_misses, random_state=3, n_jobs=1, verbose=-1).fit(
        fold.x, fold.y
    )
    (fit,) = train("lightgbm", fold, {"objective": costly_misses})
    np.testing.assert_allclose(fit.scores[30], 1 / (1 + np.exp(-plain.predict(fold.held_x, raw_score=True))))


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
def test_a_bad_recipe_fails_alone(family, fold):
    bad, good = train(family, fold, {"colsample_bytree": 7.0}, {})
    assert bad.failure and not bad.scores
    assert good.failure is None and set(good.scores) == {5, 30}
