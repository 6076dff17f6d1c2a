"""A run folder written by the first release. It holds a model of every built-in family, and must open unchanged."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

KEPT = Path(__file__).with_name("format-1")


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(KEPT / "run", tmp_path / "run")


def test_it_ranks_and_reports(cli, board, run):
    written = pd.read_csv(run / "leaderboard.csv", dtype={"id": str})
    rows = board(run, "--metric", "roc_auc")["candidates"]
    assert [row["id"] for row in rows] == written.id.tolist()
    np.testing.assert_allclose([row["score"] for row in rows], written.score)
    cli("report", run)
    assert rows[0]["id"] in (run / "report.html").read_text()


def test_every_model_predicts_as_it_did(cli, run):
    expected = pd.read_csv(KEPT / "probabilities.csv")
    for name, folder in {"winner": run, "blend": run, "every": KEPT / "every-family"}.items():
        written = cli("predict", folder, KEPT / "table.csv", "--model", "blend" if name == "blend" else "winner").stdout
        np.testing.assert_allclose(pd.read_csv(io.StringIO(written)).probability, expected[name], atol=1e-6)


def test_it_resumes(cli, board, run):
    before = board(run)["counts"]["finished"]
    cli("resume", run, "--data", KEPT / "table.csv", "--candidates", before + 1)
    assert board(run)["counts"]["finished"] == before + 1
