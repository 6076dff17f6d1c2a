import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble

from objectives.learners import learner_for
from objectives.learners.arrays import FILE
from objectives.learners.base import Fit, Fold
from objectives.learners.growing import Direct
from spaces import InputError
from spaces.families import FAMILIES

FOREST = learner_for(FAMILIES["forest"])
PLAIN = {
    ("forest", "binary"): ensemble.RandomForestClassifier,
    ("forest", "regression"): ensemble.RandomForestRegressor,
    ("extra-trees", "binary"): ensemble.ExtraTreesClassifier,
    ("extra-trees", "regression"): ensemble.ExtraTreesRegressor,
}
OPTIONS = {
    "max_features": ["sqrt", "log2", None, 1, 1.0, 0.4, 50],
    "min_samples_leaf": [2, 0.04],
    "min_samples_split": [7, 0.1, 0.001],
    "min_impurity_decrease": [0.005],
    "bootstrap": [True, False],
    "max_samples": [40, 0.5],
    "monotonic_cst": [(1, 0, -1, 0, 0)],
}
RARE = [{}] * 6 + [{"ccp_alpha": 0.01}, {"max_leaf_nodes": 6}, {"min_weight_fraction_leaf": 0.1}]


def make_fold(task="binary", weighted=False):
    """Coarse values, so that there are tied splits and equal rows with different labels."""
    random = np.random.default_rng(1)
    x = random.normal(size=(160, 5)).round()
    signal = x[:, 0] + random.normal(size=160)
    x[random.random(x.shape) < 0.03] = np.nan
    y = signal if task == "regression" else (signal > 0).astype(int)
    weights = random.uniform(0.5, 2, 120) if weighted else None
    return Fold(task, 0 if task == "regression" else 2, x[:120], y[:120], weights, x[120:], (0,) * 5)


def plain(name, fold, **params):
    model = PLAIN[name, fold.task](**params).fit(fold.x, fold.y, sample_weight=fold.weights)
    return model, model.predict(fold.held_x) if fold.task == "regression" else model.predict_proba(fold.held_x)[:, 1]


@given(
    st.sampled_from(list(PLAIN)),
    st.fixed_dictionaries({}, optional={name: st.sampled_from(values) for name, values in OPTIONS.items()}),
    st.sampled_from(RARE),
    st.lists(st.sampled_from([*range(1, 16), None]), min_size=2, max_size=4),
    st.booleans(),
    st.integers(0, 2**32 - 1),
)
def test_forests_that_share_trees_equal_plain_fits_exactly(kind, common, rare, depths, weighted, seed):
    fold, params = make_fold(kind[1], weighted), {**common, **rare}
    if "max_samples" in params:
        params["bootstrap"] = True
    fits = [Fit({**params, "max_depth": depth}, (2 + place, 6), fold, seed) for place, depth in enumerate(depths)]
    learner_for(FAMILIES[kind[0]]).train(fits)
    for fit in fits:
        for stop in fit.stops:
            expected = plain(kind[0], fold, **fit.params, n_estimators=stop, random_state=seed)[1]
            np.testing.assert_array_equal(fit.scores[stop], expected)


def test_depth_limits_that_no_tree_reaches_cost_no_trees(monkeypatch):
    grown, grow = [], Direct.tree
    monkeypatch.setattr(Direct, "tree", lambda self, number, depth: grown.append(depth) or grow(self, number, depth))
    fold = make_fold()
    FOREST.train([Fit({"max_depth": depth}, (5, 10), fold, 0) for depth in (None, 2, 80, 40)])
    assert sorted(grown) == [2] * 10 + [40] * 10


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"max_depth": 0}, "max_depth"),
        ({"criterion": "gni"}, "criterion"),
        ({"bootstrap": False, "max_samples": 0.5}, "max_sample"),
    ],
)
def test_a_bad_value_fails_its_own_fit_alone(params, cause):
    fold = make_fold()
    bad, good = Fit(params, (3,), fold, 0), Fit({"max_depth": 3}, (3,), fold, 0)
    FOREST.train([bad, good])
    assert cause in bad.failure
    assert not bad.scores
    assert good.failure is None
    assert list(good.scores) == [3]


@pytest.fixture
def saved(tmp_path):
    FOREST.train([Fit({}, (4,), make_fold(), 0, save_to=tmp_path)])
    return tmp_path


def test_importances_are_the_librarys(saved):
    model = plain("forest", make_fold(), n_estimators=4, random_state=0)[0]
    np.testing.assert_allclose(FOREST.load(saved, "binary", 2).importances(), model.feature_importances_)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("left_child", 10**6),
        ("right_child", 0),
        ("right_child", -1),
        ("feature", 5),
        ("feature", -2),
        ("sizes", 0),
        ("is_leaf", True),
        ("present", 9),
    ],
)
def test_a_model_with_a_bad_index_is_refused(saved, name, value):
    arrays = dict(np.load(saved / FILE))
    arrays[name][0] = value
    np.savez(saved / FILE, **arrays)
    with pytest.raises(InputError, match="damaged"):
        FOREST.load(saved, "binary", 2)


def test_rows_of_another_width_are_refused(saved):
    with pytest.raises(ValueError, match="5 columns"):
        FOREST.load(saved, "binary", 2).predict(np.zeros((3, 2)))


@pytest.mark.parametrize("name", ["forest", "logistic", "svc"])
def test_pickled_arrays_are_refused(tmp_path, name):
    np.savez(tmp_path / FILE, present=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="allow_pickle"):
        learner_for(FAMILIES[name]).load(tmp_path, "binary", 2)
