"""A job is a callable that answers tasks. It reaches each machine once, and its arrays are shared there."""

import importlib
import mmap
import pickle
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

if TYPE_CHECKING:
    import numpy as np


Job = Callable[[Any], object]
ALIGNMENT = 64


class Crash(NamedTuple):
    """The job itself raised, which no task should make it do."""

    trace: str


def write_job(job: Job, path: Path) -> None:
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(job, protocol=5, buffer_callback=buffers.append)
    with path.open("wb") as file:
        pickle.dump((pickled, [buffer.raw().nbytes for buffer in buffers]), file)
        for buffer in buffers:
            file.write(bytes(-file.tell() % ALIGNMENT))
            file.write(buffer.raw())


def read_job(path: Path) -> tuple[bytes, list[memoryview]]:
    """The pickle and, mapped without a copy, its arrays."""
    with path.open("rb") as file:
        pickled, sizes = pickle.load(file)
        offset, mapped = file.tell(), memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    buffers = []
    for size in sizes:
        offset += -offset % ALIGNMENT
        buffers.append(mapped[offset : offset + size])
        offset += size
    return pickled, buffers


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        with suppress(Exception):  # the task that needs it will say what is wrong
            importlib.import_module(module)


class Runner:
    """A worker's side of a job. Tasks and answers stay pickled on their way, so relays need no code of theirs."""

    def __init__(self, pickled: bytes, buffers: Sequence["memoryview | np.ndarray"]) -> None:
        self.pickled, self.buffers = pickled, buffers
        self.job: Job | None = None

    def answer(self, task: bytes) -> bytes:
        try:
            if self.job is None:
                self.job = pickle.loads(self.pickled, buffers=self.buffers)
            return cloudpickle.dumps(self.job(pickle.loads(task)))
        except Exception:
            return pickle.dumps(Crash(traceback.format_exc()))
