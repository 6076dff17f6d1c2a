import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from objectives.table.new_rows import read_rows
from objectives.table.read import delimited
from spaces.errors import InputError


def x_of(source, table, **options):
    return np.concatenate([chunk.x for chunk in read_rows(source, table.schema, **options)])


@pytest.mark.parametrize("header", [True, False])
def test_a_row_alone_reads_as_it_did_in_training(load, customers, write, header):
    frame = customers().assign(income=lambda frame: (frame.income / 1000).round(3))
    form = {"index": False, "header": header, "sep": ";", "decimal": ",", "date_format": "%m/%d/%Y", "na_rep": "-99"}
    table = load(write(frame.to_csv(**form)), "5", na=("-99",))
    for row in range(12):
        for columns in (frame.columns, frame.columns[:-1]):
            np.testing.assert_array_equal(x_of(write(frame.loc[[row], columns].to_csv(**form)), table)[0], table.x[row])


def test_order_case_and_extra_columns_do_not_matter(load, customers, write):
    frame = customers()
    table = load(frame)
    other = frame.assign(city=frame.city.str.upper() + " ", extra="x").rename(columns=str.title).iloc[::-1, ::-1]
    np.testing.assert_array_equal(x_of(write(other), table), table.x[::-1])


def test_arrays_and_features_by_name(load, customers):
    frame = customers()
    table = load(frame)
    np.testing.assert_array_equal(x_of(frame.drop(columns="y").to_numpy(), table), table.x)
    what_if = pd.DataFrame(table.x[:1], columns=[feature.name for feature in table.schema.features])
    np.testing.assert_array_equal(x_of(what_if.assign(city=frame.city[0]), table), table.x[:1])
    with pytest.raises(InputError, match="only by position"):
        x_of(np.zeros((2, 3)), table)


def test_a_headerless_file_needs_to_be_called_so(load, customers, write):
    frame = customers()
    table, path = load(frame), write(frame.to_csv(index=False, header=False))
    with pytest.raises(InputError, match="--header none"):
        x_of(path, table)
    np.testing.assert_array_equal(x_of(path, table, header="none"), table.x)


def test_a_first_row_of_words_is_not_lost_as_a_header(load, write):
    table = load(write("a,c,p\nb,d,q\n" * 10), "2")
    assert x_of(write("a,c\n" + "b,d\n" * 3), table).tolist() == [[0, 0], [1, 1], [1, 1], [1, 1]]


def test_new_categories_strays_and_blank_rows_are_counted(load, customers, write):
    text = "ref,age,income,score,city,joined\n007,old,1.5,2,Bergen,2022-03-01\n,,,,,\n008,30,1.5,2,Bergen,\n"
    rows = read_rows(write(text), load(customers()).schema, keep=["ref", "age"])
    (chunk,) = rows
    np.testing.assert_array_equal(chunk.x[:, [0, 3]], [[np.nan, -1], [np.nan, np.nan], [30, -1]])
    assert {name: list(cells) for name, cells in chunk.kept.items()} == {
        "ref": ["007", "", "008"],
        "age": ["old", "", "30"],
    }
    new, stray, blank = rows.notes
    assert "2 in 'city' (such as 'Bergen')" in new
    assert "1 in 'age' (such as 'old')" in stray
    assert blank.startswith("1 row had no value")


def test_labels(load, customers):
    frame = customers()
    schema = load(frame, "city", positive="oslo").schema
    (chunk,) = read_rows(frame[:3].assign(city=["OSLO", None, "Zürich"]), schema, labelled=True)
    np.testing.assert_array_equal(chunk.y, [1, np.nan, 0])
    with pytest.raises(InputError, match="the label 'Bergen'"):
        list(read_rows(frame.assign(city="Bergen"), schema, labelled=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="income"), "no column 'income'"),
        (lambda frame: frame.assign(income="high"), "'income' .* should hold numbers"),
        (lambda frame: frame.assign(joined="soon"), "'joined' .* should hold dates"),
        (lambda frame: frame.assign(joined="01/02/2024"), "year-month-day"),
        (lambda frame: frame[:0], "no rows"),
    ],
)
def test_refusals_come_before_the_first_chunk(load, customers, write, change, message):
    frame = customers()
    with pytest.raises(InputError, match=message):
        next(iter(read_rows(write(change(frame)), load(frame).schema)))


@pytest.mark.parametrize(("module", "library"), [("new_rows", "sklearn"), ("loading", "sklearn"), ("table", "pandas")])
def test_imports_stay_light(module, library):
    code = f"import sys, objectives.table.{module}; print({library!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_file_has_one_order_of_day_and_month(load, customers, write, monkeypatch):
    table = load(write(customers()[["joined", "y"]].to_csv(index=False, date_format="%m/%d/%Y")))
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2**12)
    text = "joined\n" + "01/07/2023\n" * 2_000
    for last, options, month, notes in (("", {}, 1, 0), ("22/07/2023", {}, 7, 1), ("", {"date_order": "dmy"}, 7, 0)):
        rows = read_rows(write(text + last), table.schema, **options)
        chunks = [chunk.x[:, 1] for chunk in rows]
        assert len(chunks) > 3
        assert set(np.concatenate(chunks)) == {month}
        assert sum("--date-order" in note for note in rows.notes) == notes


def test_a_file_has_one_decimal_mark(load, customers, write, monkeypatch):
    table = load(customers()[["income", "score", "y"]])
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2**12)
    text = "income;score\n" + "7;1\n" * 3_000 + "8.500;1\n" * 3_000
    for last, options, value, notes in (("", {}, 8.5, 0), ("7;0,5", {}, 8_500, 1), ("7;0,5", {"decimal": "."}, 8.5, 0)):
        rows = read_rows(write(text + last), table.schema, **options)
        assert set(np.concatenate([chunk.x[:, 0] for chunk in rows])) == {7, value}
        assert sum("--decimal" in note for note in rows.notes) == notes


def test_a_column_keeps_its_own_decimal_mark(load, write):
    table = load(write("a;b;c;y\n" + "".join(f"{at}.5;{at}.25;{at},5;{at % 2}\n" for at in range(20))))
    assert x_of(write("a;b;c\n1.250;1.5;1,250\n"), table).tolist() == [[1.25, 1.5, 1.25]]
