"""What the driver and the process that runs Ray Tune say to each other."""

import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from search.backend.channels import hand_over


class Serve(NamedTuple):
    job_path: Path
    modules: tuple[str, ...]
    workers: int | None
    """None for as many as the cluster can give."""


class Rest(NamedTuple):
    """The search has ended. Keep the trials for the next."""


class Want(NamedTuple):
    """A search takes the CPUs that its cluster has, within these bounds. What it lacks, an autoscaler may add."""

    least: int = 1
    most: int | None = None


class Joined(NamedTuple):
    """The cluster has passed its checks."""


class Notice(NamedTuple):
    text: str


class Ready(NamedTuple):
    """A trial has loaded the job. A connection to it follows."""

    job_path: Path


class Problem(NamedTuple):
    text: str
    bad_input: bool = False


class Line:
    """The connection to the driver, for several threads to send on."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.lock = connection, threading.Lock()

    def send(self, message: object) -> None:
        with self.lock:
            self.connection.send(message)

    def say(self, text: str) -> None:
        self.send(Notice(text))

    def hand_over(self, message: Ready, trial: Connection) -> None:
        with self.lock:
            hand_over(self.connection, message, trial)
