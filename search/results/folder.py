"""A run's folder. The format is described in docs/run-folder.md."""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from objectives.metrics.metric import Metric
from objectives.metrics.names import parse_metric
from objectives.model.drift import Summary, summarise
from objectives.model.manifest import damaged, read_manifest
from objectives.model.model import ModelFolder
from objectives.table.options import TableOptions
from objectives.table.schema import Schema
from objectives.table.split.split import Comparison, Split, requested_split
from objectives.table.table import Segments, Table
from objectives.table.texts import Texts, key_of
from objectives.targets import Targets
from search.files import write_whole
from search.results.locks import WRITER, open_lock, showing_life, shows_life, try_lock
from search.results.store import NothingStored, Store
from spaces.annotations import JsonObject
from spaces.errors import InputError

FORMAT = 2
MANIFEST, STORE, MODEL = "run.json", "results.sqlite", "model"
LEADERBOARD, REPORT, OPTIONS, CODE = "leaderboard.csv", "report.html", "options.toml", "code.pkl"


class RunFolder:
    def __init__(self, path: Path, write: bool = False) -> None:
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} holds no run: it has no {MANIFEST}. Give the folder that `run` wrote.")
        self.path, self.write = path, write
        self.read_manifest()

    def read_manifest(self) -> None:
        self.manifest = read_manifest(self.path / MANIFEST, FORMAT)
        try:
            self.schema = Schema.from_json(self.manifest["schema"])
            self.options: JsonObject = dict(self.manifest["options"])
            self.fingerprint: str = self.manifest["fingerprint"]
            self.facts, self.warnings = list(self.manifest["facts"]), list(self.manifest["warnings"])
        except (LookupError, TypeError, ValueError) as error:
            raise damaged(self.path / MANIFEST, repr(error)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if "store" in vars(self):
            vars(self).pop("store").close()

    @cached_property
    def store(self) -> Store:
        if not self.write and not (self.path / STORE).is_file():
            raise self._empty()
        try:
            return Store(self.path / STORE, self.write)
        except NothingStored:
            if (self.path / LEADERBOARD).exists():
                raise damaged(self.path / STORE, "it is empty") from None
            raise self._empty() from None

    @cached_property
    def targets(self) -> Targets:
        y, fold_of, clusters, weights = map(self.store.array, ("y", "fold_of", "clusters", "weights"))
        if y is None or fold_of is None:
            raise self._empty()
        names = self.store.array("column_names")
        kept = [] if names is None else [(str(name), self.store.array(f"column_{n}")) for n, name in enumerate(names)]
        columns = {name: values for name, values in kept if values is not None}
        ordered = bool(self.manifest.get("ordered"))
        task, classes = self.schema.task, len(self.schema.labels)
        return Targets(task, y, classes, fold_of, ordered, clusters, weights, columns, self.store.array("withheld"))

    @property
    def split(self) -> Split:
        """Format 1 has no record of it, and shuffled unless it was told otherwise."""
        if saved := self.manifest.get("split"):
            return Split(**saved)
        group, order_by, fold_column = map(self.options.get, ("group", "order_by", "fold_column"))
        told = TableOptions(group=group, order_by=order_by, fold_column=fold_column)
        return requested_split(told) or Split("shuffled", None, "it was the default when the run was made")

    @property
    def summaries(self) -> list[Summary]:
        """Format 1 has none, so its sample of rows stands in, if it kept one."""
        if "summaries" in self.manifest:
            return list(map(Summary.from_json, self.manifest["summaries"]))
        sample = self.sample()
        return summarise(sample[1], self.schema) if sample else []

    def comparison(self) -> Comparison | None:
        y, shuffled, strict = (self.store.array(f"comparison_{name}") for name in ("y", "shuffled", "strict"))
        return None if y is None or shuffled is None or strict is None else Comparison(y, shuffled, strict)

    @property
    def metric(self) -> Metric:
        """The one it was searched by. A user's own is named here but not loaded."""
        name, cut, lower_is_better = map(self.options.get, ("metric", "cut", "lower_is_better"))
        return parse_metric(name, self.schema.task, cut, load_code=False, lower_is_better=bool(lower_is_better))

    @property
    def model_is_current(self) -> bool:
        """A resumed run that was stopped has results newer than its model."""
        return self.store.note("model_of") == self.store.version()

    def sample(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions among the scored table's rows, and those rows' values. None if the run was told to keep none."""
        rows, x = self.store.array("sample_rows"), self.store.array("sample_x")
        return None if rows is None or x is None else (rows, x)

    def sample_texts(self) -> Texts:
        return Texts({key_of(text): text for text in self.store.note("sample_texts") or ()})

    def segments(self) -> dict[str, Segments]:
        columns, found = self.store.array("segment_columns"), dict[str, Segments]()
        for number, column in enumerate([] if columns is None else columns.tolist()):
            names, codes = (self.store.array(f"segment_{part}_{number}") for part in ("names", "codes"))
            found |= {} if names is None or codes is None else {column: Segments(names, codes)}
        return found

    def keep_table(self, table: Table) -> None:
        """What ranking and the report need of it, so that the folder serves without the data file."""
        targets = table.targets
        wanted = {
            "y": targets.y,
            "fold_of": targets.fold_of,
            "clusters": targets.clusters,
            "withheld": targets.withheld,
            "positions": table.positions,
            "unscored": table.unscored,
            "weights": targets.weights,
            "column_names": np.array(list(targets.columns)) if targets.columns else None,
            **{f"column_{number}": values for number, values in enumerate(targets.columns.values())},
        }
        wanted["segment_columns"] = np.array(list(table.segments)) if table.segments else None
        for number, segments in enumerate(table.segments.values()):
            wanted |= {f"segment_names_{number}": segments.names, f"segment_codes_{number}": segments.codes}
        if table.comparison is not None:
            wanted |= {f"comparison_{name}": array for name, array in vars(table.comparison).items()}
        arrays = {name: array for name, array in wanted.items() if array is not None}
        if self.options.get("sample_rows", True):
            rows = table.sample
            if table.sample_ids:
                self.store.put_note("sample_ids", table.sample_ids)
            if columns := list(table.schema.text_columns):
                self.store.put_note("sample_texts", list(table.texts.only(table.x[rows][:, columns]).by_key.values()))
            arrays |= {"sample_rows": rows, "sample_x": table.x[rows]}
        self.store.put_arrays(arrays)

    def _empty(self) -> InputError:
        if is_being_written(self.path):
            return InputError(f"{self.path} has no results stored yet: its search is starting. Try again in a moment.")
        return InputError(
            f"{self.path} has no results stored. Start its search with: python -m search resume {self.path}"
        )


def saved_models(run: Path) -> ModelFolder | None:
    return ModelFolder(run / MODEL) if (run / MODEL).is_dir() else None


def write_manifest(path: Path, manifest: JsonObject) -> None:
    write_whole(path / MANIFEST, json.dumps({**manifest, "format": FORMAT}, indent=1))


def check_vacant(path: Path) -> None:
    if (path / MANIFEST).exists():
        raise InputError(
            f"{path} already holds a run. Choose another --out, or go on with: python -m search resume {path}"
        )
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and --out needs a folder. Choose another name.")
    for name in (STORE, MODEL, LEADERBOARD, REPORT, OPTIONS):
        if (path / name).exists():
            raise InputError(f"{path} already holds a {name}, which a run would overwrite. Choose another --out.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Admit one writer at a time, from whichever host."""
    with open_lock(path, WRITER) as lock:
        try:
            is_ours = try_lock(lock)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
            raise InputError(
                f"The file system of {path} has no file locks, which a run needs. "
                "Choose an --out on another disk, or mount this one with locking."
            ) from None
        if not is_ours:
            raise InputError(f"Another command is writing {path}. Wait for it to end; `leaderboard` can read it now.")
        with showing_life(path):
            yield


def is_being_written(path: Path) -> bool:
    """This is true only while a command that writes the folder lives. Asking never hinders one that is starting."""
    return shows_life(path)
