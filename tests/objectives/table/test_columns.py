"""A column means what its writer meant, in training and in new rows alike."""

from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from objectives.table.new_rows import read_rows
from objectives.table.schema import Schema
from spaces.errors import InputError

ROWS = 120
STEPS = np.random.default_rng(0).permutation(ROWS)


def frame_of(cells, name="c"):
    return pd.DataFrame({name: list(cells)}).assign(noise=lambda f: np.sin(f.index), y=lambda f: np.cos(f.index * 7.0))


def x_of(source, schema, **options):
    return np.concatenate([chunk.x for chunk in read_rows(source, schema, **options)])


@pytest.fixture
def read(load, write):
    """Loads a column from a CSV file, and checks that the saved schema reads that file to the same matrix."""

    def read(cells, name="c", **options):
        path = write(frame_of(cells, name))
        table = load(path, **options)
        assert Schema.from_json(table.schema.to_json()) == table.schema
        np.testing.assert_array_equal(x_of(path, table.schema), table.x)
        return table

    return read


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("c", [f"{step % 30 * 701:05}" for step in STEPS], 30),
        ("zip_code", 10_000 + STEPS % 20 * 37, 20),
        ("StoreID", STEPS % 6, 6),
        ("month", [f"{step % 12 + 1:02}" for step in STEPS], 0),
        ("c", [f"{step * 53:06}" for step in STEPS], 0),
        ("c", [f"0{step % 9}.5" for step in STEPS], 0),
        ("lines_of_code", STEPS % 20 * 37, 0),
        ("lOCode", STEPS % 20 * 37, 0),
        ("zip_income", STEPS % 20 * 37, 0),
    ],
)
def test_codes_are_categories_and_amounts_are_not(read, name, cells, levels):
    assert read(cells, name).schema.levels == (levels, 0)


SECONDS = STEPS * 2_311 + 7
DURATIONS = {
    "pandas": lambda s: str(pd.Timedelta(seconds=s)),
    "python": lambda s: str(timedelta(seconds=s)),
    "clock": lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
    "minutes": lambda s: f"{s // 60}:{s % 60:02}",
    "iso": lambda s: pd.Timedelta(seconds=s).isoformat(),
    "words": lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s",
}


@pytest.mark.parametrize("form", DURATIONS)
def test_durations_are_seconds(read, form):
    table = read(DURATIONS[form](int(seconds)) for seconds in SECONDS)
    np.testing.assert_array_equal(table.x[:, 0], SECONDS)
    np.testing.assert_array_equal(x_of(frame_of(pd.to_timedelta(SECONDS, unit="s")), table.schema), table.x)


def test_durations_of_typed_files_and_negative_ones(load, write, tmp_path):
    frame = frame_of(pd.to_timedelta(SECONDS, unit="s"))
    frame.to_parquet(tmp_path / "t.parquet")
    frame.astype({"c": object}).pipe(_to_workbook, tmp_path / "t.xlsx")
    for name in ("t.parquet", "t.xlsx"):
        table = load(tmp_path / name)
        np.testing.assert_allclose(table.x[:, 0], SECONDS, atol=1e-3)
        new = write("c,noise\n-1 days +23:00:00,0\n-0:30:00,0\nP1W,0\n")
        assert x_of(new, table.schema)[:, 0].tolist() == [-3600, -1800, 7 * 86_400]


def _to_workbook(frame, path):
    from openpyxl import Workbook

    book = Workbook()
    for row in [list(frame.columns), *frame.itertuples(index=False)]:
        book.active.append(list(row))
    book.save(path)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([f"{step}.5 bhp" for step in STEPS[2:]] + ["null bhp", ""], [*(STEPS[2:] + 0.5), np.nan, np.nan]),
        ([f"1,{step + 100} CC" for step in STEPS], STEPS + 1_100),
        ([f"{step},5 m²" for step in STEPS], STEPS + 0.5),
        ([f"{step}km" for step in STEPS], STEPS),
        (["500 g", "2 kg", "3 kg", "4 kg"] * 30, [0.5, 2, 3, 4] * 30),
    ],
)
def test_numbers_with_a_unit(read, cells, values):
    np.testing.assert_array_equal(read(cells).x[:, 0], values)


@pytest.mark.parametrize(
    "cells",
    [
        ["3G", "4G", "5G"],
        [f"{grade}th" for grade in range(4, 16)],
        [f"{row}{seat}" for row in range(1, 6) for seat in "ABC"],
        ["70:30", "50:50", "60:40"],
        ["18-25 years", "26-40 years", "65 years"],
    ],
)
def test_names_that_begin_with_a_number_stay_categories(read, cells):
    assert read(cells * 8).schema.levels == (len(cells), 0)


MOMENTS = pd.Timestamp("2022-01-01") + pd.to_timedelta(STEPS * 77, unit="h")


@pytest.mark.parametrize(
    ("compact", "usual"),
    [("%Y%m%d", "%F"), ("%Y%m%d%H%M%S", "%F %T"), ("%Y%m%dT%H%M%S", "%F %T"), ("%Y%m", "%Y-%m")],
)
def test_compact_dates_are_dates(read, load, compact, usual):
    table = read(MOMENTS.strftime(compact))
    np.testing.assert_array_equal(table.x, read(MOMENTS.strftime(usual)).x)
    if "T" not in compact:
        np.testing.assert_array_equal(load(frame_of(MOMENTS.strftime(compact).astype(int))).x, table.x)


