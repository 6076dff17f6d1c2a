import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from objectives.table.read.dates import parse_dates
from objectives.table.read.numbers import parse_numbers
from objectives.table.schema import DateRules, Schema
from spaces.errors import InputError


def names(table):
    return [feature.name for feature in table.schema.features]


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("$1,234.50", ".", 1234.5),
        ("1.234,50 €", ".", 1234.5),
        ("1 234 567,5", ".", 1234567.5),
        ("1'234.5", ".", 1234.5),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
        ("0,234", ".", 0.234),
        ("12.3%", ".", 0.123),
        ("(12.5)", ".", -12.5),
        ("\N{MINUS SIGN}3", ".", -3),
        ("1,5E-3", ",", 0.0015),
        ("TRUE", ".", 1),
        ("1,2,3", ".", np.nan),
        ("12 kg", ".", np.nan),
        ("inf", ".", np.nan),
        ("1e300", ".", np.nan),
    ],
)
def test_spellings_of_numbers(text, decimal, value):
    parsed = parse_numbers(pa.chunked_array([[text]]), decimal, ())
    np.testing.assert_array_equal(parsed.values, [value])
    assert parsed.unread == np.isnan(value)


@pytest.mark.parametrize(
    ("text", "order", "moment"),
    [
        ("2024-02-01T10:00:00+02:00", None, "2024-02-01 10:00"),
        ("1/2/2024 3:04 PM", "mdy", "2024-01-02 15:04"),
        ("1/2/2024 3:04", "dmy", "2024-02-01 03:04"),
        ("01.02.99", "dmy", "1999-02-01"),
        ("Feb 1, 2024", None, "2024-02-01"),
        ("01-Feb-24", None, "2024-02-01"),
        ("2024-02", None, "2024-02-01"),
        ("18.30.00", None, "1970-01-01 18:30"),
        ("6:30 pm", None, "1970-01-01 18:30"),
    ],
)
def test_spellings_of_dates(text, order, moment):
    assert parse_dates(pa.chunked_array([[text]]), order, (), DateRules()).values[0] == pd.Timestamp(moment).timestamp()


def test_a_date_gives_its_parts(load, customers):
    frame = customers()
    table = load(frame[["joined", "y"]])
    days = (frame.joined - pd.Timestamp(0)).dt.days
    np.testing.assert_array_equal(table.x.T, [days, frame.joined.dt.month, frame.joined.dt.day_of_week])


def test_dates_that_could_be_either_way_need_an_option(load):
    frame = pd.DataFrame({"when": [f"01/{at % 12 + 1:02}/2024" for at in range(24)], "y": [0, 1] * 12})
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        load(frame)
    assert np.ptp(load(frame, date_order="mdy").x[:, 0]) == 11
    assert np.ptp(load(frame, date_order="dmy").x[:, 0]) == 335


def test_numbers_that_could_be_either_way(load):
    frame = pd.DataFrame({"x": [f"{at + 1},{at % 7}25" for at in range(40)], "y": [0, 1] * 20})
    assert load(frame).x[0, 0] == 1025
    assert "--decimal" in load(frame).warnings[0]
    assert load(frame, decimal=",").x[0, 0] == 1.025
    assert load(frame.assign(x=[*frame.x.str.replace(",", ".")[:-1], "950"])).x[0, 0] == 1025


def test_columns_that_say_nothing_are_left_out(load, customers):
    frame = customers()[["age", "y"]].assign(
        line=np.random.default_rng(0).permutation(60),
        customerID=np.arange(60) * 1_001,
        code=[f"K{at}" for at in range(60)],
        country="NO",
        nothing=None,
        ticked=["x", None] * 30,
    )
    table = load(frame)
    assert names(table) == ["age", "ticked"]
    reasons = "line (row number); customerID, code (id); country (constant); nothing (empty)"
    assert f"Left out: {reasons}" in table.facts
    assert names(load(frame, numeric=("line",), categorical=("code",), drop=("AGE",))) == ["line", "code", "ticked"]


def test_a_few_strays_leave_a_number_but_many_make_a_category(load):
    frame = pd.DataFrame({"x": ["ask", *np.arange(99) / 8], "children": ["0", "1", "2", "3+"] * 25, "y": [0, 1] * 50})
    table = load(frame)
    assert table.schema.levels == (0, 4)
    assert "Stray cells, taken as missing: 1 in 'x' (such as 'ask')" in table.facts


def test_categories_ignore_case_spaces_and_row_order(load):
    frame = pd.DataFrame({"c": ["Oslo", " oslo", "Oslo ", "None", "bern", "?"] * 5, "y": [0, 1] * 15})
    table = load(frame)
    assert table.schema.features[0].levels == ("bern", "None", "Oslo")
    np.testing.assert_array_equal(table.x[:6, 0], [2, 2, 2, 1, 0, np.nan])
    assert load(frame[::-1]).schema == table.schema


def test_any_dtype_and_name(load):
    steps = np.arange(30) % 7
    frame = pd.DataFrame(
        {
            ("a", 1): pd.array([None, *steps[1:]], "Int64"),
            2.5: steps > 2,
            'x["{,:}"]': pd.Categorical(steps),
            "half": steps.astype("float16"),
            "wait": pd.to_timedelta(steps, unit="m"),
            "band": pd.cut(steps, 2),
            "mixed": [1, "a", 2.5] * 10,
            "lists": [[step] for step in steps],
            "sparse": pd.arrays.SparseArray(steps),
            "y": steps % 2 == 1,
        }
    )
    table = load(frame, positive=True)
    assert names(table) == list(map(str, frame.columns[:-1]))
    assert table.schema.labels == ("False", "True")
    np.testing.assert_array_equal(table.x[3], [3, 1, 3, 3, 180, 0, 0, 3, 3])
    assert Schema.from_json(table.schema.to_json()) == table.schema


def test_wide_tables_and_many_categories_stay_brief(load):
    random = np.random.default_rng(0)
    wide = load(pd.DataFrame(random.normal(size=(50, 2_000))).assign(y=[0, 1] * 25))
    assert wide.x.shape == (50, 2_000)
    assert max(map(len, wide.facts)) < 200
    assert wide.warnings == ()
    shops = load(
        pd.DataFrame({"shop": [f"s{at % 10_000}" for at in range(30_000)], "y": random.integers(2, size=30_000)})
    )
    assert shops.schema.levels == (10_000,)
    assert not any("'shop'" in warning for warning in shops.warnings)
