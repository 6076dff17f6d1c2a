"""One SQLite file with one writer and any number of readers, which may be on different hosts.

A write-ahead log needs shared memory, so the file uses a rollback journal. There every commit waits for the disk and
for the readers. The writer therefore commits in batches, and a reader holds the file only for one statement.
"""

import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from objectives.model.manifest import damaged
from search.errors import RunError
from search.files import replacing
from spaces.errors import InputError

Statement = tuple[str, Sequence[Sequence[object]]]
"""SQL, and the parameters of each time that it runs."""

WRITER_PATIENCE_SECONDS, READER_PATIENCE_SECONDS = 2.0, 30.0
LEAST_PAUSE_SECONDS, MOST_PAUSE_SECONDS = 0.2, 2.0
PAUSE_FACTOR = 50
"""The pause between two commits is this many times what a commit takes, so that a slow disk costs little."""
MOST_PROBE_BYTES = 2**28
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


class Writer:
    """It reads its own writes at once. Others see them, and a kill spares them, after the next commit."""

    def __init__(self, path: Path, tables: str) -> None:
        self.path = path
        self._mutex = threading.RLock()
        self._uncommitted: list[Statement] = []
        self._timer: threading.Timer | None = None
        self._next_commit = 0.0
        self._unreported: Exception | None = None
        with self._errors():
            self._connection = self._connect()
        self.write(*((statement, [()]) for statement in tables.split(";") if statement.strip()))

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple]:
        with self._mutex, self._errors():
            return self._connection.execute(query, parameters).fetchall()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self.write((sql, [parameters]))

    def write(self, *statements: Statement) -> None:
        """Run all of the statements or none."""
        with self._mutex, self._errors(statements):
            self._run(statements)
            self._uncommitted += statements
            if self._timer is None:
                self._timer = threading.Timer(self._next_commit - time.monotonic(), self._commit_unasked)
                self._timer.start()

    def commit(self) -> None:
        with self._mutex, self._errors():
            if self._timer:
                self._timer.cancel()
            self._timer, began = None, time.monotonic()
            try:
                self._connection.commit()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                self._commit_to_a_copy()
            self._uncommitted.clear()
            pause = min(max(PAUSE_FACTOR * (time.monotonic() - began), LEAST_PAUSE_SECONDS), MOST_PAUSE_SECONDS)
            self._next_commit = time.monotonic() + pause

    def close(self) -> None:
        with self._mutex, closing(self._connection):
            self.commit()

    def _connect(self) -> sqlite3.Connection:
        connection = _connect(self.path, "rwc", WRITER_PATIENCE_SECONDS)
        # Spilling the cache would lock readers out until the commit.
        connection.executescript("PRAGMA cache_spill = OFF; PRAGMA secure_delete = OFF; PRAGMA synchronous = NORMAL")
        return connection

    def _run(self, statements: Iterable[Statement]) -> None:
        connection = self._connection
        if not connection.in_transaction:
            with suppress(sqlite3.OperationalError):  # a format-1 log can be left only while no reader has it open
                connection.execute("PRAGMA journal_mode = DELETE")
            connection.execute("BEGIN IMMEDIATE")
        connection.execute("SAVEPOINT write")
        try:
            for sql, parameters in statements:
                if len(parameters) == 1:  # executemany refuses a CREATE
                    connection.execute(sql, parameters[0])
                else:
                    connection.executemany(sql, parameters)
        except BaseException:
            if connection.in_transaction:
                connection.execute("ROLLBACK TO write")
            raise
        finally:
            if connection.in_transaction:
                connection.execute("RELEASE write")

    def _commit_unasked(self) -> None:
        with self._mutex:
            try:
                if self._timer is threading.current_thread():
                    self.commit()
            except (RunError, InputError) as error:
                self._unreported = error

    def _commit_to_a_copy(self) -> None:
        """Leave the file to a reader that will not let go, such as a suspended command, and go on in a copy."""
        self._connection.rollback()
        with replacing(self.path) as draft, closing(sqlite3.connect(draft)) as copy:
            self._connection.backup(copy)
        self._connection.close()
        self._connection = self._connect()
        self._run(self._uncommitted)
        self._connection.commit()

    @contextmanager
    def _errors(self, statements: Sequence[Statement] = ()) -> Iterator[None]:
        if error := self._unreported:
            self._unreported = None
            raise error
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.DataError, OSError) as error:
            cause = _why_unwritable(self.path, error, _size([*self._uncommitted, *statements]))
            self._uncommitted.clear()
            with suppress(AttributeError, sqlite3.Error):  # the failure may have been in connecting
                self._connection.rollback()
            raise RunError(
                f"Cannot write {self.path}: {cause}. What was stored is whole. "
                f"Fix that, then go on with: python -m search resume {self.path.parent}"
            ) from None
        except sqlite3.DatabaseError as error:
            raise damaged(self.path, error) from None


class Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._errors():
            self._connection = _connect(path, "ro", READER_PATIENCE_SECONDS)

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple]:
        with self._errors():
            self._begin()
            with self._connection:
                return self._connection.execute(query, parameters).fetchall()

    def freeze(self, queries: dict[str, str]) -> None:
        """Keep what the queries give at one moment, as tables in memory that hide the file's of the same names."""
        with self._errors():
            self._connection.execute("PRAGMA temp_store = MEMORY")
            self._begin()
            with self._connection:
                for name, query in queries.items():
                    self._connection.execute(f"CREATE TEMP TABLE {name} AS {query}")

    def close(self) -> None:
        self._connection.close()

    def _begin(self) -> None:
        self._connection.execute("BEGIN")
        deadline = time.monotonic() + READER_PATIENCE_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA schema_version")
                return
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK or time.monotonic() > deadline:
                    self._connection.rollback()
                    raise
            self._undo_killed_commit()

    def _undo_killed_commit(self) -> None:
        with suppress(FileNotFoundError), open(f"{self.path}-journal", "rb") as journal:
            journal.seek(max(0, os.fstat(journal.fileno()).st_size - len(JOURNAL_MAGIC)))
            if journal.read() == JOURNAL_MAGIC:  # it names another file, which SQLite would delete
                raise damaged(self.path, "its journal is not a run's")
        with closing(_connect(self.path, "rw", READER_PATIENCE_SECONDS)) as connection:
            connection.execute("PRAGMA schema_version")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"{self.path} is held by a command that is suspended or hung. Let it go on, or end it."
                ) from None
            if code == sqlite3.SQLITE_READONLY_ROLLBACK:
                raise InputError(
                    f"{self.path} was left in the middle of a write, and you may not write there to undo it. "
                    "Copy the whole folder, and open the copy."
                ) from None
            raise damaged(self.path, error) from None


def _connect(path: Path, mode: str, patience: float) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(address, uri=True, timeout=patience, check_same_thread=False, isolation_level=None)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def _size(statements: Iterable[Statement]) -> int:
    values = (value for _, rows in statements for row in rows for value in row)
    return sum(len(value) for value in values if isinstance(value, str | bytes | memoryview))


def _why_unwritable(path: Path, error: Exception, size: int) -> str:
    """SQLite says "disk I/O error" for a quota, a size limit and a lost server alike, so ask the system again."""
    if isinstance(error, OSError):
        return str(error.strerror)
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_FULL":
        return "the disk is full"
    if name.startswith("SQLITE_BUSY"):
        return "another program is writing it"
    if name == "SQLITE_READONLY_DBMOVED":
        return "it was moved or deleted while the run was writing it"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is write-protected"
    try:
        with tempfile.TemporaryFile(dir=path.parent, buffering=0) as probe:
            probe.seek(path.stat().st_size if path.exists() else 0)
            for _ in range(2 + min(2 * size, MOST_PROBE_BYTES) // 2**16):
                probe.write(bytes(2**16))
            os.fsync(probe.fileno())
    except OSError as refusal:
        return str(refusal.strerror)
    return f"{error} ({name})"
