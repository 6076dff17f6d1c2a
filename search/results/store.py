"""results.sqlite: records, written as they arrive. The tables are described in docs/run-folder.md."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from objectives.metrics.scoring import Score
from objectives.model.manifest import damaged
from objectives.tasks.unit import Record, Status
from search.results.database import Reader, Writer
from search.results.locks import READERS, join_readers, open_lock, try_lock
from spaces.candidate import Candidate
from spaces.errors import InputError

TABLES = """
CREATE TABLE IF NOT EXISTS records (
    id TEXT PRIMARY KEY, family TEXT, params TEXT, recipe TEXT, status TEXT, seconds REAL,
    merit REAL, score TEXT, early REAL, cause TEXT, worker TEXT, ended REAL);
CREATE TABLE IF NOT EXISTS predictions (id TEXT PRIMARY KEY, dtype TEXT, content BLOB);
CREATE TABLE IF NOT EXISTS arrays (name TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS partial_fits (id TEXT PRIMARY KEY, splits TEXT);
CREATE TABLE IF NOT EXISTS row_seconds (id TEXT PRIMARY KEY, seconds REAL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, content TEXT);
"""
READ = """'[' || params || ',' || coalesce(score, 'null') || ']',
    id, family, recipe, status, seconds, early, cause, worker, ended"""
DTYPES = {"<f4": np.float32, "<f8": np.float64}
LEAST_KEPT = 8
BASELINE = "baseline"
"""This note holds the id and name of the candidate that `--baseline` gave."""
PART_BYTES = 2**28
"""SQLite refuses a value of over 1e9 bytes. A longer one goes on in rows named NAME+1, NAME+2 and so on."""
PARTS_OF = "BETWEEN ?1 AND ?1 || ','"
"""This matches a name and its further parts, since a comma sorts straight after a plus."""
FROZEN = {
    "records": "SELECT rowid AS rowid, * FROM main.records",
    "notes": "SELECT * FROM main.notes",
    "stored": "SELECT id, rowid AS place FROM main.predictions WHERE id NOT NULL",
}
"""A reader copies these when it opens the file. It finds predictions by their place, which a writer leaves alone."""
COPY_ROWS = 64


class NothingStored(InputError):
    """The run was killed before it had made its tables."""


class Store:
    """A reader sees the records and predictions as they were when it opened the file, however the run goes on."""

    def __init__(self, path: Path, write: bool = False) -> None:
        self.path = path
        self.db: Reader | Writer
        if write:
            self._readers = open_lock(path.parent, READERS)
            self.db = Writer(path, TABLES)
        else:
            self._readers = join_readers(path.parent) or io.BytesIO()
            self.db = Reader(path)
            if "notes" not in self._tables():
                self.close()
                raise NothingStored(path)
            self.db.freeze(FROZEN)

    @property
    def writer(self) -> Writer:
        assert isinstance(self.db, Writer), "The store was opened for reading."
        return self.db

    def close(self) -> None:
        with self._readers, closing(self.db):
            if isinstance(self.db, Writer):
                self._delete_predictions([])

    def add(self, records: Sequence[Record], sign: int) -> None:
        """Store all of them or none. `sign` is the metric's."""
        predicted = [(one.candidate.id, one.predictions) for one in records if one.predictions is not None]
        parts = [
            (name, values.dtype.str, part) for id_, values in predicted for name, part in _parts(id_, values.tobytes())
        ]
        partial = [(one.candidate.id, json.dumps(one.splits)) for one in records if one.splits]
        timed = [(one.candidate.id, one.row_seconds) for one in records if one.row_seconds is not None]
        self.writer.write(
            ("INSERT OR REPLACE INTO records VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", [_row(one, sign) for one in records]),
            # A reader may still want the predictions that are replaced, so for now they lose only their id.
            (f"UPDATE predictions SET id = NULL WHERE id {PARTS_OF}", [(id_,) for id_, _ in predicted]),
            ("INSERT OR REPLACE INTO predictions VALUES (?,?,?)", parts),
            ("INSERT OR REPLACE INTO partial_fits VALUES (?,?)", partial),
            ("INSERT OR REPLACE INTO row_seconds VALUES (?,?)", timed),
        )

    def thin(self, most: int) -> None:
        """Keep the predictions of the leaders and, since ids are hashes, of a sample drawn without regard to score."""
        most, ids = max(most, LEAST_KEPT), sorted(self.ids_with_predictions())
        if len(ids) <= most:
            return self._delete_predictions([])
        half = most * 9 // 20
        query = "SELECT id FROM records ORDER BY merit DESC, json_extract(score, '$.companion') DESC, id LIMIT ?"
        leaders = {id_ for (id_,) in self.db.rows(query, (half,))}
        leaders.add((self.note(BASELINE) or {}).get("id"))
        return self._delete_predictions([id_ for id_ in ids[half:] if id_ not in leaders])

    def records(self) -> list[Record]:
        """Return them in the order that they arrived, without predictions."""
        rows = self.db.rows(f"SELECT {READ} FROM records ORDER BY rowid")
        timed = dict(self.db.rows("SELECT id, seconds FROM row_seconds") if "row_seconds" in self._tables() else [])
        with self._decoding():
            parsed = json.loads(f"[{','.join(row[0] for row in rows)}]")  # twice as quick as row by row
            return [_record(*own, *row[1:], timed.get(row[1])) for own, row in zip(parsed, rows, strict=True)]

    def records_with_splits(self) -> list[Record]:
        """Each dropped one also says which splits it was fitted on. Format 1 did not store that."""
        has_table = "partial_fits" in self._tables()
        splits = dict(self.db.rows("SELECT id, splits FROM partial_fits") if has_table else [])
        with self._decoding():
            return [
                replace(one, splits=tuple(json.loads(splits.get(one.candidate.id, "[]"))))
                if one.status == "dropped"
                else one
                for one in self.records()
            ]

    def version(self) -> list[int]:
        """This changes whenever a record is added or replaced."""
        return list(self.db.rows("SELECT count(*), coalesce(max(rowid), 0) FROM records")[0])

    def ids_with_predictions(self) -> set[str]:
        table = "predictions" if isinstance(self.db, Writer) else "stored"
        return {id_ for (id_,) in self.db.rows(f"SELECT id FROM {table} WHERE id NOT LIKE '%+%'")}

    def predictions(self, ids: Sequence[str], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        found = {}
        with self._decoding():
            for id_ in ids:
                if rows := self._prediction_rows(id_):
                    found[id_] = np.frombuffer(_joined(rows), DTYPES[rows[0][1]]).reshape(shape)
        return found

    def array(self, name: str) -> np.ndarray | None:
        rows = self.db.rows(f"SELECT name, content FROM arrays WHERE name {PARTS_OF}", (name,))
        with self._decoding():
            return np.load(io.BytesIO(_joined(rows)), allow_pickle=False) if rows else None

    def put_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        parts: list[tuple[str, memoryview]] = []
        for name, array in arrays.items():
            np.save(content := io.BytesIO(), array, allow_pickle=False)
            parts += _parts(name, content.getbuffer())
        self.writer.write(
            (f"DELETE FROM arrays WHERE name {PARTS_OF}", [(name,) for name in arrays]),
            ("INSERT INTO arrays VALUES (?,?)", parts),
        )

    def note(self, name: str) -> Any:
        rows = self.db.rows("SELECT content FROM notes WHERE name = ?", (name,))
        with self._decoding():
            return json.loads(rows[0][0]) if rows else None

    def put_note(self, name: str, content: object) -> None:
        """A note speaks for files beside the store, so it is committed at once."""
        self.writer.execute("INSERT OR REPLACE INTO notes VALUES (?,?)", (name, json.dumps(content)))
        self.writer.commit()

    def copy_to(self, path: Path) -> None:
        """Write what this reader sees to a new file, in steps so short that a run's writer is not held up."""
        with closing(Writer(path, TABLES)) as copy:
            for id_ in self.ids_with_predictions():
                copy.write(("INSERT INTO predictions VALUES (?,?,?)", self._prediction_rows(id_)))
            for (table,) in copy.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'predictions'"):
                if table in self._tables():
                    self._copy_table(table, copy)

    def _copy_table(self, table: str, copy: Writer) -> None:
        columns = ["rowid", *(column[1] for column in copy.rows(f"PRAGMA table_info({table})"))]
        names, marks = ", ".join(columns), ",".join("?" * len(columns))
        query, last = f"SELECT {names} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?", 0
        while rows := self.db.rows(query, (last, -1 if table in FROZEN else COPY_ROWS)):
            copy.write((f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks})", rows))
            last = rows[-1][0]

    def _tables(self) -> set[str]:
        return {name for (name,) in self.db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def _prediction_rows(self, id_: str) -> list[tuple[str, str, bytes]]:
        if isinstance(self.db, Writer):
            return self.db.rows(f"SELECT id, dtype, content FROM predictions WHERE id {PARTS_OF}", (id_,))
        query = "SELECT ?1, dtype, content FROM predictions WHERE rowid = ?2 AND coalesce(id, ?1) = ?1"
        places = self._places.get(id_, [])
        rows = [row for place in places for row in self.db.rows(query, place)]
        if len(rows) < len(places):
            raise InputError(f"{self.path} was changed while it was being read. Try again.")
        return rows

    @cached_property
    def _places(self) -> dict[str, list[tuple[str, int]]]:
        places = defaultdict(list)
        for name, place in self.db.rows("SELECT id, place FROM stored"):
            places[str(name).partition("+")[0]].append((name, place))
        return places

    def _delete_predictions(self, ids: Sequence[str]) -> None:
        """Delete these and the ones that were replaced. While the run has a reader, that is left for a later call."""
        if not ids and not self.db.rows("SELECT 1 FROM predictions WHERE id IS NULL LIMIT 1"):
            return
        with open_lock(self.path.parent, READERS) as readers:
            if try_lock(readers):
                self.writer.write(
                    (f"DELETE FROM predictions WHERE id {PARTS_OF}", [(id_,) for id_ in ids]),
                    ("DELETE FROM predictions WHERE id IS NULL", [()]),
                )
                self.writer.commit()

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, EOFError) as error:
            raise damaged(self.path, error) from None


def _parts(name: str, content: bytes | memoryview) -> list[tuple[str, memoryview]]:
    starts = enumerate(range(0, max(1, len(content)), PART_BYTES))
    view = memoryview(content)
    return [(f"{name}+{number}" if number else name, view[start : start + PART_BYTES]) for number, start in starts]


def _joined(rows: Sequence[tuple]) -> bytes:
    """Each row starts with a part's name and ends with its content."""
    return b"".join(row[-1] for row in sorted(rows, key=lambda row: int(row[0].partition("+")[2] or 0)))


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
    params: dict, score: dict | None, id_: str, family: str, recipe: str, status: Status, seconds: float, *rest: Any
) -> Record:
    candidate = Candidate(family, params)
    vars(candidate)["id"] = id_  # spares hashing it again
    early, cause, worker, ended, row_seconds = rest
    scored = _score(**score) if score else None
    return Record(candidate, recipe, status, seconds, scored, early, cause, None, worker, ended, (), row_seconds)
