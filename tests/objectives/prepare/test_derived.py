"""`derive`: inputs made from the table's own columns."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from objectives.prepare.deriving import MOST_COLUMNS
from objectives.prepare.means import target_means
from objectives.prepare.training import Training
from spaces.families import FAMILIES

NAMES, LEVELS = ["age", "income", "city", "plan", "shop"], (0, 0, 6, 5, 300)


def customers(rows=1500):
    random = np.random.default_rng(0)
    x = np.column_stack([random.uniform(1, 9, (rows, 2)), *(random.integers(n, size=rows) for n in LEVELS[2:])])
    y = 3 * np.log(x[:, 0] / x[:, 1]) + random.normal(0, 3, (6, 5))[tuple(x[:, 2:4].astype(int).T)]
    x[random.random(x.shape) < 0.01] = np.nan
    return x, y


def prepared(table, **params):
    return table.fitter.folds.get(None, FAMILIES["lightgbm"], {"derive": "all", **params})


def test_each_input_is_what_its_name_says(searched):
    x, y = customers()
    preparation = searched(x, y, LEVELS).saved("lightgbm", derive="all").preparation
    inputs = dict(zip(preparation.names(NAMES), preparation.transform(x).T, strict=True))
    parents = dict(zip(preparation.names(NAMES), preparation.parents, strict=True))
    assert (
        np.isclose(
            inputs[name := next(name for name in inputs if "/" in name)], np.divide(*x.T[[*parents[name]]])
        ).mean()
        > 0.97
    )
    assert {*name.split(" / ")} == {"age", "income"}
    cross = "city x plan" if "city x plan (count)" in inputs else "plan x city"
    cell = (x[:, 2] == 1) & (x[:, 3] == 2)
    np.testing.assert_array_equal(inputs[f"{cross} (count)"][cell], cell.sum())
    np.testing.assert_allclose(inputs[f"{cross} (target mean)"][cell], y[cell].mean(), atol=0.1)
    assert "shop (count)" in inputs and "shop (target mean)" not in inputs  # its encoding is that mean already


def test_a_linear_model_learns_interactions_from_them(searched):
    x, y = customers()
    table = searched(x, y, LEVELS)
    errors = {how: np.std(table.out_of_fold("logistic", derive=how) - y) for how in ("none", "all")}
    assert errors["all"] < 0.5 * errors["none"]
    assert np.std(table.saved("logistic", derive="all").predict(x) - y) < 0.5 * errors["none"]


@pytest.mark.parametrize("classes", [2, 3])
def test_with_shuffled_labels_every_input_scores_at_chance(searched, classes):
    x, _ = customers(3000)
    y = np.random.default_rng(1).integers(classes, size=len(x))
    table = searched(x, y, LEVELS)
    # Chance has a standard error of about 0.012 here. A mean that held its row's own label would score about 0.7.
    in_training = [roc_auc_score(y == 0, np.nan_to_num(column)) for column in prepared(table).fold.x.T]
    np.testing.assert_allclose(in_training, 0.5, atol=0.06)
    scores = table.out_of_fold("lightgbm", derive="all")
    assert roc_auc_score(y == 1, scores if classes == 2 else scores[:, 1]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_rows_mean_uses_no_label_of_its_group_or_of_its_future(ordered):
    random = np.random.default_rng(0)
    clusters, codes, y = random.integers(40, size=600), random.integers(9, size=600), random.normal(size=600)
    training = Training(codes[:, None], y + codes, (9,), "regression", 0, clusters, ordered)
    folds = training.inner_fold
    assert all(len(set(folds[clusters == cluster])) == 1 for cluster in range(40))
    own = training.totals(codes, 9, y)[1]
    for row in range(0, 600, 7):
        used = folds < folds[row] if ordered else folds != folds[row]
        assert not ordered or (clusters[used] < clusters[row]).all()
        assert own[row] == pytest.approx(y[used & (codes == codes[row])].sum())
    table, _ = target_means(training, codes, 9, training.y[None])
    np.testing.assert_allclose(table[:, 0], [training.y[codes == code].mean() for code in range(9)], atol=0.02)


def test_a_run_hands_its_groups_to_the_inner_folds(searched):
    subject = np.arange(900) // 9
    y = np.random.default_rng(0).normal(size=100)[subject]
    table = searched(subject[:, None].astype(float), y, (100,), fold_of=subject % 3, clusters=subject)
    assert np.ptp(prepared(table).fold.x[:, 0]) < 1e-9


def test_a_monotone_column_is_left_alone_and_keeps_its_promise(searched):
    x, y = customers()
    model = searched(x, y, LEVELS, monotone=[0]).saved("lightgbm", derive="all")
    assert [parents for parents in model.preparation.parents if 0 in parents] == [(0,)]
    assert (model.predict(x + np.eye(5)[0]) >= model.predict(x)).all()


def test_the_width_is_bounded_on_a_wide_table_of_many_classes(searched):
    x = np.random.default_rng(0).integers(8, size=(600, 150)).astype(float)
    table = searched(x, (x[:, 0] * 5 + x[:, -1]).astype(int), (8,) * 130 + (0,) * 20)
    for how in ("counts", "all"):
        preparation = prepared(table, derive=how).preparation
        assert 150 < len(preparation.sources) <= 150 + MOST_COLUMNS and (0,) in preparation.derived.parents
