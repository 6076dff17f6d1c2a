"""A run's folder as one zip file, to travel between the user's machine and the cluster."""

import json
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path, PurePosixPath

import tomli_w

from search.errors import RunError
from search.results.folder import CODE, LEADERBOARD, MANIFEST, MODEL, OPTIONS, REPORT, STORE
from search.results.store import Store

PARTS = (STORE, CODE, MODEL, LEADERBOARD, REPORT, OPTIONS, MANIFEST)
"""The manifest is last: with it, a folder holds a run."""


def pack(run: Path, archive: Path, own_names: Mapping[str, object], finished: bool) -> None:
    """Safe while the run is being written, unless `finished`. `own_names` replace those of its options."""
    manifest = json.loads((run / MANIFEST).read_text())
    manifest["options"] |= own_names
    with zipfile.ZipFile(archive, "w") as packed, tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        packed.writestr(MANIFEST, json.dumps(manifest, indent=1))
        packed.writestr(OPTIONS, tomli_w.dumps(manifest["options"]))
        with closing(Store(run / STORE)) as store:
            store.copy_to(Path(scratch, STORE))
        packed.write(Path(scratch, STORE), STORE)
        for part in (CODE, MODEL, LEADERBOARD, REPORT) if finished else (CODE,):
            for path in filter(Path.is_file, (run / part, *(run / part).rglob("*"))):
                packed.write(path, path.relative_to(run))


def unpack(archive: Path, folder: Path) -> None:
    """Into an empty folder. Anything that `pack` would not have written is refused before a file is made."""
    try:
        with zipfile.ZipFile(archive) as packed:
            for member in packed.infolist():
                if not _is_of_a_run(member):
                    raise RunError(
                        f"The job's archive holds {member.filename!r}, which no run does. It was not opened."
                    )
            if sum(member.file_size for member in packed.infolist()) > archive.stat().st_size:
                raise RunError("The job's archive unpacks to far more than a run's does. It was not opened.")
            packed.extractall(folder)  # it makes plain files only, never links
    except zipfile.BadZipFile as error:
        raise RunError(f"The job's archive arrived damaged ({error}). Fetch it again.") from None


def _is_of_a_run(member: zipfile.ZipInfo) -> bool:
    parts = PurePosixPath(member.filename).parts
    return member.filename in PARTS or (parts[:1] == (MODEL,) and ".." not in parts)