def test_large_numbers_are_not_dates(read):
    assert not read(20_220_101 + STEPS * 97).schema.features[0].date


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d-%b-%y"])
@pytest.mark.parametrize(("first", "last"), [(1945, 2003), (1948, 1968), (2019, 2024), (2024, 2040)])
def test_short_years_fall_in_the_century_that_keeps_them_together(read, form, first, last):
    days = pd.date_range(str(first), str(last), ROWS).normalize()[STEPS]
    short, whole = read(days.strftime(form)), read(days.strftime("%F"))
    np.testing.assert_array_equal(short.x, whole.x)
    np.testing.assert_array_equal(x_of(frame_of(days.strftime(form)), whole.schema), whole.x)


def test_the_hour_is_as_written_but_the_order_is_true(read, load):
    table = read(MOMENTS.strftime("%F %T-07:00"))
    np.testing.assert_array_equal(table.x[:, 3], MOMENTS.hour)
    for cells in (MOMENTS.strftime("%F %T"), MOMENTS.strftime("%FT%T-0800"), MOMENTS.tz_localize("Asia/Tokyo")):
        np.testing.assert_array_equal(x_of(frame_of(cells), table.schema), table.x)
    list(rows := read_rows(frame_of(MOMENTS.strftime("%FT%TZ")), table.schema))
    assert "are in UTC" in rows.notes[0]
    instants = pd.date_range("2024-01-01", periods=ROWS, freq="min", tz="UTC")
    mixed = [str(moment.tz_convert(["Asia/Tokyo", "America/Lima"][at % 2])) for at, moment in enumerate(instants)]
    folds = [load(frame_of(cells), order_by="c").targets.fold_of for cells in (mixed, instants)]
    np.testing.assert_array_equal(*folds)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["AA", "Aa", "aa"], 3),
        (["RrYy", "RRYY", "rryy", "RRyy"], 4),
        (["mW", "MW", "kW"], 3),
        (["A", "a", "B", "b"], 4),
        (["Yes", "yes", "YES ", "No", "no"], 2),
        (["Y", "y", "N", "n"], 2),
        (["CA", "ca", "NY", "ny"], 2),
        (["PhD", "PHD", "phd", "MSc"], 2),
        (["A"] * 20 + ["B"] * 20 + ["a"], 2),
    ],
)
def test_letter_case_counts_only_in_codes(read, cells, levels):
    assert read(cells * 10).schema.levels == (levels, 0)
    if levels > 2:
        assert len(read(cells * 10, target="c").schema.labels) == levels


@pytest.mark.parametrize(
    ("others", "is_value"),
    [(["EU", "APAC"], True), (["DE", "ZA", "NO"], True), (["red", "blue"], False), (["YES", "NO"], False)],
)
def test_na_is_a_value_where_the_other_values_show_it(read, load, write, others, is_value):
    cells = [*others, "NA"] * 20
    assert ("NA" in read(cells).schema.features[0].levels) == is_value
    assert "NA" not in read(cells, na=("NA",)).schema.features[0].levels
    assert "NA" in load(frame_of(cells)).schema.features[0].levels
    assert "NA" in load(frame_of(cells), "c").schema.labels
    table = load(path := write(frame_of(cells)), "c")
    (chunk,) = read_rows(path, table.schema, labelled=True)
    assert len(table.x) == (~np.isnan(chunk.y)).sum() == 20 * (len(others) + is_value)


def test_years_are_not_row_numbers(read):
    assert len(read(1950 + np.arange(70), "Jahr").schema.features) == 2
    assert len(read(18 + np.arange(70), "age").schema.features) == 2
    assert len(read(1 + np.arange(70), "no").schema.features) == 1


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1251", ["город", "Москва", "Пермь"]), ("gbk", ["城市", "北京", "上海"]), ("cp932", ["地域", "東京", "大阪"])],
)
def test_code_pages_need_to_be_named_once(load, write, encoding, words):
    text = frame_of(words[1:] * 20, words[0]).to_csv(index=False)
    path = write(text.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        load(path, words[0])
    table = load(path, encoding=encoding)
    assert set(table.schema.features[0].levels) == set(words[1:])
    np.testing.assert_array_equal(x_of(path, table.schema), table.x)
    np.testing.assert_array_equal(x_of(write(text, "unicode.csv"), table.schema), table.x)
    for wrong in ("utf-8", "klingon", "hex"):
        with pytest.raises(InputError, match="--encoding"):
            load(path, encoding=wrong)


def test_parquet_columns_are_what_their_types_say(load, tmp_path):
    columns = {
        "amount": pa.array([Decimal(f"{step + 1}.125") for step in STEPS], pa.decimal128(8, 3)),
        "size": [f"{step % 9},3" for step in STEPS],
        "shop": pa.array(STEPS % 4).dictionary_encode(),
        "until": pa.array([datetime(2250 + int(step), 1, 1) for step in STEPS], pa.timestamp("us")),
        "y": np.cos(STEPS),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    table = load(tmp_path / "t.parquet")
    np.testing.assert_array_equal(table.x[:, 0], STEPS + 1.125)
    assert table.schema.levels[:3] == (0, 0, 4)
    assert table.x[:, 3].tolist() == [(datetime(2250 + step, 1, 1) - datetime(1970, 1, 1)).days for step in STEPS]
    np.testing.assert_array_equal(x_of(tmp_path / "t.parquet", table.schema), table.x)
