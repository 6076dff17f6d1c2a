import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.utils.class_weight import compute_sample_weight

from objectives.learners import learner_for
from objectives.learners.base import Fit
from objectives.prepare.learning import Plan, check_choices, prepare
from objectives.prepare.preparation import Preparation
from objectives.prepare.restoring import train_restoring
from objectives.prepare.training import Training
from objectives.prepare.unseen import averaged
from objectives.targets import Targets
from spaces import InputError
from spaces.families import FAMILIES
from spaces.family import PREPARE_CHOICES

FOREST, LOGISTIC = FAMILIES["forest"], FAMILIES["logistic"]
NATIVE = replace(FOREST, takes_categories=True)
LEVELS = (0, 0, 0, 3, 300)
# Only a user's own pipeline takes encode = "none".
CHOICES = {**PREPARE_CHOICES, "encode": PREPARE_CHOICES["encode"][:-1]}
EVERY_CHOICE = [{key: value} for key, values in CHOICES.items() for value in values[1:]]
EVERY_CHOICE = [choice for choice in EVERY_CHOICE if not choice.keys() & {"row_share", "log_target", "non_negative"}]
BALANCES = PREPARE_CHOICES["balance"][1:]


def mixed(rows, seed=0):
    """Three numbers, one of them skewed, and two categories, all with gaps. The labels are noise."""
    random = np.random.default_rng(seed)
    numbers = [random.normal(size=(rows, 2)), random.lognormal(2, 1.5, rows)]
    x = np.column_stack([*numbers, random.integers(3, size=rows), random.integers(300, size=rows)])
    x[random.random(x.shape) < 0.05] = np.nan
    return x, (random.random(rows) < 0.25).astype(int)


def run(x, y, held=None, levels=None, family=FOREST, task=None, **choices):
    classes = 0 if task == "regression" else max(y.max() + 1, 2)
    task = task or ("binary" if classes == 2 else "multiclass")
    held, levels = x if held is None else held, levels or (0,) * x.shape[1]
    return prepare(Training(x, y, levels, task, 3), held, classes, Plan.of(family, {"scale": False, **choices}))


def out_of_fold(x, y, levels, family, stop=1, **choices):
    scores = np.zeros(len(y))
    for training, held in StratifiedKFold(3, shuffle=True, random_state=0).split(x, y):
        preparation, fold = run(x[training], y[training], x[held], levels, family, **choices)
        [tuned] = train_restoring(learner_for(family), [(fit := Fit({}, (stop,), fold, 0), preparation)])
        saved = Preparation.from_json(tuned[stop].to_json())
        scores[held] = averaged(saved.restore(fit.scores[stop]), saved.stand_ins.copies(x[held]))
    return scores


def test_numbers_reach_trees_untouched_and_uncopied():
    x, y = mixed(50)
    held, scores = x[:9].copy(), np.full(9, 0.3)
    preparation, fold = run(x, y, held)
    assert (fold.x is x, fold.y is y, fold.held_x is held, preparation.restore(scores) is scores) == (True,) * 4


def test_it_imports_numpy_alone():
    code = "import sys, objectives.prepare.preparation; sys.exit(bool({'sklearn', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_imputing_and_scaling_equal_scikit_learns():
    (x, y), held = mixed(200), mixed(50, seed=1)[0]
    x[:, 0], x[:, 1] = 0.1, np.nan
    plain = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()).fit(x)
    fold = run(x, y, held, family=LOGISTIC, scale=True)[1]
    np.testing.assert_allclose(fold.x, plain.transform(x), atol=1e-12)
    np.testing.assert_allclose(fold.held_x, plain.transform(held), atol=1e-12)
    np.testing.assert_allclose(run(x[:, 2:], y, scale=True)[1].x, StandardScaler().fit_transform(x[:, 2:]))


def test_only_skewed_columns_are_logged():
    x, y = mixed(300)
    x[:, 1] = 5.0 * (np.arange(300) < 10)
    expected = x.copy()
    expected[:, 2] = np.log1p(x[:, 2])
    np.testing.assert_array_equal(run(x, y, log_skewed=True)[1].x, expected)


def test_one_hot_equals_scikit_learns():
    x, y = mixed(200)
    preparation, fold = run(x[:, 2:4], y, levels=(0, 3))
    np.testing.assert_array_equal(fold.x[:, 1:], OneHotEncoder(sparse_output=False).fit_transform(x[:, [3]]))
    assert (preparation.sources, fold.levels) == ((0, 1, 1, 1, 1), (0,) * 5)


def test_rare_levels_share_a_column():
    x = np.append(np.arange(10_000.0), [9_999] * 5)[:, None]
    encoded = run(x, np.arange(len(x)) % 2, levels=(10_000,), encode="one-hot")[1].x
    assert encoded.shape[1] == 64
    np.testing.assert_array_equal(encoded.sum(axis=1), 1)
    assert encoded[:, encoded[-1].argmax()].sum() == 6


@pytest.mark.parametrize("last", [0, np.nan])
def test_a_category_that_training_never_saw_is_missing_under_native(last):
    x, y = np.array([[0, 2] * 10 + [last] * 5]).T, np.array([0, 1] * 10 + [1] * 5)
    held = run(x, y, np.array([[1], [np.nan], [0]]), (3,), NATIVE, encode="native")[1].held_x
    np.testing.assert_array_equal(held[0], held[1])
    assert not np.array_equal(held[0], held[2])


