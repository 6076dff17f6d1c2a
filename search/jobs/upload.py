"""All that a job needs, checked here and sent as zip files: code, table, spaces, metric and options."""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomli_w

from objectives.metrics.names import is_own
from objectives.metrics.own import load_function, metric_file
from search.backend.ray.shipping import PACKAGES, code_files
from search.jobs.archive import pack, unpack
from search.jobs.order import CONFIG, EARLIER_RUN, ORDER, Order
from search.jobs.storage import Storage
from search.libraries import library_versions
from search.observer import Observer
from search.results.folder import RunFolder
from search.running.manifest import check_metric_trusted, saved_spaces, set_up_again
from search.running.options import Options, OptionValues
from search.running.setup import set_up
from search.running.urls import is_url, without_secrets
from spaces.annotations import JsonObject
from spaces.errors import InputError
from spaces.loading import load_spaces

PART_BYTES = 64 * 2**20
"""Ray takes a request of up to 100 MiB."""
LARGE_BYTES = 2**24
"""A file over this size travels in parts, beside the job's folder."""
MOST_BYTES = 2**32
"""Of one file. It passes through the head's memory."""
TABLES = ("data", "holdout")


class Upload:
    def __init__(self, job: str, scratch: Path, observer: Observer, storage: Storage | None = None) -> None:
        self.job, self.scratch, self.observer, self.storage = job, scratch, observer, storage
        self.path, self.large = scratch / "upload.zip", scratch / "large.zip"
        self.large_files: dict[str, Path] = {}
        self.parts: list[str] = []
        self.own_names: JsonObject = {}
        self.tables_are_here = True

    def for_run(self, given: OptionValues) -> Path:
        options = Options.of(given)
        spaces = load_spaces(options.space, options.baseline)
        plain = {name: value for name, value in options.to_plain().items() if name != "out"}
        sent = plain | self._add_files(plain)
        sent |= {"from_run": self._add_earlier_run(Path(options.from_run))} if options.from_run else {}
        if self.tables_are_here:
            set_up(options, spaces, warm_up=False)
        self._add(CONFIG, tomli_w.dumps(sent))
        return self._close([f"--config={CONFIG}"])

    def for_resume(self, run: RunFolder, changes: OptionValues, trust: bool) -> Path:
        check_metric_trusted(run, run.options.get("metric"), trust)
        saved_spaces(run, trust)  # loading them shows which of the user's modules must go too
        options = Options.of({**run.options, **changes}).to_plain()
        sent = self._add_files({name: options[name] for name in (*TABLES, "metric") if name in options})
        pack(run.path, self.scratch / EARLIER_RUN, {"metric": sent.pop("metric")} if "metric" in sent else {}, False)
        self._add_file(
            EARLIER_RUN, self.scratch / EARLIER_RUN, f"The run {run.path}", "Resume it on a node, with --address."
        )
        if self.tables_are_here:
            set_up_again(run, changes, trust=trust)
        listed = {name: value if isinstance(value, list) else [value] for name, value in {**changes, **sent}.items()}
        flags = [f"--{name.replace('_', '-')}={value}" for name, values in listed.items() for value in values]
        return self._close(flags + ["--trust"] * trust)

    def large_parts(self) -> Iterator[tuple[str, bytes]]:
        if self.parts:
            with self.large.open("rb") as file:
                yield from ((name, file.read(PART_BYTES)) for name in self.parts)

    def _add_files(self, options: OptionValues) -> JsonObject:
        """Returns the options that name files, as the job must name them."""
        sent: JsonObject = {name: self._add_table(name, options[name]) for name in TABLES if name in options}
        if "space" in options:
            sent["space"] = [self._add_space(number, name) for number, name in enumerate(options["space"])]
        if "baseline" in options:
            sent["baseline"] = self._add_space(len(options.get("space", ())), options["baseline"])
        if is_own(options.get("metric")):
            sent["metric"] = self._add_metric(options["metric"])
        self.own_names = {name: options[name] for name in sent}
        self.own_names |= {name: _as_kept(options[name]) for name in TABLES if name in sent}
        return sent

    def _add_table(self, option: str, name: str) -> str:
        path = Path(name)
        if os.path.isfile(name):
            remedy = "Put it where the cluster's head can read it, and name it as file:///PATH or by a URL."
            return self._add_file(f"files/{option}/{path.name}", path, name, remedy)
        # A name that is missing from the current folder is more likely misspelt than meant for the head.
        if "://" in name or (path.is_absolute() and not path.is_relative_to(Path.cwd())):
            self.tables_are_here = False
            self.observer.say(f"{_as_kept(name)} is not sent: the cluster's head will read it.")
        return name if is_url(name) else _as_kept(name)

    def _add_earlier_run(self, run: Path) -> str:
        """It is copied through an archive, which is safe even while the run is being written."""
        pack(RunFolder(run).path, self.scratch / EARLIER_RUN, {}, False)
        unpack(self.scratch / EARLIER_RUN, self.scratch / "from")
        for path in (self.scratch / "from").iterdir():
            self._add_file(f"files/from/{path.name}", path, f"The run {run}", "Start it on a node, with --address.")
        return "files/from"

    def _add_space(self, number: int, name: str) -> str:
        path = Path(name)
        return self._add_file(f"files/space-{number}/{path.name}", path, name) if path.is_absolute() else name

    def _add_metric(self, name: str) -> str:
        """Under the same name, where that can be a place in the job's folder."""
        load_function(name)
        if (path := metric_file(name)) is None:
            return name
        if path.is_absolute() or ".." in path.parts or path.parts[0] in PACKAGES:
            return f"{self._add_file(f'files/metric/{path.name}', path, name)}:{name.rpartition(':')[2]}"
        self._add_file(path.as_posix(), path, name)
        return name

    def _add_file(self, place: str, path: Path, what: str, remedy: str = "Make it smaller.") -> str:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(f"{what} is too large to send: the limit is {MOST_BYTES // 2**30} GiB. {remedy}")
        if not os.access(path, os.R_OK):
            raise InputError(f"Cannot read {path}. Check its permissions.")
        if size > LARGE_BYTES:
            self.large_files[place] = path
            return place
        with self._open() as upload:
            if place not in upload.namelist():
                upload.write(path, place)
        return place

    def _add(self, place: str, text: str) -> None:
        with self._open() as upload:
            upload.writestr(place, text)

    def _close(self, arguments: list[str]) -> Path:
        """The code comes last: checking has by now imported whatever the user's files do."""
        with self._open() as upload:
            for place, path in code_files().items():
                if place not in upload.namelist():
                    upload.writestr(place, path.read_bytes())
        self._pack_large_files()
        storage = self.storage.place if self.storage else None
        order = Order(self.job, arguments, self.own_names, library_versions(), self.parts, storage)
        self._add(ORDER, json.dumps(order._asdict()))
        return self.path

    def _pack_large_files(self) -> None:
        if self.large_files:
            with _zip(self.large) as packed:
                for place, path in self.large_files.items():
                    packed.write(path, place)
            count = math.ceil(self.large.stat().st_size / PART_BYTES)
            self.parts = [f"_ray_pkg_{self.job}-{number}.zip" for number in range(count)]

    def _open(self) -> zipfile.ZipFile:
        return _zip(self.path)


def _zip(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False)


def _as_kept(table: str) -> str:
    """file:///path names a path on the head, even if this machine has one like it."""
    return unquote(urlsplit(table).path) if table.startswith("file://") else without_secrets(table)
