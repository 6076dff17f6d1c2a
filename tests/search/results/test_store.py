"""The store, with writers and readers that overlap, fail or are killed."""

import fcntl
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from objectives.metrics.scoring import Score
from objectives.tasks.unit import Record
from search.errors import RunError
from search.results import database
from search.results import store as store_module
from search.results.folder import STORE, RunFolder, is_being_written, locked
from search.results.store import Store
from spaces.candidate import Candidate
from spaces.errors import InputError

FORMAT_1 = Path(__file__).parents[1] / "format-1" / "run"
SHAPE = (1, 1000)


def record(number, fill=None):
    predictions = np.arange(1000.0).reshape(SHAPE) + (number if fill is None else fill)
    score = Score(number, 0.0, [], {})
    return Record(Candidate("logistic", {"C": number}), "recipe", "finished", score=score, predictions=predictions)


def contents(store):
    found = store.predictions(sorted(store.ids_with_predictions()), SHAPE)
    return [one.candidate.id for one in store.records()], {id_: values.tolist() for id_, values in found.items()}


def stored(path):
    with closing(Store(path)) as store:
        return contents(store)


def run_and_kill(script, *arguments):
    code = f"import os, sqlite3, sys\n{script}\nos.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code, *arguments], check=False).returncode == -9


@pytest.fixture
def writer(tmp_path):
    with closing(Store(tmp_path / STORE, write=True)) as store:
        store.add([record(number) for number in range(30)], 1)
        store.writer.commit()
        yield store


def test_values_past_the_limit_on_a_blob_are_stored_thinned_and_copied(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "PART_BYTES", 600)
    writer.writer._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
    writer.add([record(number) for number in range(30, 60)], 1)
    writer.put_arrays({"y": np.arange(5000), "y2": np.arange(3)})
    writer.writer._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10**9)
    writer.thin(20)
    with closing(Store(writer.path)) as reader:
        reader.copy_to(tmp_path / "copy")
    with closing(Store(tmp_path / "copy")) as copy:
        assert 9 <= len(copy.ids_with_predictions()) <= 18 and copy.version() == writer.version()
        assert contents(copy) == contents(writer)
        assert contents(copy)[1][record(59).candidate.id] == record(59).predictions.tolist()
        np.testing.assert_array_equal(copy.array("y"), np.arange(5000))


def test_a_write_is_committed_unasked_and_without_shared_memory(writer, tmp_path):
    writer.add([record(30)], 1)
    deadline = time.monotonic() + 60
    while len(stored(writer.path)[0]) < 31:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not list(tmp_path.glob("*-shm")) + list(tmp_path.glob("*-wal"))


def test_a_reader_keeps_its_view_while_the_run_replaces_and_thins(writer):
    before = contents(writer)
    with closing(Store(writer.path)) as reader:
        writer.add([record(29, fill=-5), record(30)], 1)
        writer.thin(8)
        writer.put_note("holdout", 1)
        assert contents(reader) == before and reader.note("holdout") is None
        assert stored(writer.path)[1][record(29).candidate.id][0][0] == -5
    writer.thin(8)
    assert len(stored(writer.path)[1]) == writer.db.rows("SELECT count(*) FROM predictions")[0][0] <= 6


def test_a_reader_that_never_lets_go_does_not_fail_the_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "WRITER_PATIENCE_SECONDS", 0.05)
    with closing(Store(tmp_path / STORE, write=True)) as writer, closing(sqlite3.connect(writer.path)) as other:
        writer.add([record(0)], 1)
        writer.writer.commit()
        other.executescript("BEGIN; SELECT * FROM records")
        writer.add([record(1), record(2)], 1)
        writer.writer.commit()
        assert len(stored(writer.path)[1]) == 3
        assert other.execute("SELECT count(*) FROM records").fetchone() == (1,)


def test_a_reader_undoes_a_commit_that_was_killed_halfway(writer):
    before = contents(writer)
    script = """db = sqlite3.connect(sys.argv[1])
db.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM records; UPDATE predictions SET content = 0")"""
    run_and_kill(script, writer.path)
    assert Path(f"{writer.path}-journal").stat().st_size
    assert stored(writer.path) == before


def test_a_format_1_log_is_read_and_then_folded_in(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    script = """db = sqlite3.connect(sys.argv[1])
db.executescript("PRAGMA journal_mode = WAL; INSERT INTO notes VALUES ('late', '7')")"""
    run_and_kill(script, run / STORE)
    assert (run / f"{STORE}-wal").stat().st_size
    with RunFolder(run, write=True) as resumed:
        with RunFolder(run) as reader:
            assert reader.store.note("late") == 7
            resumed.store.put_note("later", 8)
        resumed.store.put_note("last", 9)
        assert not list(run.glob(f"{STORE}-*"))
    with RunFolder(run) as reader:
        assert [reader.store.note(name) for name in ("late", "later", "last")] == [7, 8, 9]


def test_a_failed_write_names_its_cause_and_loses_nothing_stored(writer):
    before, limits = contents(writer), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (writer.path.stat().st_size + 20_000, limits[1]))
    try:
        with pytest.raises(RunError, match="File too large"):
            writer.add([record(number) for number in range(30, 60)], 1)
            writer.writer.commit()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert stored(writer.path) == before
    writer.db.rows("PRAGMA max_page_count = 1")
    with pytest.raises(RunError, match="the disk is full"):
        writer.add([record(31)], 1)
    writer.path.unlink()
    with pytest.raises(RunError, match="moved or deleted"):
        writer.put_note("holdout", 1)


@pytest.mark.parametrize("tables", ["", "CREATE TABLE records (id)"])
def test_a_run_killed_at_its_start_is_not_called_damaged(tmp_path, tables):
    shutil.copy(FORMAT_1 / "run.json", tmp_path)
    with closing(sqlite3.connect(tmp_path / STORE)) as db:
        db.executescript(tables)
    with pytest.raises(InputError, match=r"no results stored.*resume"), RunFolder(tmp_path) as run:
        _ = run.targets


def test_the_lock_is_on_a_file_open_for_writing_as_a_network_file_system_needs(tmp_path, monkeypatch):
    def flock(file, kind, real=fcntl.flock):
        assert os.path.isfile(file.fileno()) and (file.writable() or not kind & fcntl.LOCK_EX)
        real(file, kind)

    monkeypatch.setattr(fcntl, "flock", flock)
    with locked(tmp_path), pytest.raises(InputError, match="Another command"), locked(tmp_path):
        pass


def test_a_folder_is_being_written_only_while_its_writer_lives(tmp_path):
    assert not is_being_written(tmp_path)
    script = "import sys, pathlib, search.results.folder as f\nwith f.locked(pathlib.Path(sys.argv[1])): input('held')"
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(4) == b"held" and is_being_written(tmp_path)
        process.kill()
    assert not is_being_written(tmp_path)
    with (tmp_path / ".locks" / "alive").open("rb") as asking:
        fcntl.flock(asking, fcntl.LOCK_SH)
        with locked(tmp_path):
            assert is_being_written(tmp_path)
