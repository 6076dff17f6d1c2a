"""What a leaderboard says about the split, and about rows that are truly new."""

import json

import numpy as np
import pandas as pd
import pytest

import search
from spaces import Space

TREES = Space("lightgbm", {"n_estimators": [40], "min_child_samples": [3]})


def test_shuffled_dates_get_both_figures_through_the_command(cli, board, space_file, tmp_path):
    random = np.random.default_rng(0)
    level = np.cumsum(random.normal(size=360))
    frame = pd.DataFrame({"sold": pd.date_range("2022-01-01", periods=360), "y": level})
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "table.csv", index=False)
    space = space_file("lightgbm", n_estimators=[40], min_child_samples=[3])
    said = cli("run", tmp_path / "table.csv", "--target", "y", "--space", space, "--cpus", 1, "--out", tmp_path / "run")
    assert "Split: ordered, since" in said.stderr and "on 300 rows" in said.stdout
    (line,) = [line for line in said.stdout.splitlines() if line.startswith("On new rows, expect")]
    assert "On rows from the same range of 'sold', a quick fit suggests" in line
    found = board(tmp_path / "run", "--metric", "mae")
    assert (found["split"]["kind"], found["split"]["column"]) == ("ordered", "sold")
    assert found["expected_otherwise"] < found["expected"]["score"] / 2


def test_the_interval_of_an_ordered_table_predicts_one_more_block(tmp_path):
    from scipy.stats import t

    frame = pd.DataFrame({"when": pd.date_range("2022-01-01", periods=300)})
    frame["y"] = np.cumsum(np.random.default_rng(1).normal(size=300))
    result = search.run(frame, "y", space=TREES, backend="inline", out=tmp_path, progress=False)
    factor = np.exp(t.ppf(0.975, 4) * np.log(result.winner.folds).std(ddof=1) * np.sqrt(1 + 1 / 5))
    expected = result.expected
    assert (expected.low, expected.high) == pytest.approx((expected.score / factor, expected.score * factor), rel=0.03)
    assert json.loads((tmp_path / "run.json").read_text())["split"]["kind"] == "ordered"
