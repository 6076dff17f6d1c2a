"""What the report works out, against independent calculations and planted answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from search.report.bins import Bins, bin_categories, bin_numbers
from search.report.budget import Budget
from search.report.columns import columns
from search.report.display import alike
from search.report.error_tree import error_tree
from search.report.mistakes import mistakes
from search.report.ranking import rankings
from search.report.subject import Subject
from search.report.tuning import tuning
from search.report.winner import winner
from search.results.edges import edges
from search.results.folder import RunFolder
from search.results.leaderboard import Row, leaderboard
from search.text import figure

AMPLE = Budget(float("inf"))


@pytest.fixture
def subject(request):
    def subject(task):
        run = RunFolder(request.getfixturevalue(task))
        request.addfinalizer(run.__exit__)
        return Subject(run, leaderboard([run]))

    return subject


@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([0.0, np.nan]), min_size=1), st.integers(2, 8), st.booleans())
def test_bins_keep_numbers_in_order(values, most, even):
    values = np.sort(values)
    bins = bin_numbers(values, most, even)
    assert (np.diff(bins.index) >= 0).all()
    assert len(bins.counts) == len(bins.labels) <= most + 1
    assert [bins.labels[place] == "(missing)" for place in bins.index] == np.isnan(values).tolist()


def test_bins_of_whole_numbers_do_not_share_their_ends():
    assert bin_numbers(np.array([1.0, 2, 3, 4, 5, 5, 6, 7]), 4, fewest=1).labels == ["≤ 2", "3 to 4", "5", "> 5"]


def test_rare_categories_share_a_bin():
    bins = bin_categories(np.array([2, 2, 0, 0, 0, 1, np.nan]), ["a", "b", "c"], 3, fewest=1)
    assert [bins.labels[place] for place in bins.index] == [*"ccaaa", "(others)", "(others)"]


def test_the_share_explained_is_the_adjusted_r2():
    random = np.random.default_rng(0)
    index = random.integers(0, 4, 60)
    values = index + random.normal(size=60)
    residual = np.linalg.lstsq(np.eye(4)[index], values)[1][0]
    assert Bins(list("abcd"), index).explained(values) == pytest.approx(1 - residual / 56 / values.var(ddof=1))


def test_the_search_is_summarised(subject):
    own = subject("binary")
    found, rows = tuning(own), own.board.candidates
    (boosted,) = (family for family in found["families"] if family["name"] == "xgboost")
    assert boosted["stops"]["curves"][0]["x"] == [3, 10, 30]
    for cost, score in zip(*found["frontier"].values(), strict=True):
        assert score == pytest.approx(max(row.score for row in rows if row.seconds <= cost * (1 + 1e-6)))


def test_the_parameter_that_decides_the_score_has_all_the_importance(subject):
    own = subject("binary")
    rows = [replace(row, score=row.params["max_depth"]) for row in own.board.candidates if row.family == "xgboost"]
    board = replace(own.board, candidates=sorted(rows, key=lambda row: -row.score))
    (family,) = tuning(replace(own, board=board))["families"]
    assert [parameter["name"] for parameter in family["parameters"]] == ["max_depth", "learning_rate"]
    assert family["importance"] == [("max_depth", 1), ("learning_rate", 0)]


def test_pruned_settings_count_as_evidence_and_chance_does_not(subject):
    own = subject("binary")
    row = own.board.candidates[0]
    record, random = own.results.records[row.id], np.random.default_rng(0)
    settings = [{"depth": depth, "noise": random.random()} for depth in range(1, 25)]
    rows = [replace(row, params=params, recipe=str(params), score=1 / params["depth"]) for params in settings[:4]]
    timed = replace(own, board=replace(own.board, candidates=rows))

    def importance(pruned):
        for params in pruned:
            candidate = replace(record.candidate, params=params)
            timed.results.records[candidate.id] = replace(
                record, candidate=candidate, recipe=str(params), status="dropped"
            )
        return dict(tuning(timed)["families"][0]["importance"])

    assert importance([]) == {}
    found = importance(settings[4:])
    assert found["depth"] > 0.3 > found["noise"]
    level = [replace(row, params=params, recipe=str(params)) for params in settings]
    assert tuning(replace(own, board=replace(own.board, candidates=level)))["families"][0]["importance"] == []


@pytest.mark.parametrize(
    ("ranked", "said"),
    [
        ([(96, True), (48, False), (24, False)], "still improving at 96"),
        ([(96, True), (48, True), (24, False)], "At 48 it is already statistically tied"),
        ([(48, True), (96, True), (24, False)], "peaks at 48, so more would not help"),
    ],
)
def test_whether_more_trees_would_help_follows_the_leaderboards_ties(subject, ranked, said):
    own = subject("regression")
    rows = [replace(own.board.candidates[0], params={"n_estimators": trees}, tied=tied) for trees, tied in ranked]
    assert said in tuning(replace(own, board=replace(own.board, candidates=rows)))["families"][0]["stops"]["verdict"]


def test_a_large_run_lists_a_thousand_under_other_metrics_and_the_best_of_every_family(subject):
    own = subject("binary")
    row = own.board.candidates[0]
    rows = [replace(row, rank=rank, id=str(rank), family="last" if rank > 4990 else "first") for rank in range(1, 5001)]
    other = replace(own.board, candidates=rows, cheapest_tied="1")
    ranks = [listed[0] for listed in rankings([own.board, other], {"": own.run})["rankings"][1]["rows"]]
    assert ranks[:1000] + ranks[-10:] == [*range(1, 1001), *range(4991, 5001)]
    assert len(ranks) < 2000


def test_a_column_of_prices_has_one_format():
    assert alike([9500, 12_000.4, 1_234_567], 4) == ["9,500", "12,000", "1,234,567"]
    assert alike([1990, 2015], 6) == ["1990", "2015"]


@pytest.mark.parametrize(
    ("name", "value", "tried", "end"),
    [
        ("max_depth", 8, [4, 6, 8], "high"),
        ("max_depth", 6, [4, 6, 8], None),
        ("max_depth", 8, [6, 8], None),
        ("subsample", 1.0, [0.5, 0.8, 1.0], None),
        ("C", 1.0, [0.01, 0.1, 1.0], "high"),
        ("min_samples_leaf", 1, [1, 5, 20], None),
        ("learning_rate", 0.0105, {"low": 0.01, "high": 1, "log": True}, "low"),
        ("learning_rate", 0.03, {"low": 0.01, "high": 1, "log": True}, None),
    ],
)
def test_a_winner_at_an_edge_that_can_move_is_noted(name, value, tried, end):
    row = Row(1, "id", "family", {name: value}, 0.5, None, None, None, None, {}, 0.1, False, [], "recipe")
    notes = list(edges(row, [{"family": "family", "values": {name: tried}}]))
    assert [f"the {end} end" in str(note) for note in notes] == [True] * bool(end)


def test_the_most_trees_are_no_edge_if_fewer_are_tied():
    best = Row(1, "id", "family", {"trees": 90}, 0.5, None, None, True, None, {}, 0.1, False, [], "recipe")
    spaces = [{"family": "family", "values": {"trees": [10, 30, 90]}}]
    notes = [list(edges(best, spaces, [replace(best, params={"trees": 30}, tied=tied)])) for tied in (False, True)]
    assert list(map(len, notes)) == [1, 0]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_weights_count_as_copies_of_rows(subject, task):
    weighted, copied = subject(task), subject(task)
    sample = weighted.repeats[0]
    weights = 1 + 2 * (np.arange(len(sample.y)) % 3 == 0)
    vars(weighted)["repeats"] = [replace(sample, weights=weights.astype(float))]
    vars(copied)["repeats"] = [sample.only(np.repeat(np.arange(len(weights)), weights))]
    first, second = winner(weighted), winner(copied)
    if task == "binary":
        assert [first[name][first["saved"]] for name in ("tp", "fp")] == [
            second[name][second["saved"]] for name in ("tp", "fp")
        ]
        assert first["histograms"] == second["histograms"]
    elif task == "multiclass":
        assert (first["matrix"], first["classes"]) == (second["matrix"], second["classes"])
    else:
        assert list(map(float, first["misses"])) == pytest.approx(list(map(float, second["misses"])), rel=0.02)


def test_break_even_is_the_leaderboards(subject):
    own = subject("binary")
    (row,) = (row for row in leaderboard([own.run], "break_even").candidates if row.id == own.board.candidates[0].id)
    assert winner(own)["break_even"] == figure(row.score)


def test_classes_are_counted_as_scikit_learn_does(subject):
    own = subject("multiclass")
    found, y, called = winner(own), own.run.targets.y, own.predictions[0].argmax(axis=1)
    assert found["matrix"] == confusion_matrix(y, called).tolist()
    for name, wanted in zip(("precision", "recall", "f1"), precision_recall_fscore_support(y, called), strict=False):
        assert [one[name] for one in found["classes"]] == list(map(figure, wanted))


def test_rows_that_were_never_scored_are_left_out(subject):
    own = subject("regression")
    scored = own.run.targets.fold_of[0] >= 0
    misses = np.abs(own.predictions[0] - own.run.targets.y)[scored]
    assert len(own.examples.y) == sum(winner(own)["histogram"]["counts"]) == scored.sum() < len(scored)
    assert winner(own)["misses"][0] == figure(np.median(misses))


def test_columns_match_pandas(subject, table, markup):
    found = columns(subject("binary").examples, AMPLE)
    assert found["columns"][0]["name"] == markup.column
    means = table.groupby("state")[markup.column].mean()[found["classes"]]
    assert list(map(float, found["columns"][0]["typical"])) == pytest.approx(means.tolist(), rel=1e-3)
    np.testing.assert_allclose(found["correlations"], table[found["correlated"]].corr(), atol=1e-6)


def test_the_errors_are_found_where_they_were_planted(subject, table):
    examples = subject("binary").examples
    worst_side = error_tree(examples, AMPLE)["children"][0]
    name, sign, threshold = worst_side["rule"].split()
    assert (name, sign, float(threshold)) == ("ward", ">", pytest.approx(0.8, abs=0.05))
    wrong = pd.Series(examples.called != examples.y)[table["ward"] > float(threshold)]
    assert (worst_side["rows"], worst_side["error"]) == (len(wrong), f"{wrong.mean():.1%}")

    found = mistakes(examples, True, AMPLE)
    assert found["heat"]["names"][0] == "ward"
    for row in found["worst"]:
        source = table.iloc[int(row["number"]) - 1]
        assert (row["actual"], float(row["cells"][0])) == (source["state"], source["ward"])
        assert row["called"] != row["actual"]
    assert len(found["worst"]) == 12
