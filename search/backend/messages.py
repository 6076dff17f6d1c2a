"""What the driver and the process that runs Ray Tune say to each other."""

import threading
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from search.backend.channels import hand_over


class Needs(NamedTuple):
    """What a search asks of a cluster's node."""

    libraries: tuple[str, ...]
    memory_each: int = 0
    """In bytes, for each worker."""
    labels: Mapping[str, str] = {}
    """A value that begins with ! is one that the node must not have."""

    def in_words(self) -> str:
        labels = "".join(f", the label {key}={value}" for key, value in self.labels.items())
        return f"a CPU{labels} and {gigabytes(self.memory_each)} of memory"


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"


class Serve(NamedTuple):
    job_path: Path
    modules: tuple[str, ...]
    workers: int | None
    """None for as many as the cluster can give."""


class Rest(NamedTuple):
    """The search has ended. Keep the trials for the next."""


class Want(NamedTuple):
    """A search takes its share of a cluster, within these bounds. What it lacks, an autoscaler may add."""

    least: int = 1
    most: int | None = None


class Share(NamedTuple):
    """The search's part of its cluster."""

    workers: Mapping[str, int]
    """By node."""
    is_contested: bool
    """Whether another search would take a worker that this one let go."""


class Standing(NamedTuple):
    """What the `jobs` command shows of a search."""

    name: str = ""
    metric: str = ""
    best: float | None = None


def standing_file(ray_job: str) -> str:
    return f"foldsearch-{ray_job}.json"


USER_KEY = "foldsearch_user"
"""In the metadata of a Ray job, this marks it as a search and names whoever started it."""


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
