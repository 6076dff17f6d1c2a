"""`--by`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import search
from search.results.formats import as_json, as_markdown
from spaces.errors import InputError

QUICK = {"space": search.Space("logistic", {"C": [1.0]}), "cpus": 1, "backend": "inline", "progress": False}


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(0), 1500
    shop = random.choice(["north", "<b>south</b>", None], rows).astype(object)
    shop[:3], shop[3:6], shop[6:30] = "secret one", "secret two", "clean"
    signal = random.normal(size=rows)
    fraud = (signal * (shop == "north") * 3 + random.normal(size=rows) > 1) & (shop != "clean")
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, rows), "D")
    columns = {"shop": shop, "signal": signal, "day": day, "w": random.integers(1, 4, rows)}
    return pd.DataFrame({**columns, "fraud": fraud.astype(int)})


@pytest.fixture(scope="module")
def result(table, tmp_path_factory):
    options = {"by": ["shop", "signal", "day"], "weight": "w", "holdout": 0.1, "shuffle": True, "metric": "roc_auc"}
    return search.run(table, "fraud", out=tmp_path_factory.mktemp("by") / "run", **options, **QUICK)


def test_a_segment_has_the_scores_of_its_own_rows(table, result):
    scored = result.out_of_fold()
    own, found = scored[table.shop[scored.index] == "north"], result.segments.set_index("value").loc["north"]
    called = own.probability >= result.model.cut
    assert found.rows == len(own)
    assert found.score == pytest.approx(metrics.roc_auc_score(own.actual, own.probability, sample_weight=own.weight))
    assert found.recall == pytest.approx(metrics.recall_score(own.actual, called, sample_weight=own.weight))
    assert found.precision == pytest.approx(metrics.precision_score(own.actual, called, sample_weight=own.weight))
    assert found.low < found.score < found.high < found.low + 0.1
    assert found.recall_low < found.recall < found.recall_high


def test_numbers_fall_into_ranges_and_dates_into_months(result):
    by_column = result.segments.groupby("column")
    assert list(by_column.get_group("day").value) == ["2024-01", "2024-02", "2024-03"]
    assert by_column.get_group("signal").rows.between(260, 280).tolist() == [True] * 5


def test_a_segment_of_one_class_has_only_the_figures_that_exist(result):
    segments = json.loads(as_json(result.summary, None))["segments"]
    [clean] = (segment for segment in segments if segment["value"] == "clean")
    assert clean["score"] is None and clean["metrics"]["recall"]["score"] is None
    assert clean["metrics"]["fpr"]["high"] > clean["metrics"]["fpr"]["low"]


def test_segments_are_shown_everywhere_and_rare_values_nowhere(result):
    page = result.report().read_text()
    for shown in (repr(result), result._repr_html_(), as_markdown(result.summary, 1), page):
        assert "2024-02" in shown and "missing" in shown and "secret" not in shown
    assert "<td>&lt;b&gt;south" in page


def test_another_metric_has_its_own_segments(result):
    assert result.rank_by("log_loss").segments.score.notna().all()


def test_a_regression_is_scored_by_a_column_that_is_no_input(table, tmp_path):
    result = search.run(table, "signal", by="shop", drop="shop", metric="mae", out=tmp_path / "run", **QUICK)
    scored = result.out_of_fold()[table.shop == "north"]
    found = result.segments.set_index("value").loc["north"]
    assert found.score == pytest.approx((scored.actual - scored.prediction).abs().mean())


def test_an_unknown_column_is_refused(table, tmp_path):
    with pytest.raises(InputError, match="--by"):
        search.run(table, "fraud", by="shops", out=tmp_path / "run", **QUICK)
