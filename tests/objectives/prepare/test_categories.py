"""Categories of many values, and values that training never saw."""

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

NEW = -1


def cities(rows=900, risky=0):
    """One city of four is far riskier than the rest. A `risky` of 4 stands for a missing city."""
    random = np.random.default_rng(0)
    city = random.integers(4, size=rows) if risky < 4 else random.integers(5, size=rows)
    y = (random.random(rows) < np.where(city == risky, 0.95, 0.05)).astype(int)
    return np.column_stack([np.where(city < 4, city, np.nan), random.normal(size=rows)]), y


def test_every_family_learns_hundreds_of_values(searched, family):
    random = np.random.default_rng(0)
    code, numbers = random.integers(200, size=1800), random.normal(size=(1800, 2))
    y = random.normal(0, 60, 200)[code] + numbers @ [25, 15] + random.normal(0, 10, 1800)
    scores = searched(np.column_stack([code, numbers]), y, (200, 0, 0)).out_of_fold(family)
    assert root_mean_squared_error(y, scores) < (21 if family == "tree" else 18)  # the noise is 10; without codes, 61


def test_many_classes_are_learnt_from_many_values_in_bounded_width(searched):
    code = np.random.default_rng(0).integers(140, size=2000)
    table = searched(code[:, None].astype(float), code % 70, (140,))
    assert np.mean(table.out_of_fold("logistic").argmax(axis=1) == code % 70) > 0.95
    assert len(table.saved("logistic").preparation.sources) == 64


@pytest.mark.parametrize("risky", [0, 3, 4])
def test_a_saved_model_gives_a_new_value_the_overall_rate(searched, family, risky):
    x, y = cities(risky=risky)
    model = searched(x, y, (4, 0)).saved(family)
    new = np.column_stack([np.full(len(x), NEW), x[:, 1]])
    assert model.predict(new).mean() == pytest.approx(y.mean(), abs=0.04)
    assert model.predict(x[y == 1]).mean() > 0.6
    mixed = np.vstack([x[:2], new[:2], x[2:3]])
    np.testing.assert_allclose(model.predict(mixed), [model.predict(row[None])[0] for row in mixed], atol=1e-6)


def test_a_value_that_one_fold_holds_alone_is_scored_at_the_overall_rate(searched, family):
    x, y = cities()
    alone = np.arange(0, 600, 3)
    x[alone, 0] = 4
    scores = searched(x, y, (5, 0)).out_of_fold(family)
    assert scores[alone].mean() == pytest.approx(y[np.arange(len(y)) % 3 > 0].mean(), abs=0.04)


def test_a_new_value_among_many_rare_ones_is_not_taken_for_a_missing_one(searched):
    random = np.random.default_rng(0)
    code = np.where(random.random(900) < 0.2, np.nan, random.integers(600, size=900))
    y = np.isnan(code) * 10 + random.normal(size=900)
    new, missing = searched(code[:, None], y, (600,)).saved("logistic").predict(np.array([[NEW], [np.nan]]))
    assert new < y.mean() and missing > 9


def test_a_large_batch_of_new_values_is_predicted_in_pieces(searched):
    x, y = cities()
    model, new = searched(x, y, (4, 0)).saved("logistic"), np.tile([[NEW, 0.5], [1, 0.5]], (8000, 1))
    np.testing.assert_allclose(model.predict(new), np.tile(model.predict(new[:2]), 8000))
