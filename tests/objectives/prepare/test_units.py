"""No result depends on the unit or offset of a column or a target."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from objectives.prepare.target import TargetScale
from objectives.tasks.fitting import Fitter
from search.results.estimates import _tied
from search.running.options import Options
from search.running.setup import set_up
from spaces import InputError, Space
from spaces.families import FAMILIES
from spaces.loading import load_spaces

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 3))
SIGNED = (X[:, 0] + np.abs(X[:, 1]) + RANDOM.normal(0, 0.2, len(X)))[:300]
COSTS = np.exp(5 + 0.8 * X[:, 0] + RANDOM.normal(0, 0.8, len(X)))
STEP = RANDOM.integers(3, size=300)
COLUMNS = {
    "offset": 20240310.0 + STEP,
    "tiny": 1e-9 * STEP,
    "offset beside a zero": np.append(0, 1.7e12 + STEP[1:]),
    "many powers of ten": np.append(1, 10.0 ** (STEP[1:] - 14 + RANDOM.random(299) / 2)),
}


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("family", ["forest", "extra-trees", "xgboost", "lightgbm"])
def test_no_tree_is_blinded_by_a_columns_unit(searched, family, column):
    x, y = np.column_stack([COLUMNS[column], X[:300, 0]]), (STEP == 1).astype(int)
    table = searched(x, y)
    assert roc_auc_score(y, table.out_of_fold(family)) > 0.97
    assert roc_auc_score(y, table.saved(family, **({"n_estimators": 2})).predict(x)) > 0.9


def test_ordinary_columns_and_targets_reach_the_library_unchanged(searched):
    noise, price = X[:, 0], (100 * COSTS).round(2)
    rounded = (price + 0.1 * noise.round()) - price  # a few values, each in many spellings
    x = np.column_stack([0.003 * noise, 2000 + noise.round(), 1.7e9 + 1e7 * noise, rounded, COSTS])
    fold = searched(x, COSTS).fitter.folds.get(None, FAMILIES["xgboost"], {}).fold
    assert fold.x is x
    np.testing.assert_array_equal(fold.y, COSTS)


@pytest.mark.parametrize(("unit", "offset"), [(1e-13, 0), (1e20, 0), (20, 1.7e9), (1e-6, -1)])
def test_the_targets_unit_and_offset_change_nothing(searched, family, unit, offset):
    plain, moved = searched(X[:300], SIGNED), searched(X[:300], SIGNED * unit + offset)
    error = root_mean_squared_error(SIGNED, (moved.out_of_fold(family) - offset) / unit)
    assert error == pytest.approx(root_mean_squared_error(SIGNED, plain.out_of_fold(family)), rel=0.05)
    assert root_mean_squared_error(SIGNED, (moved.saved(family).predict(X[:300]) - offset) / unit) < 1.1 * error


@pytest.mark.parametrize(
    ("family", "loss"),
    [
        ("xgboost", {"objective": "reg:gamma"}),
        ("lightgbm", {"objective": "tweedie"}),
        ("tree", {"criterion": "poisson"}),
    ],
)
def test_a_loss_for_positive_values_gets_them(searched, family, loss):
    y = np.exp(SIGNED / 2)
    plain, tiny = (searched(X[:300], y * unit).out_of_fold(family, **loss) / unit for unit in (1, 1e-12))
    assert root_mean_squared_error(y, tiny) == pytest.approx(root_mean_squared_error(y, plain), rel=0.1)
    assert searched(X[:300], 1e6 + y).out_of_fold(family, **loss).min() > 0.9e6


def test_a_users_loss_gets_the_target_in_the_users_unit(searched):
    def loss(y, raw):
        given.append(y.max())
        return raw - y, np.ones(len(y))

    table, given = searched(X[:300], SIGNED * 1e-6), []
    table.fitter = Fitter(table.table, 0, FAMILIES, {"<loss>": loss})
    table.saved("lightgbm", objective="<loss>")
    assert max(given) == pytest.approx(SIGNED.max() * 1e-6)


def test_tiny_scores_are_not_all_tied():
    noise = np.random.default_rng(0).normal(0, 1e-15, (200, 3))
    assert _tied(-np.array([1e-13, 1.001e-13, 2e-13]), noise).tolist() == [True, True, False]


def test_a_target_that_is_never_negative_gets_no_negative_prediction(searched, family):
    table = searched(X[:300], np.maximum(SIGNED - 1, 0))
    assert table.out_of_fold(family).min() >= 0 and table.saved(family).predict(3 * X).min() >= 0


def test_negative_predictions_can_be_asked_for(searched):
    assert searched(X, COSTS).out_of_fold("logistic", non_negative=False).min() < 0


@pytest.mark.parametrize("zeros", [0, 0.7])
@pytest.mark.parametrize("family", ["logistic", "extra-trees", "lightgbm"])
def test_a_log_target_comes_back_with_the_right_mean(searched, family, zeros):
    y = COSTS * (np.random.default_rng(1).random(len(X)) >= zeros)
    table, new = searched(X, y), np.random.default_rng(2).normal(size=X.shape)
    # Without the correction the mean would be at least 25% too low.
    assert table.out_of_fold(family, log_target=True).mean() == pytest.approx(y.mean(), rel=0.12)
    assert table.saved(family, log_target=True).predict(new).mean() == pytest.approx(y.mean(), rel=0.15)


def test_a_median_on_a_log_scale_equals_the_librarys_and_is_not_raised(searched):
    scale = TargetScale.learn(COSTS, "quantile", log=True, non_negative=True)
    plain = LGBMRegressor(objective="l1", n_estimators=60, min_child_samples=5, num_leaves=12, n_jobs=1, verbose=-1)
    expected = scale.log_unit * np.expm1(plain.fit(X, np.log1p(COSTS / scale.log_unit)).booster_.predict(X))
    np.testing.assert_allclose(
        searched(X, COSTS).saved("lightgbm", objective="l1", log_target=True).predict(X), expected
    )


def set_up_on(y, spaces):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
    return set_up(Options(target="y"), spaces, frame, warm_up=False)


@pytest.mark.parametrize(
    ("y", "values"),
    [
        (np.exp(X[:, 0] + 0.2 * X[:, 2]), [True, False]),
        (np.exp(X[:, 0] + 0.2 * X[:, 2]) * 1e-9, [True, False]),
        (10 * (X[:, 0] + 4.5) + 20 * np.exp(1.2 * X[:, 2]) * (X[:, 2] > 1.5), [False, True]),
        (X[:, 0] + 10, None),
        (COSTS - 100, None),
    ],
)
def test_built_in_ranges_try_a_log_scale_where_it_may_help(y, values):
    asked = load_spaces(["logistic", "boosting-grid"])
    saved = [Space.from_flat(own["family"], own["values"], own["name"]) for own in map(Space.to_json, asked)]
    for spaces in (asked, saved):
        ranges, grid = set_up_on(y, spaces).spaces
        assert ranges.to_json()["values"].get("log_target") == values and "log_target" not in grid.params


@pytest.mark.parametrize(("y", "message"), [(X[:, 2], "goes down to -"), (X[:, 2] > 0, "holds classes")])
def test_a_log_of_another_target_is_refused(y, message):
    with pytest.raises(InputError, match=f"{message}.*Remove log_target"):
        set_up_on(y, [Space("logistic", prepare={"log_target": [False, True]})])
