"""Rows given as dicts get the full reader's answer."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import search
from objectives.table.new_rows import read_rows
from objectives.table.records import RecordEncoder
from objectives.table.schema import DateRules, Feature, Schema
from spaces import InputError, Space

PARTS = [Feature(f"at ({part})", (), "at", part, None, DateRules()) for part in ("day", "month", "weekday", "hour")]
FEATURES = (Feature("size"), Feature("kind", ("1", "2.5", "east", "True", "NA")), *PARTS)
ODD = [None, np.nan, True, "", " EAST", "east", "na", "NA", "new", "1,234", "1.234", "007", -0.0, 1.0, 2.5, -999, 1e39]
MOMENTS = st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1))
CELLS = {
    "size": st.one_of(st.floats(), st.integers(), st.floats(-1e6, 1e6).map(str), st.sampled_from(ODD)),
    "kind": st.sampled_from(ODD),
    "at": st.one_of(MOMENTS, MOMENTS.map(str), MOMENTS.map(datetime.date), st.sampled_from([None, "2023-02-30"])),
}


@settings(max_examples=150)
@given(st.fixed_dictionaries(CELLS), st.sampled_from([{}, {}, {"na": ("-999",)}, {"decimal": ","}]))
def test_a_row_that_is_taken_is_read_as_the_full_reader_reads_it(record, conventions):
    schema = Schema(FEATURES, "y", "regression", (), **conventions)
    if (x := RecordEncoder(schema).x([record])) is not None:
        rows = read_rows([record], schema)
        np.testing.assert_array_equal(x, next(iter(rows)).x)
        assert rows.notes == []


@pytest.mark.parametrize(("family", "classes"), [("xgboost", 2), ("lightgbm", 3), ("lightgbm", 0)])
def test_one_row_gets_the_batchs_answer_without_the_full_reader(family, classes, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.normal(size=300), "kind": random.choice(["a", "b", None], 300)})
    table["at"] = [date(2024, 1 + row % 12, 1 + row % 28) for row in random.integers(0, 999, 300)]
    value = table["size"] + (table.kind == "a")
    y = pd.qcut(value, classes, labels=False) if classes else value
    space = Space(family, {"n_estimators": 20})
    options = {"folds": 2, "cpus": 1, "backend": "inline", "progress": False, "shuffle": True}
    model = search.run(table.assign(y=y), "y", space=space, out=tmp_path, **options).model
    expected, records = model.predictions(table), table.to_dict("records")
    with pytest.warns(UserWarning, match="not seen in training"):
        model.predict({**records[0], "kind": "c"})
    with pytest.raises(InputError, match="no column 'size'"):
        model.predict({"kind": "a", "at": "2024-01-01"})
    monkeypatch.setattr("search.api.model.read_rows", None)
    single = pd.concat(map(model.predictions, records[:30]), ignore_index=True)
    pd.testing.assert_frame_equal(single, expected[:30], check_exact=True)
    assert model.predict(records[:3]).tolist() == expected.prediction[:3].tolist()


def test_every_family_has_a_cost_of_predicting_that_grows_with_its_trees(churn, tmp_path):
    trees = {"n_estimators": [2, 40], "max_depth": [2, 3]}
    spaces = [*(Space(family, trees) for family in ("xgboost", "lightgbm", "forest")), Space("logistic")]
    options = {"folds": 2, "cpus": 1, "backend": "inline", "progress": False}
    found = search.load(search.run(churn / "train.csv", "status", space=spaces, out=tmp_path, **options).folder)
    board = found.rank_by("roc_auc").leaderboard
    assert len(board) == 13 and (board.predict_us > 0).all()
    costs = board.groupby(["family", "param_max_depth", "param_n_estimators"]).predict_us.sum().unstack()
    assert (costs[40] > costs[2]).all()
    tied = found.leaderboard.query("tied").set_index("id")
    assert tied.predict_us[found.summary.quickest_tied] == tied.predict_us.min()
