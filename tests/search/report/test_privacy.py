"""The report that a run writes is safe to send, and rows go only to a file of their own."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.report.bins import bin_numbers
from search.report.writing import rebuild_report


def own_text(path):
    """The page without its scripts of code, and with the text of its figures spelt out."""
    main = path.read_text().partition("<main>")[2].partition("</main>")[0]
    return main + json.dumps(figures(path), ensure_ascii=False)


def figures(path):
    return [json.loads(text) for text in re.findall(r'application/json">(.*?)</script>', path.read_text(), re.DOTALL)]


def counts_in(value, is_count=False):
    if isinstance(value, dict):
        return [
            count for key, own in value.items() for count in counts_in(own, key == "counts" and "middles" not in value)
        ]
    if isinstance(value, list):
        return [count for own in value for count in counts_in(own, is_count)]
    return [value] if is_count and value is not None else []


@pytest.fixture(scope="module")
def copy(houses, tmp_path_factory):
    return shutil.copytree(houses, tmp_path_factory.mktemp("private") / "run")


def test_only_the_file_that_was_asked_for_holds_rows(cli, copy, house_table, visit):
    written = shutil.copy(copy / "report.html", copy.parent / "written.html")
    with_rows = cli("report", copy, "--rows", "--time", "5s").stdout.strip()
    assert with_rows == str(copy / "report-rows.html")
    assert (copy / "report.html").read_bytes() == written.read_bytes()
    cli("report", copy, "--no-rows", "--time", "5s", "--out", bare := copy.parent / "bare.html")

    secrets = ["Dr Okafor", "@example.org", "deed-", "ask Ann", f"{house_table['price'].max():.6g}"]
    assert all(secret in own_text(copy / "report-rows.html") for secret in secrets)
    for path in (written, bare):
        assert not [secret for secret in secrets if secret in own_text(path)]
        assert min(counts_in(figures(path))) >= 5
        assert not set(re.findall(r"\d+\.\d+", own_text(path))) & {f"{area}" for area in house_table["area"]}
    page = visit(bare.as_uri())
    page.evaluate("drawAll()")
    page.get_by_role("button", name="agent").click()
    assert "(others)" in page.text_content("#histogram")
    assert page.locator("#worst, #single, #swarm, #actual").count() == 0
    assert "Choose another --out" in cli("report", copy, "--rows", "--out", copy / "report.html", status=2).stderr


def test_a_rare_class_and_a_rare_category_are_not_named(search):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=120).round(3), "ward": random.choice(["east", "west"], 120)})
    frame["illness"] = np.array(["cold", "flu", "none"])[np.digitize(frame["x"], [-0.5, 0.5])]
    frame.loc[:1, ["x", "ward", "illness"]] = [0.1, "private wing", "rabies"]
    run = search("rare", frame, ['family = "tree"\n[params]\nmax_depth = [8]'], "--folds", 2)
    bare, full = (own_text(rebuild_report(run, seconds=3, rows=rows)) for rows in (False, True))
    assert 'id="boundary"' in bare
    assert [(name in bare, name in full) for name in ("rabies", "private wing")] == [(False, True)] * 2


@given(st.lists(st.integers(0, 30) | st.floats(-1e6, 1e6), min_size=5), st.integers(2, 16), st.booleans())
def test_no_outer_bin_gives_away_an_extreme(values, most, even):
    counts = bin_numbers(np.array(values, float), most, even).counts
    assert min(counts[0], counts[-1]) >= 5