@pytest.mark.parametrize("classes", [2, 3])
def test_target_encoding_is_scikit_learns_cross_fitted_one(classes):
    x, y = mixed(400)[0][:, 4:] % 20, np.arange(400) % classes
    plain = TargetEncoder(cv=StratifiedKFold(5, shuffle=True, random_state=3))
    fold = run(x, y, levels=(20,), encode="target")[1]
    np.testing.assert_allclose(fold.x, plain.fit_transform(x, y))
    np.testing.assert_allclose(fold.held_x, plain.transform(x))


def test_target_encoding_of_an_id_holds_nothing_of_a_rows_own_value():
    y = np.random.default_rng(0).normal(size=500)
    fold = run(np.arange(500.0)[:, None], y, levels=(500,), task="regression", encode="target")[1]
    assert abs(np.corrcoef(fold.x[:, 0], y)[0, 1]) < 0.2


@pytest.mark.parametrize(
    ("how", "sampler"), [("over", RandomOverSampler), ("under", RandomUnderSampler), ("smote", SMOTE)]
)
def test_resampling_equals_imbalanced_learns(how, sampler):
    x, y = np.random.default_rng(0).normal(size=(100, 3)), np.repeat([0, 1, 2], [20, 70, 10])
    fold, expected = run(x, y, balance=how)[1], sampler(random_state=3).fit_resample(x, y)
    np.testing.assert_array_equal(fold.x, expected[0])
    np.testing.assert_array_equal(fold.y, expected[1])


def test_weights_equal_scikit_learns():
    x, y = mixed(100)
    np.testing.assert_allclose(run(x, y, balance="weights")[1].weights, compute_sample_weight("balanced", y))


def test_smote_makes_real_categories_and_keeps_gaps():
    x, y = mixed(400)
    added = run(x, y, levels=LEVELS, family=NATIVE, encode="native", balance="smote")[1].x[400:]
    assert np.isin(np.nan_to_num(added[:, 4], nan=-1), np.nan_to_num(x[y == 1, 4], nan=-1)).all()
    assert 0.01 < np.isnan(added[:, :3]).mean() < 0.15
    assert np.isin(added[:, 0], x[:, 0]).mean() < 0.05


@given(
    st.fixed_dictionaries({key: st.sampled_from(values) for key, values in CHOICES.items()}),
    st.sampled_from([FOREST, LOGISTIC, NATIVE]),
    st.lists(st.sampled_from([0, 1, 2, 4, 30]), min_size=2, max_size=4).filter(lambda counts: sum(counts) > 1),
    st.sampled_from([slice(None), slice(3, None), slice(3)]),
)
def test_any_choices_on_tiny_classes_survive_json_and_ignore_the_held_rows(choices, family, counts, columns):
    y = np.repeat(np.arange(len(counts)), counts)
    x, held = mixed(len(y))[0][:, columns], mixed(20, seed=1)[0][:, columns]
    before = x.copy()
    preparation, fold = run(x, y, held, LEVELS[columns], family, **choices)
    np.testing.assert_array_equal(x, before)
    assert fold.x.shape == (len(fold.y), len(preparation.sources)) == (len(fold.y), len(fold.levels))
    assert family.takes_missing or np.isfinite(np.vstack([fold.x, fold.held_x])).all()
    if choices["balance"] != "none":
        assert np.ptp(np.bincount(fold.y, fold.weights)[np.unique(y)]) < 1e-9
    loaded = Preparation.from_json(json.loads(json.dumps(preparation.to_json(), allow_nan=False)))
    filled_in = loaded.stand_ins.filled_in(held, loaded.stand_ins.copies(held))
    np.testing.assert_array_equal(loaded.transform(filled_in), fold.held_x)
    other = run(x, y, held[:1], LEVELS[columns], family, **choices)[1]
    np.testing.assert_array_equal(other.x, fold.x)
    np.testing.assert_array_equal(other.held_x, fold.held_x[: len(other.held_x)])


@pytest.mark.parametrize("choices", [*EVERY_CHOICE, {"encode": "target", "balance": "smote"}], ids=str)
def test_shuffled_labels_score_at_chance(choices):
    x, y = mixed(1500)
    # Chance has a standard error of 0.017 here; resampling or encoding before the split scores over 0.7.
    assert roc_auc_score(y, out_of_fold(x, y, LEVELS, FOREST, stop=10, **choices)) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("how", BALANCES)
@pytest.mark.parametrize("family", ["logistic", "forest", "lightgbm"])
def test_probabilities_return_to_the_true_class_share(how, family):
    random = np.random.default_rng(0)
    x = random.normal(size=(4000, 4))
    y = (random.random(4000) < 1 / (1 + np.exp(3 - x[:, 0]))).astype(int)
    assert out_of_fold(x, y, None, FAMILIES[family], 10, balance=how).mean() == pytest.approx(y.mean(), rel=0.12)


def test_even_odds_are_restored_to_the_class_shares():
    preparation = run(np.zeros((10, 1)), np.repeat([0, 1, 3], [1, 2, 7]), balance="weights")[0]
    restored = Preparation.from_json(preparation.to_json()).restore(np.full((1, 4), 0.25))
    np.testing.assert_allclose(restored, [[0.1, 0.2, 0, 0.7]])


def test_balance_is_refused_for_regression_alone():
    values = Targets("regression", np.arange(3.0), 0, np.zeros((1, 3), int))
    check_choices({"balance": ["none"], "scale": [True]}, values)
    check_choices({"balance": BALANCES}, replace(values, task="multiclass"))
    with pytest.raises(InputError, match=r"smote.*Remove balance"):
        check_choices({"balance": ["none", "smote"]}, values)
