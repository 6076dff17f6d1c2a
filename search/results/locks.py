"""Locks on plain files in a run's folder.

A network file system passes such a lock to its server, so it holds across hosts; a lock on a folder stays on one host.
The system releases a lock however its holder ends.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from search.files import replacing

LOCKS = ".locks"
WRITER, ALIVE, READERS = "writer", "alive", "readers"


def open_lock(folder: Path, name: str) -> BinaryIO:
    """Open it for writing, which a network file system requires of an exclusive lock."""
    (folder / LOCKS).mkdir(exist_ok=True)
    return (folder / LOCKS / name).open("a+b")


def try_lock(file: BinaryIO, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def showing_life(folder: Path) -> Iterator[None]:
    """Hold the lock that `shows_life` tests. Its file is locked before it is named, so no test can be in the way."""
    with replacing(folder / LOCKS / ALIVE) as draft:
        file = draft.open("wb")
        try_lock(file)
    with file:
        yield


def shows_life(folder: Path) -> bool:
    try:
        with (folder / LOCKS / ALIVE).open("rb") as file:
            return not try_lock(file, fcntl.LOCK_SH)
    except OSError:
        return False


def join_readers(folder: Path) -> BinaryIO | None:
    """Keep a writer from deleting anything until the file is closed. A folder that was only copied may have none."""
    try:
        file = (folder / LOCKS / READERS).open("rb")
        fcntl.flock(file, fcntl.LOCK_SH)
    except OSError:
        return None
    return file
