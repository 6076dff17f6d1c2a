"""Nothing is lost, whatever happens to the command or its workers."""

import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest

GRID = {
    "n_estimators": [60, 90],
    "max_depth": [3, 5],
    "subsample": [0.5, 0.6, 0.7, 0.8],
    "gamma": [0, 0.1, 0.2, 0.3, 0.4],
}
TROUBLE = """
import os, pathlib, signal
from sklearn.linear_model import LogisticRegression
from spaces import Space

class Troubled(LogisticRegression):
    def fit(self, x, y):
        first_time = not (mark := pathlib.Path({folder!r}, str(self.C))).exists()
        mark.touch()
        if self.C == 2 or (self.C == 3 and first_time):
            os.kill(os.getpid(), signal.SIGKILL)
        if self.C == 4 and first_time:
            os.kill(os.getpid(), signal.SIGSTOP)
        return super().fit(x, y)

SPACE = Space(Troubled(), {{"C": [1, 2, 3, 4, 5]}}, {{"scale": True}})
"""


@pytest.fixture(scope="module")
def options(churn, space_file):
    return [churn / "train.csv", "--target", "status", "--space", space_file("xgboost", **GRID), "--backend", "inline"]


@pytest.fixture(scope="module")
def unbroken(cli, options, ranking, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    cli("run", *options, "--out", folder)
    return ranking(folder)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored(folder):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{folder}/results.sqlite?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM records").fetchone()[0]
    return 0


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_to_the_unbroken_leaderboard(
    cli, options, unbroken, board, ranking, tmp_path, sent, status
):
    with cli.start("run", *options, "--out", tmp_path) as process:
        wait_until(lambda: stored(tmp_path))
        seen, children = stored(tmp_path), psutil.Process(process.pid).children(recursive=True)
        process.send_signal(sent)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert (tmp_path / "leaderboard.csv").exists() == (sent != signal.SIGKILL)
    wait_until(lambda: all(map(gone, children)))
    assert seen <= board(tmp_path)["counts"]["finished"] < 80
    cli("resume", tmp_path, "--backend", "inline")
    assert ranking(tmp_path) == unbroken


def test_a_second_writer_is_refused_and_a_reader_is_not(cli, options, unbroken, board, ranking, tmp_path):
    with cli.start("run", *options, "--out", tmp_path) as process:
        wait_until(lambda: stored(tmp_path) > 8)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "Another command is writing" in cli("resume", tmp_path, status=2).stderr
            assert board(tmp_path)["candidates"]
        finally:
            process.send_signal(signal.SIGCONT)
        process.communicate()
    assert ranking(tmp_path) == unbroken


def test_a_full_disk_leaves_the_run_whole(cli, options, unbroken, ranking, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (350_000, 350_000))

    said = cli("run", *options, "--out", tmp_path, status=1, preexec_fn=little_room).stderr
    assert "Cannot write" in said and "resume" in said
    assert 0 < stored(tmp_path) < 80
    cli("resume", tmp_path, "--backend", "inline")
    assert ranking(tmp_path) == unbroken


def test_a_changed_table_is_refused_and_a_moved_one_is_not(cli, churn, board, tmp_path):
    table, run = shutil.copy(churn / "train.csv", tmp_path / "table.csv"), tmp_path / "run"
    cli(
        "run",
        table,
        "--target",
        "status",
        "--space",
        "logistic",
        "--strategy",
        "random",
        "--candidates",
        3,
        "--out",
        run,
    )
    table.write_text(table.read_text().replace("stays", "leaves", 1))
    assert "has changed" in cli("resume", run, "--candidates", 5, status=2).stderr
    cli("resume", run, "--candidates", 5, "--data", churn / "train.csv")
    assert board(run)["counts"]["finished"] == 5


@pytest.mark.parametrize("backend", ["inline", "ray"])
def test_a_killed_or_hung_worker_costs_only_its_unit(cli, board, tmp_path, backend):
    (space := tmp_path / "trouble.py").write_text(TROUBLE.format(folder=str(tmp_path)))
    cli("run", "--space", space, "--folds", 2, "--fit-timeout", 3, "--backend", backend, "--out", tmp_path / "run")
    found = board(tmp_path / "run")
    assert sorted(row["params"]["C"] for row in found["candidates"]) == [1, 3, 4, 5]
    ((failure),) = found["failures"]
    assert "worker died" in failure["cause"] and failure["candidates"][0]["params"]["C"] == 2
