"""However a table is saved, it is the same table; a broken file is refused with its line."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.table import limits
from objectives.table.new_rows import read_rows
from objectives.table.read import delimited
from spaces.errors import InputError


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


PACKERS = [bytes, gzip.compress, bz2.compress, lzma.compress, zipped, lambda raw: pa.compress(raw, "zstd", True)]
FORMS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]),
        "missing": st.sampled_from(["", "NA", "?", "#N/A", "null", " ", "-"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%Y-%m-%dT%H:%M:%S"]),
        "case": st.sampled_from([str, str.upper, str.lower]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "space": st.sampled_from(["", " "]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "title": st.sampled_from([[], [["Customers, by city"], []], [["Report"], ["Exported", "2024-05-01"], []]]),
        "index": st.booleans(),
        "spare_column": st.booleans(),
        "blank_line": st.booleans(),
        "pack": st.sampled_from(PACKERS),
    }
)


def saved_as(frame, form):
    def number(value):
        return (
            form["missing"] if np.isnan(value) else f"{value:,}".translate(dict(zip(b",.", form["marks"], strict=True)))
        )

    rows = [list(map(form["case"], frame.columns))]
    for age, income, score, city, joined, y in frame.itertuples(index=False):
        rows.append([age, number(income), number(score), form["case"](city), joined.strftime(form["date"]), y])
    if form["index"]:
        rows = [[at - 1 if at else "", *row] for at, row in enumerate(rows)]
    if form["spare_column"]:
        rows = [[*row, ""] for row in rows]
    if form["blank_line"]:
        rows.insert(7, [])

    def cell(value):
        value = str(value)
        return f'"{value}"' if form["quoting"] == csv.QUOTE_ALL or form["separator"] in value else value

    lines = [(form["separator"] + form["space"]).join(map(cell, row)) for row in form["title"] + rows]
    return form["pack"](form["end"].join(lines).encode(form["encoding"]))


@given(form=FORMS)
def test_every_form_gives_the_clean_table(load, customers, tmp_path_factory, form):
    frame = customers()
    clean = load(frame)
    path = tmp_path_factory.mktemp("form") / "table.dat"
    path.write_bytes(saved_as(frame, form))
    assert load(path).fingerprint == clean.fingerprint
    (chunk,) = read_rows(path, clean.schema)
    np.testing.assert_array_equal(chunk.x, clean.x)


def test_parquet_and_workbooks_give_the_clean_table(load, customers, tmp_path):
    frame = customers()
    frame.astype({"city": "category"}).set_axis(np.arange(60)[::-1] * 7).to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Customers by city"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
        frame[:30].to_excel(book, sheet_name="Half", index=False)
    assert load(tmp_path / "t.parquet").fingerprint == load(tmp_path / "t.xlsx").fingerprint == load(frame).fingerprint
    assert len(load(tmp_path / "t.xlsx", sheet="half").x) == 30
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        load(tmp_path / "t.xlsx", sheet="Date")


def test_numbers_are_rounded_correctly(load, write):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.resize(np.arange(-20, 20), 500)
    text = "x,y\n" + "".join(f"{value!r},{at % 2}\n" for at, value in enumerate(values.tolist()))
    np.testing.assert_array_equal(load(write(text)).x[:, 0], values)


@pytest.mark.parametrize("names", [[0, 1, 2, 3, 4, 5], [2019, 2020, 2021, "city", "joined", "y"]])
def test_names_may_be_numbers(load, customers, write, names):
    frame = customers()
    renamed = frame.set_axis(names, axis=1)
    assert (
        load(write(renamed), names[-1]).fingerprint == load(renamed, names[-1]).fingerprint == load(frame).fingerprint
    )


def test_a_file_without_a_header_keeps_its_first_row(load, customers, write):
    frame = customers()
    assert load(write(frame.to_csv(index=False, header=False)), "5").fingerprint == load(frame).fingerprint
    words = "".join(f"{'ab'[at % 2]},{'cde'[at % 3]},{'pq'[at % 5 % 2]}\n" for at in range(40))
    assert len(load(write(words), "2").x) == len(load(write("u,v,w\n" + words), "2").x) == 40


def test_rows_that_are_not_examples_are_counted(load, customers, write):
    frame = customers()
    text = frame[:30].to_csv(index=False) + ",,,,,\n33,1.5,2.5,Oslo,2022-01-01,\n" + frame[30:].to_csv(index=False)
    table = load(write(text + "Total,9000,1,,,60\n,,,,,\n"))
    assert table.fingerprint == load(frame).fingerprint
    for reason in ("2 more rows left out (empty)", "(totals)", "(the header again)", "1 more row left out (no label)"):
        assert reason in table.facts[0]


def test_what_comes_late_in_a_long_file_counts_as_much(load, customers, write, monkeypatch):
    frame = customers(20_000).astype({"income": object}).assign(code=["7", "08"] * 8_000 + ["x", "two\nlines"] * 2_000)
    frame.loc[19_000, "income"] = "ask"
    frame.loc[:18_000, "city"] = "Oslo"
    whole = load(frame)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2**14)
    path = write(frame.to_csv(index=False).encode("cp1252"))
    table = load(path)
    assert table.fingerprint == whole.fingerprint
    assert table.schema == replace(whole.schema, encoding="cp1252", text_labels=False)
    chunks = [chunk.x for chunk in read_rows(path, table.schema)]
    assert len(chunks) > 3
    np.testing.assert_array_equal(np.concatenate(chunks), table.x)


@pytest.mark.parametrize("line", [3, 15_000])
@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        ("1.5,a", "has 2 cells where the table has 3"),
        ("1.5,a,b,1", "has 4 cells where the table has 3"),
        ('1.5,a,"1', "opens a quote"),
        ('1.5,"a,1\n2.5,"b",0', "opens a quote"),
        ("1.5,\0\0\0,1", "holds binary data"),
    ],
)
def test_a_broken_line_is_named(load, write, monkeypatch, line, damaged, message):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2**14)
    lines = ["x,kind,y", *(f"{at}.5,{'ab'[at % 2]},{at % 2}" for at in range(16_000))]
    lines[line - 1] = damaged
    with pytest.raises(InputError, match=f"Line {line} of .* {message}"):
        load(write("\n".join(lines)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"x,y\n", "no rows"),
        (b"x,z,y\n1,2,3\n4,5,6\n7,8", "Line 4 .* cut short"),
        (b'x,y\n1,"a"\n2,"b"\n3,"a', "Line 4 .* opens a quote"),
        (np.random.default_rng(0).bytes(5_000), "binary data"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 999)[:-12], "cut short or damaged"),
        (zipped(b"x,y\n1,2\n")[:-30], "cut short or damaged"),
        (pd.DataFrame({"x": [1], "y": [2]}).to_parquet()[:-9], "cut short or damaged"),
        (b'[{"x": 1, "y": 2}]', "looks like JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_table_is_refused(load, write, content, message):
    with pytest.raises(InputError, match=message):
        load(write(content))


def test_a_wrong_path_is_refused(load, write, tmp_path):
    write("x,y\n")
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        load(tmp_path / "tabel.csv")
    with pytest.raises(InputError, match="is a folder"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("limit", "value", "unit"),
    [
        ("TEXT_BYTES", 2_000, "bytes"),
        ("COLUMNS", 5, "columns"),
        ("CELLS", 300, "cells"),
        ("CATEGORIES", 3, "categories"),
    ],
)
def test_limits(load, customers, write, monkeypatch, limit, value, unit):
    path = write(gzip.compress(customers().to_csv(index=False).encode()))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"past the limit of {value:,} {unit}"):
        load(path)
