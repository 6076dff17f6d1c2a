"""A worker as the driver sees it, and the life of a local one."""

import os
import signal
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from search.backend.job import Runner, read_job


class Hello(NamedTuple):
    """A worker's first message: it is ready."""

    name: str
    pid: int | None
    """Set if it runs on the driver's machine."""
    node: str | None = None
    """Set if it runs on a cluster."""


@dataclass(eq=False)
class Worker:
    connection: Connection
    on_ray: bool
    hello: Hello | None = None
    tasks: deque[Any] = field(default_factory=deque)
    """The first is running; another may wait behind it."""
    since: float = 0.0
    """When the first began."""

    @property
    def name(self) -> str:
        return self.hello.name if self.hello else ""

    def close(self) -> None:
        """An idle worker ends, or rests, when its connection closes. A busy one may be past listening."""
        if self.tasks and self.hello and self.hello.pid:
            with suppress(ProcessLookupError):
                os.kill(self.hello.pid, signal.SIGKILL)
        self.connection.close()


def serve(connection: Connection, job_path: Path) -> None:
    with suppress(EOFError, OSError):
        runner = Runner(*read_job(job_path))
        connection.send(Hello(f"local/{os.getpid()}", os.getpid()))
        while True:
            connection.send_bytes(runner.answer(connection.recv_bytes()))
