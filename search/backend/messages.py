"""What the driver and the process that runs Ray Tune say to each other."""

from pathlib import Path
from typing import NamedTuple


class Serve(NamedTuple):
    job_path: Path
    modules: tuple[str, ...]
    workers: int | None
    """None for as many as the cluster can give."""


class Rest(NamedTuple):
    """The search has ended. Keep the trials for the next."""


class Ready(NamedTuple):
    """A trial has loaded the job. A connection to it follows."""

    job_path: Path


class Problem(NamedTuple):
    text: str
    bad_input: bool = False
