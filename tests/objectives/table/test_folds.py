import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit

from spaces.errors import InputError


def assert_splits(targets, splits):
    for split, (training, held) in enumerate(splits):
        np.testing.assert_array_equal(targets.training_rows(split), training)
        np.testing.assert_array_equal(targets.held_rows[split], held)


@pytest.mark.parametrize(("target", "kind"), [("y", StratifiedKFold), ("city", StratifiedKFold), ("income", KFold)])
def test_the_first_repeat_is_scikit_learns(load, customers, target, kind):
    frame = customers()
    targets = load(frame, target, folds=4, repeats=2, seed=7).targets
    assert_splits(targets, kind(4, shuffle=True, random_state=7).split(frame, frame[target]))
    assert (targets.fold_of[0] != targets.fold_of[1]).any()


def test_few_groups_split_as_in_scikit_learn(load, customers):
    frame = customers(200).assign(g=np.arange(200) % 31)
    splitter = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    assert_splits(load(frame, group="g").targets, splitter.split(frame, frame.y, frame.g))


@pytest.mark.parametrize("target", ["y", "income"])
@pytest.mark.parametrize("groups", [12, 1_500])
def test_a_group_stays_on_one_side(load, customers, target, groups):
    frame = customers(3_000).assign(g=np.arange(3_000) % groups)
    table = load(frame.assign(copy=frame.g + 0.5), target, group="g", repeats=2, holdout="0.25")
    searched, held = table.x[:, -1], table.holdout[0][:, -1]
    assert not set(searched) & set(held)
    assert 0.2 < len(held) / 3_000 < 0.3
    for split, rows in enumerate(table.targets.held_rows):
        assert not set(searched[rows]) & set(searched[table.targets.training_rows(split)])


def test_positives_in_too_few_groups_are_refused(load, customers):
    frame = customers().assign(g=np.arange(60) // 6, y=np.arange(60) < 12)
    with pytest.raises(InputError, match=r"too few groups .*'True' in 2"):
        load(frame, group="g")


def test_ordered_folds_are_time_series_splits(load, customers):
    frame = customers(203).assign(t=np.arange(203))
    assert_splits(load(frame, order_by="t").targets, TimeSeriesSplit(5).split(frame))


@given(seed=st.integers(0, 999), times=st.integers(30, 300), quiet=st.integers(0, 40))
def test_ordered_folds_train_on_the_past_and_hold_both_classes(load, seed, times, quiet):
    random = np.random.default_rng(seed)
    t = random.integers(times, size=400)
    y = (random.random(400) < 0.4) & (t > times * quiet / 100)
    table = load(pd.DataFrame({"t": t, "copy": t + 0.5, "y": y}), order_by="t", holdout="0.1")
    targets, when = table.targets, table.x[:, 0]
    assert when.max() < table.holdout[0].min()
    assert targets.folds == 5
    for split, held in enumerate(targets.held_rows):
        training = targets.training_rows(split)
        assert when[training].max() < when[held].min()
        assert set(targets.y[training]) == set(targets.y[held]) == {0, 1}


def test_a_table_sorted_by_class_cannot_be_ordered(load, customers):
    with pytest.raises(InputError, match="each hold both classes"):
        load(customers().sort_values("y").assign(t=np.arange(60)), order_by="t")


def test_a_fold_column_is_followed(load, customers):
    frame = customers().assign(fold=np.resize([10, 2, 2, 7], 60))
    np.testing.assert_array_equal(load(frame, fold_column="fold").targets.fold_of[0, :4], [2, 0, 0, 1])
    with pytest.raises(InputError, match="only one class"):
        load(frame.assign(fold=frame.y), fold_column="fold")
    with pytest.raises(InputError, match="different folds"):
        load(frame, fold_column="fold", group="city")


def test_a_holdout_file_influences_nothing(load, customers, write):
    frame, held = customers(), customers(20, seed=1).assign(city="Bergen")
    alone = load(frame)
    for labels in (held.y, held.y.map({"yes": "no", "no": "yes"})):
        table = load(frame, holdout=str(write(held.assign(y=labels))))
        assert (table.fingerprint, table.schema) == (alone.fingerprint, alone.schema)
        np.testing.assert_array_equal(table.holdout[1], labels == "yes")
        assert "'Bergen'" in table.warnings[0]


def test_a_holdout_share_leaves_the_table_of_the_other_rows(load, customers):
    frame = customers(90).assign(city=["Oslo", "Bern"] * 40 + list("abcdefghij"))
    table = load(frame, holdout="30%")
    rest = load(frame[~frame.income.isin(table.holdout[0][:, 1])])
    assert (table.fingerprint, table.schema) == (rest.fingerprint, rest.schema)
    assert np.bincount(table.holdout[1]).tolist() == [18, 9]


def test_holdout_rows_of_a_searched_group_are_not_scored(load, customers, write):
    held = write(customers(20, seed=1).assign(g=np.arange(20) + 15))
    table = load(customers().assign(g=np.arange(60) % 20), group="g", holdout=str(held))
    assert len(table.holdout[1]) == 15
    assert "5 rows with a group" in table.warnings[-1]
