"""How soon commands answer, whether --time holds, and how busy the workers are."""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.inputs import training_file
from benchmarks.timing import search, timed

RUNS = (("10,000 rows", 30), ("100,000 rows", 10), ("100,000 rows", 6, "--space", "forest"))


def watch(table: Path, seconds: int, *options: str) -> str:
    with tempfile.TemporaryDirectory() as out:
        argv = search("run", table, "--target", "y", "--time", seconds, "--out", out, *options)
        started, first, cpu = time.monotonic(), None, []
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr:
                first = first or (", best " in line and time.monotonic() - started)
                if "2 Ray Tune workers" in line:
                    cpu.append((time.monotonic(), _trials_cpu(process.pid)))
        busy = f", workers {(cpu[-1][1] - cpu[0][1]) / (cpu[-1][0] - cpu[0][0]):.0%} busy" if len(cpu) > 1 else ""
        ended = f"exit {process.returncode} at {time.monotonic() - started:.1f} s"
        return f"{ended}, first row at {first or np.nan:.1f} s{busy}"


def _trials_cpu(pid: int) -> float:
    """The mean CPU seconds of the trials."""
    seconds = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            seconds += [sum(process.cpu_times()[:2])] * process.name().startswith("ray::Trial")
    return float(np.mean(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the tables between calls")
    (folder := parser.parse_args().folder).mkdir(exist_ok=True)
    for command in ("--help", "spaces"):
        print(f"{command}: {min(timed(search(command)).seconds for _ in range(3)):.2f} s")
    for table, seconds, *options in RUNS:
        print(f"{table}, --time {seconds}s", *options, watch(training_file(table, folder), seconds, *options))


if __name__ == "__main__":
    main()
