"""Timing whole commands."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]


class Timing(NamedTuple):
    seconds: float
    peak_mb: float
    """Over the command and all its descendants. Shared pages count once (PSS) where the system can tell."""
    stdout: str


def search(*args: object) -> list[str]:
    return [sys.executable, "-m", "search", *map(str, args)]


def timed(argv: Sequence[object]) -> Timing:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.perf_counter(), 0.0
        env = {**os.environ, "PYTHONPATH": str(ROOT)}
        process = subprocess.Popen(list(map(str, argv)), stdout=out, stderr=err, env=env)
        while process.returncode is None:
            try:
                process.wait(2)  # reading memory maps takes CPU from the command, so do it seldom
            except subprocess.TimeoutExpired:
                peak = max(peak, megabytes(process.pid))
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{argv} exited {process.returncode}:\n{err.read()}")
        return Timing(seconds, peak, out.read())


def megabytes(pid: int) -> float:
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total / 1e6
