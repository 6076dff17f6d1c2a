"""results.sqlite: records, written as they arrive. The tables are described in docs/run-folder.md."""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from objectives.metrics.scoring import Score
from objectives.model.manifest import damaged
from objectives.tasks.unit import Record
from search.errors import RunError
from spaces.candidate import Candidate

TABLES = """
CREATE TABLE IF NOT EXISTS records (
    id TEXT PRIMARY KEY, family TEXT, params TEXT, recipe TEXT, status TEXT, seconds REAL,
    merit REAL, score TEXT, early REAL, cause TEXT, worker TEXT, ended REAL);
CREATE TABLE IF NOT EXISTS predictions (id TEXT PRIMARY KEY, dtype TEXT, content BLOB);
CREATE TABLE IF NOT EXISTS arrays (name TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, content TEXT);
"""
READ = """'[' || params || ',' || coalesce(score, 'null') || ']',
    id, family, recipe, status, seconds, early, cause, worker, ended"""
DTYPES = {"<f4": np.float32, "<f8": np.float64}
LEAST_KEPT = 8


class Store:
    """A reader sees the records as they were when it opened the file, however the run goes on."""

    def __init__(self, path: Path, write: bool = False) -> None:
        self.path, self.write = path, write
        with self._errors():
            address = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}"
            self.db = sqlite3.connect(address, uri=True, timeout=30, check_same_thread=False)
            self.db.execute("PRAGMA trusted_schema = OFF")
            if write:
                self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + TABLES)
            else:
                self.db.execute("BEGIN")

    def close(self) -> None:
        if self.write:
            with suppress(sqlite3.Error):  # a reader may still hold the log; the store is whole either way
                self.db.executescript("PRAGMA busy_timeout = 200; PRAGMA journal_mode = DELETE;")
        self.db.close()

    def add(self, records: Sequence[Record], sign: int) -> None:
        """All or none. `sign` is the metric's."""
        with self._errors(), self.db:
            self.db.executemany(
                "INSERT OR REPLACE INTO records VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", (_row(one, sign) for one in records)
            )
            self.db.executemany(
                "INSERT OR REPLACE INTO predictions VALUES (?,?,?)",
                (
                    (one.candidate.id, one.predictions.dtype.str, one.predictions.tobytes())
                    for one in records
                    if one.predictions is not None
                ),
            )

    def thin(self, most: int) -> None:
        """Keep the predictions of the leaders and, since ids are hashes, of a sample drawn without regard to score."""
        half = max(most, LEAST_KEPT) * 9 // 20
        with self._errors(), self.db:
            if self.db.execute("SELECT count(*) FROM predictions").fetchone()[0] > max(most, LEAST_KEPT):
                self.db.execute(
                    """DELETE FROM predictions
                    WHERE id NOT IN (
                        SELECT id FROM records ORDER BY merit DESC, json_extract(score, '$.companion') DESC, id LIMIT ?)
                    AND id NOT IN (SELECT id FROM predictions ORDER BY id LIMIT ?)""",
                    (half, half),
                )

    def records(self) -> list[Record]:
        """In the order they arrived, without predictions."""
        with self._errors():
            rows = self.db.execute(f"SELECT {READ} FROM records ORDER BY rowid").fetchall()
            parsed = json.loads(f"[{','.join(row[0] for row in rows)}]")  # twice as quick as row by row
            return [_record(*own, *row[1:]) for own, row in zip(parsed, rows, strict=True)]

    def version(self) -> list[int]:
        """Changes whenever a record is added or replaced."""
        with self._errors():
            return list(self.db.execute("SELECT count(*), coalesce(max(rowid), 0) FROM records").fetchone())

    def ids_with_predictions(self) -> set[str]:
        with self._errors():
            return {id_ for (id_,) in self.db.execute("SELECT id FROM predictions")}

    def predictions(self, ids: Sequence[str], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        with self._errors():
            query = "SELECT id, dtype, content FROM predictions WHERE id IN (SELECT value FROM json_each(?))"
            rows = self.db.execute(query, (json.dumps(ids),))
            return {id_: np.frombuffer(content, DTYPES[dtype]).reshape(shape) for id_, dtype, content in rows}

    def array(self, name: str) -> np.ndarray | None:
        with self._errors():
            row = self.db.execute("SELECT content FROM arrays WHERE name = ?", (name,)).fetchone()
            return row and np.load(io.BytesIO(row[0]), allow_pickle=False)

    def put_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        with self._errors(), self.db:
            for name, array in arrays.items():
                np.save(content := io.BytesIO(), array, allow_pickle=False)
                self.db.execute("INSERT OR REPLACE INTO arrays VALUES (?,?)", (name, content.getbuffer()))

    def note(self, name: str) -> Any:
        with self._errors():
            row = self.db.execute("SELECT content FROM notes WHERE name = ?", (name,)).fetchone()
            return row and json.loads(row[0])

    def put_note(self, name: str, content: Any) -> None:
        with self._errors(), self.db:
            self.db.execute("INSERT OR REPLACE INTO notes VALUES (?,?)", (name, json.dumps(content)))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, LookupError, TypeError, EOFError) as error:
            if self.write and isinstance(error, sqlite3.OperationalError):
                raise RunError(
                    f"Cannot write {self.path} ({error}). What was stored is whole. "
                    f"Make room on that disk, then go on with: python -m search resume {self.path.parent}"
                ) from None
            raise damaged(self.path, error) from None


def _row(record: Record, sign: int) -> tuple:
    candidate, score = record.candidate, record.score
    signed_score, scores = (None if score.marked else sign * score.value, _score_json(score)) if score else (None, None)
    about = (candidate.id, candidate.family, json.dumps(candidate.params), record.recipe, record.status, record.seconds)
    return (*about, signed_score, scores, record.early, record.cause, record.worker, record.ended)


def _score_json(score: Score) -> str:
    return json.dumps({"companion" if name == "tie_break" else name: value for name, value in vars(score).items()})


def _score(companion: float, **fields: Any) -> Score:
    return Score(tie_break=companion, **fields)


def _record(
    params: dict, score: dict | None, id_: str, family: str, recipe: str, status: Any, seconds: float, *rest: Any
) -> Record:
    candidate = Candidate(family, params)
    vars(candidate)["id"] = id_  # spares hashing it again
    early, cause, worker, ended = rest
    return Record(
        candidate, recipe, status, seconds, _score(**score) if score else None, early, cause, None, worker, ended
    )
