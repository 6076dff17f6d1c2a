"""Picks the reader for a source."""

from os import PathLike
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from objectives.table.read.delimited import open_delimited
from objectives.table.read.layout import Hints
from objectives.table.read.source import Source
from objectives.table.read.typed import open_frame, open_parquet
from objectives.table.read.unpacking import first_bytes
from spaces.errors import InputError, nearest

OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def open_source(source: object, hints: Hints) -> Source:
    """A file is known by its content, since names such as .data and .txt say little."""
    if not isinstance(source, str | PathLike):
        return open_frame(source, hints)
    path = Path(source).expanduser()
    start = _first_bytes(path)
    if start.startswith(OLD_EXCEL) or (start.startswith(b"PK") and _is_workbook(path)):
        from objectives.table.read.workbook import open_workbook

        return open_workbook(path, hints)
    return open_parquet(path, hints) if start.startswith(b"PAR1\x15") else open_delimited(path, hints)


def _first_bytes(path: Path) -> bytes:
    try:
        if path.is_file():
            return first_bytes(path)
        if path.exists():
            raise InputError(f"{path} is a folder or a pipe. Give one CSV, Parquet or xlsx file.")
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check its name and permissions.") from error
    advice = nearest(path.name, beside)
    raise InputError(f"There is no file {path}. {advice if advice.endswith('?') else 'Check the path.'}")


def _is_workbook(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())
