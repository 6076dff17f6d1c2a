"""The split that a run chooses by itself, on tables whose dependence is known."""

import numpy as np
import pandas as pd
import pytest

from objectives.table.split.split import Split
from spaces.errors import InputError


def drifting(rows=400, seed=0):
    random = np.random.default_rng(seed)
    z = random.normal(size=rows).round(2)
    y = np.cumsum(random.normal(size=rows)) + z
    return pd.DataFrame({"when": pd.date_range("2022-01-01", periods=rows), "z": z, "y": y.round(2)})


def subjects(count=40, each=8, noise=0.2, seed=0):
    """Each subject has a random label, and measurements that lie around its own."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(count), each))
    x = random.normal(size=(count, 3))[who] + noise * random.normal(size=(len(who), 3))
    return pd.DataFrame(x.round(3), columns=list("abc")).assign(k=who + 100, y=random.permutation(count)[who] % 2)


def copied(noise=0.0, seed=0):
    """The labels are random, and the positives were oversampled."""
    random = np.random.default_rng(seed)
    original = random.permutation(np.concatenate([np.arange(400), np.repeat(np.arange(80), 4)]))
    x = random.normal(size=(400, 4))[original] + noise * random.normal(size=(len(original), 4))
    income = random.integers(90_000, size=400)[original]
    return pd.DataFrame(x.round(4), columns=list("abcd")).assign(income=income, y=original < 80), original


def chosen(table):
    return table.split.kind, table.split.column


def names(table):
    return [feature.name for feature in table.schema.features]


def assert_whole(table, groups):
    assert pd.Series(table.targets.fold_of[0]).groupby(np.asarray(groups)).nunique().max() == 1


@pytest.mark.parametrize(
    ("arrange", "column", "in_doubt"),
    [
        (lambda frame: frame, "when", False),
        (lambda frame: frame[::-1], "when", False),
        (lambda frame: frame.sample(frac=1, random_state=0), "when", True),
        (lambda frame: frame.assign(when=1_650_000_000 + 3_600 * frame.index), "when", False),
        (lambda frame: frame.assign(when=1980 + frame.index // 10), "when", False),
        (lambda frame: frame.assign(when=frame.index).rename(columns={"when": "day"}), "day", False),
    ],
)
def test_drift_gets_folds_that_train_on_the_past(load, arrange, column, in_doubt):
    frame = arrange(drifting())
    table = load(frame)
    assert chosen(table) == ("ordered", column)
    assert (table.split.other is not None) == (table.comparison is not None) == in_doubt
    for split, held in enumerate(table.targets.held_rows):
        assert frame.index[table.targets.training_rows(split)].max() < frame.index[held].min()


@pytest.mark.parametrize(
    "disguise",
    [
        lambda frame: frame,
        lambda frame: frame.assign(k="S" + frame.k.astype(str)),
        lambda frame: frame.assign(k=frame.k * 7919 % 100_003),
        lambda frame: frame.assign(y=frame.k**2 * 37 % 41 + 6 * np.sin(np.arange(len(frame)))),
        lambda frame: frame.assign(a=np.sin(np.arange(len(frame)))).drop(columns=["b", "c"]),
    ],
)
def test_subjects_stay_whole_and_their_id_is_no_input(load, disguise):
    frame = disguise(subjects())
    table = load(frame)
    assert chosen(table) == ("grouped", "k")
    assert "k" not in names(table) and table.x.shape[1] == len(names(table))
    assert_whole(table, frame.k)


def test_subjects_are_found_in_a_column_that_is_left_out(load):
    assert chosen(load(subjects(), drop=("k",))) == ("grouped", "k")
    frame = subjects(300, 2, noise=0.02)[:500]
    assert chosen(load(frame.assign(k="P" + frame.k.astype(str)).rename(columns={"k": "id"}))) == ("grouped", "id")


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_stay_together(load, noise):
    frame, original = copied(noise)
    table = load(frame.drop(columns="income") if noise else frame)
    assert chosen(table) == ("grouped", None)
    assert_whole(table, original)


def test_copies_of_discrete_rows_that_chance_cannot_explain(load):
    frame, original = copied()
    answers = np.random.default_rng(0).integers(4, size=(400, 14))[original]
    assert_whole(load(pd.DataFrame(answers).add_prefix("q").assign(y=frame.y)), original)


def plain_tables():
    random = np.random.default_rng(0)
    noise, days, city = random.normal(size=900), random.integers(20_000, size=900), random.integers(15, size=900)
    born = pd.Timestamp("1945-01-01") + pd.to_timedelta(np.sort(days), unit="D")
    few = pd.DataFrame(random.integers(4, size=(900, 3)), columns=list("abc"))
    size = np.sort(random.integers(20, 200, 900))
    return {
        "birth dates": pd.DataFrame({"date_of_birth": born, "y": np.sort(days) / 500 + noise}),
        "dates with no drift": drifting(900).assign(y=lambda frame: frame.z + noise),
        "a city": pd.DataFrame({"k": [f"c{at}" for at in city], "z": days, "y": city * 7 % 15 + noise}),
        "a few discrete columns": few.assign(y=few.sum(axis=1) % 2),
        "sorted by class": pd.DataFrame({"n": np.arange(900), "z": noise, "y": np.arange(900) < 300}),
        "a whole number with a steep effect": pd.DataFrame({"size": random.permutation(size), "z": noise}).eval(
            "y = 50 * size + z"
        ),
    }


@pytest.mark.parametrize("name", plain_tables())
def test_a_plain_table_keeps_shuffled_folds(load, name):
    frame = plain_tables()[name]
    table = load(frame)
    assert (table.split.kind, table.split.other) == ("shuffled", None)
    assert table.fingerprint == load(frame, shuffle=True).fingerprint


def test_many_places_stay_an_input_and_get_a_second_figure(load):
    random = np.random.default_rng(0)
    place = random.integers(40, size=900)
    latitude, price = random.normal(size=(2, 40))[:, place]
    table = load(pd.DataFrame({"k": [f"c{at}" for at in place], "lat": latitude, "y": random.normal(price, 0.3)}))
    assert (table.split.kind, table.split.other, names(table)) == ("shuffled", "rows of a new 'k'", ["k", "lat"])


def test_shuffle_overrules_the_choice(load):
    table = load(subjects(), shuffle=True)
    assert table.split == Split("shuffled", None, "--shuffle was given")
    assert table.targets.clusters is None and "k" in names(table)
    with pytest.raises(InputError, match="--shuffle"):
        load(subjects(), shuffle=True, group="k")


def test_the_choice_governs_the_holdout(load):
    table = load(drifting(), holdout="0.2")
    assert table.x[:, 0].max() < table.holdout[0][:, 0].min()
    frame = subjects()
    table = load(frame, holdout="0.25")
    assert frame.k.iloc[table.positions].value_counts().tolist() == [8] * 30


def test_a_table_that_cannot_be_divided_that_way_is_not_refused(load):
    table = load(subjects(12, 20), folds=20, holdout="0.1")
    assert (table.split.kind, table.targets.folds) == ("shuffled", 20)
    assert "cannot be divided" in table.split.why and table.comparison is not None
    assert load(drifting(), repeats=3).targets.ordered


def test_an_order_keeps_the_parts_of_its_date_unless_it_is_dropped(load):
    frame = drifting().assign(when=pd.date_range("2024-01-01", periods=400, freq="5h"))
    assert {"when (hour)", "when (weekday)", "when (month)"} < set(names(load(frame, order_by="when")))
    assert names(load(frame, order_by="when", drop=("when",))) == ["z"]
