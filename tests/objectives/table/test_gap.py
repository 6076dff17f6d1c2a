"""No training row is within the gap of a row that it scores, or shares its group."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

import search
from spaces import Space
from spaces.errors import InputError


@pytest.fixture(scope="module")
def orders():
    random = np.random.default_rng(0)
    day = random.integers(600, size=900)
    return pd.DataFrame(
        {
            "when": pd.Timestamp("2023-01-01") + pd.to_timedelta(day, unit="D"),
            "card": (day + random.integers(60, size=900)) // 3,
            "z": random.normal(size=900),
            "y": random.random(900) < 0.3,
        }
    )


def test_a_gap_of_rows_is_scikit_learns(load, orders):
    targets = load(orders.assign(when=np.arange(900)), order_by="when", gap="17").targets
    for split, (training, _) in enumerate(TimeSeriesSplit(5, gap=17).split(orders)):
        np.testing.assert_array_equal(targets.training_rows(split), training)


def test_exactly_the_rows_that_are_too_close_are_withheld(load, orders):
    table = load(orders, order_by="when", gap="30d", group="card", holdout="0.2")
    searched, month = orders.iloc[table.positions], pd.Timedelta(days=30)
    for split, rows in enumerate(table.targets.held_rows):
        held = searched.iloc[rows]
        allowed = (searched.when < held.when.min() - month) & ~searched.card.isin(held.card)
        np.testing.assert_array_equal(table.targets.training_rows(split), np.flatnonzero(allowed))
    scorable = orders[(orders.when > searched.when.max() + month) & ~orders.card.isin(searched.card)]
    np.testing.assert_array_equal(table.holdout[0][:, -1], scorable.z)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order_by": "when", "gap": "200d"}, "no training rows.*shorten --gap"),
        ({"order_by": "when", "group": "shop"}, "no training rows.*leave out --group"),
        ({"order_by": "when", "gap": "soon"}, "not a gap"),
        ({"order_by": "card", "gap": "3d"}, "number of rows"),
        ({"gap": "3d"}, "--order-by"),
    ],
)
def test_a_gap_that_cannot_work_is_refused(load, orders, options, message):
    with pytest.raises(InputError, match=message):
        load(orders.assign(shop=np.arange(900) % 3), **options)


def test_labels_that_have_yet_to_arrive_get_a_word(load, orders):
    assert load(orders, order_by="when").warnings == ()
    late = orders.assign(y=orders.y & ((orders.when < "2024-05-15") | (orders.z > 1)))
    assert "of the latest block is positive" in load(late, order_by="when").warnings[0]


def test_a_resumed_run_keeps_its_gap(orders, tmp_path):
    space = Space("logistic", {"C": [0.1, 1.0]})
    options = {"order_by": "when", "gap": 40, "group": "card", "holdout": 0.2, "space": space, "backend": "inline"}
    whole = search.run(orders, "y", out=tmp_path / "whole", progress=False, **options).summary
    begun = search.run(orders, "y", out=tmp_path / "begun", progress=False, candidates=1, **options)
    resumed = begun.resume(candidates=2, backend="inline", progress=False).summary
    assert [row.score for row in resumed.candidates] == [row.score for row in whole.candidates]
    assert resumed.holdout == whole.holdout
    assert resumed.scored_rows < resumed.rows
