"""`row_share`: training on some of a fold's rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from objectives.prepare.thinning import in_proportion, keeping_rare_classes
from objectives.targets import Targets
from objectives.tasks.unit import CrossValidation
from search.running.options import Options
from search.running.setup import set_up
from search.strategies.base import plan
from spaces import Space
from spaces.families import FAMILIES


def cross_validate(family, params, signal=1.5, **choices):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(12_000, 3)), columns=list("abc"))
    frame["y"] = (random.random(len(frame)) < 1 / (1 + np.exp(3.5 - signal * frame.a))).astype(int)
    space = Space(family, params, choices)
    setup = set_up(Options(target="y", folds=3), [space], frame, warm_up=False)
    ((record,),) = setup.evaluator(
        CrossValidation(tuple(plan(next(space.grid(random)), space.family)), tuple(range(3)))
    )
    return setup.table, record.predictions[0]


@given(st.lists(st.integers(0, 300), min_size=2, max_size=5).filter(lambda sizes: sum(sizes) > 40), st.floats(0.1, 0.9))
def test_every_class_is_kept_and_the_weights_restore_its_share(sizes, share):
    y = np.repeat(np.arange(len(sizes)), sizes).repeat(2)
    targets, rows = Targets("multiclass", y, len(sizes), np.zeros((1, len(y)), int)), np.arange(0, len(y), 2)
    kept, weights = keeping_rare_classes(targets, rows, count := round(share * len(rows)), seed=0)
    assert set(kept) <= set(rows) and abs(len(set(kept)) - count) <= len(sizes)
    np.testing.assert_allclose(np.bincount(y[kept], weights, len(sizes)) / len(kept), np.divide(sizes, sum(sizes)))
    evenly = np.bincount(y[in_proportion(targets, rows, count, seed=0)], minlength=len(sizes))
    np.testing.assert_allclose(evenly, np.multiply(sizes, count / sum(sizes)), atol=2)


def test_it_equals_a_plain_weighted_fit_on_those_rows():
    table, predictions = cross_validate("lightgbm", {"n_estimators": 8}, row_share=0.2)
    targets = table.targets
    for split, held in enumerate(targets.held_rows):
        rows, weights = keeping_rare_classes(targets, targets.training_rows(split), 1600, seed=0)
        plain = LGBMClassifier(n_estimators=8, random_state=0, n_jobs=1, verbose=-1)
        plain.fit(table.x[rows], targets.y[rows], weights)
        np.testing.assert_allclose(predictions[held], plain.booster_.predict(table.x[held]), rtol=1e-9)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "mlp"])
@pytest.mark.parametrize("balance", ["none", "weights"])
def test_probabilities_keep_the_true_class_share(family, balance):
    leaves = {"min_samples_leaf": 20} if "min_samples_leaf" in FAMILIES[family].parameters else {}
    stop = {FAMILIES[family].stop: 10} if FAMILIES[family].stop else {}
    table, predictions = cross_validate(family, leaves | stop, row_share=0.2, balance=balance)
    assert predictions.mean() == pytest.approx(table.targets.y.mean(), rel=0.25)  # unweighted, it would be 3 times that


def test_labels_that_are_noise_score_at_chance():
    table, predictions = cross_validate("forest", {"n_estimators": 10}, signal=0, row_share=0.5)
    assert roc_auc_score(table.targets.y, predictions) == pytest.approx(0.5, abs=0.05)


def test_an_estimator_that_takes_no_weights_gets_rows_in_proportion():
    table, predictions = cross_validate(KNeighborsClassifier(25), {}, row_share=0.2)
    assert predictions.mean() == pytest.approx(table.targets.y.mean(), rel=0.25)
