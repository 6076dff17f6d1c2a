"""A run keeps the reading and the folds that it was made with. The folders, and what resuming gave, are 0.2.1's."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import search
from spaces.errors import InputError

KEPT = Path(__file__).with_name("format-1-splits")
RESUMED = json.loads((KEPT / "resumed.json").read_text())


def resume(folder, table=KEPT / "table.csv"):
    return search.load(folder, data=table).resume(candidates=3, cpus=1, backend="inline", progress=False).summary


@pytest.mark.parametrize("name", RESUMED)
def test_a_run_resumes_as_it_did_in_its_own_version(name, tmp_path):
    board = resume(shutil.copytree(KEPT / name, tmp_path / "run"))
    assert {row.id: row.score for row in board.candidates} == pytest.approx(RESUMED[name]["scores"])
    assert (board.holdout and board.holdout["score"]) == pytest.approx(RESUMED[name]["holdout"])


@pytest.mark.parametrize("name", ["dated", "subjects"])
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame[:-3],
        lambda frame: pd.concat([frame, frame[:1]]),
        lambda frame: frame.drop(columns="a"),
        lambda frame: frame.assign(a=frame.a[::-1].to_numpy()),
    ],
)
def test_another_table_is_refused(name, change, tmp_path):
    change(pd.read_csv(KEPT / "table.csv", dtype=str, na_filter=False)).to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match="has changed"):
        resume(shutil.copytree(KEPT / name, tmp_path / "run"), tmp_path / "other.csv")


def test_a_run_that_was_killed_before_it_stored_its_folds_starts_afresh(cli, tmp_path):
    shutil.copy(KEPT / "order-by" / "run.json", tmp_path)
    cli("resume", tmp_path, "--data", KEPT / "table.csv", "--cpus", 1, "--backend", "inline")
    assert len(resume(tmp_path).candidates) == 3
