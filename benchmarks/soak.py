"""Half an hour of `auto` on Ray Tune, with workers killed at random and the driver killed and resumed.

Beside the built-in families runs a witness: an estimator that logs each of its fits, so that the store can be checked
against what was really fitted. It exits 1 and says what was wrong, if anything was.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.inputs import Shape, generate
from benchmarks.timing import ROOT, megabytes, search
from search.strategies.history import UNFINISHED
from spaces.families import FAMILIES

LEGS = (0.04, 0.1, 0.005, 0.5, 0.055, 0.2, 0.1)
"""Each command's share of the time. All but the last are killed."""
SECONDS_BETWEEN_KILLS = 20
LOOK_SECONDS = 3
MOST_GROWTH = 1.2
MOST_WORKER_MB = 2000
"""Workers are judged apart: each kill takes back hundreds of megabytes, until the next one loads TensorFlow."""
WITNESS = """
import time
from sklearn.naive_bayes import GaussianNB
from spaces import Range, Space

class Witness(GaussianNB):
    def fit(self, x, y):
        if len(y) < {rows}:  # not a final fit
            with open({log!r}, "a") as log:
                print(self.var_smoothing, time.time(), file=log)
        time.sleep(0.1)  # long enough to be killed in
        return super().fit(x, y)

SPACE = Space(Witness(), dict(var_smoothing=Range(1e-12, 1, log=True)))
"""


class Soak:
    def __init__(self, folder: Path, seed: int, rows: int = 3000) -> None:
        self.folder, self.random = folder, random.Random(seed)
        self.run, self.temporary, self.log = folder / "run", folder / "t", folder / "fits"
        self.temporary.mkdir()
        self.log.touch()
        generate(Shape(rows, 12), seed).to_csv(folder / "table.csv", index=False)
        (folder / "witness.py").write_text(WITNESS.format(rows=rows, log=str(self.log)))
        self.seen: dict[str, tuple] = {}
        self.stored_by: dict[float, float] = {}
        """When each of the witness's candidates was first seen in the store."""
        self.ends: list[float] = []
        self.faults: list[str] = []
        self.kills = 0
        self.worker_mb = 0.0

    def leg(self, seconds: float, last: bool) -> None:
        spaces = [f"--space={name}" for name, family in FAMILIES.items() if family.in_auto]
        start = ["run", "table.csv", "--target=y", *spaces, "--space=witness.py", "--disk=100", "--out=run"]
        argv = search(*(["resume", "run", "--trust"] if self.ends else start), "--backend=ray")
        env = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(self.temporary), "SOAK": str(self.folder)}
        memory, deadline = [], time.monotonic() + seconds
        with (self.folder / "said").open("w") as said:
            limit = f"--time={max(seconds, 30) if last else 86400:.0f}"
            driver = subprocess.Popen([*argv, limit], cwd=self.folder, env=env, stdout=said, stderr=said)
        while driver.poll() is None and (last or time.monotonic() < deadline):
            time.sleep(LOOK_SECONDS)
            workers = [megabytes(worker.pid) for worker in self.workers()]
            memory.append(megabytes(driver.pid) - sum(workers))
            self.worker_mb = max([self.worker_mb, *workers])
            self.read_store()
            if self.random.random() < LOOK_SECONDS / SECONDS_BETWEEN_KILLS:
                self.kill_a_worker()
        driver.kill()
        if driver.wait() != (0 if last else -9):
            self.faults.append(f"A command exited {driver.returncode}: {(self.folder / 'said').read_text()[-500:]}")
        self.ends.append(time.time())
        self.read_store()
        self.check_nothing_is_left()
        quarters = [median(memory[len(memory) * at // 4 : len(memory) * (at + 1) // 4] or [0]) for at in range(4)]
        print(f"{seconds:4.0f} s: {len(self.seen):,} records, MB without workers:", *map(round, quarters), flush=True)
        if seconds > 300 and quarters[3] > MOST_GROWTH * quarters[1]:
            self.faults.append("Memory grew.")

    def processes(self) -> Iterator[psutil.Process]:
        """Known by their folder, so that orphans count too. Ray's workers overwrite their environment."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.folder) or process.environ().get("SOAK") == str(self.folder):
                    yield process

    def workers(self) -> Iterator[psutil.Process]:
        for process in self.processes():
            with suppress(psutil.Error):
                if process.name().startswith("ray::Trial"):
                    yield process

    def kill_a_worker(self) -> None:
        with suppress(psutil.Error, IndexError):
            self.random.choice(list(self.workers())).kill()
            self.kills += 1

    def read_store(self) -> None:
        """A record that is written again gets a new rowid, so one that was fitted again shows as changed."""
        try:
            with closing(sqlite3.connect(f"{self.run.as_uri()}/results.sqlite?mode=ro", uri=True)) as store:
                query = "SELECT id, rowid, status, cause, json_extract(params, '$.var_smoothing') FROM records"
                records = {id_: tuple(rest) for id_, *rest in store.execute(query)}
        except sqlite3.OperationalError:
            return  # the first command has not made it yet
        # A candidate that was stored with only some of its folds is rightly written again when it has the others.
        changed = self.seen.items() - records.items()
        if wrong := [(id_, one) for id_, one in changed if one[2] != UNFINISHED or id_ not in records]:
            self.faults.append(f"Records were lost or written again: {wrong}")
        self.stored_by = {record[-1]: time.time() for record in records.values() if record[-1]} | self.stored_by
        self.seen = records

    def check_nothing_is_left(self) -> None:
        for _ in range(100):
            if not (left := [*self.processes(), *self.temporary.iterdir()]):
                return
            time.sleep(0.1)
        self.faults.append(f"Left behind: {left}")

    def check_records(self) -> None:
        fits = [tuple(map(float, line.split())) for line in self.log.read_text().splitlines()]
        if again := {value for value, began in fits if began > self.stored_by.get(value, began)}:
            self.faults.append(f"{len(again)} candidates were fitted after they were stored.")
        # What a worker holds when its command ends is given up: an adaptive search proposes afresh.
        unstored = {value: began for value, began in fits if value not in self.stored_by}
        if lost := [began for began in unstored.values() if not any(0 <= end - began < 30 for end in self.ends)]:
            self.faults.append(f"{len(lost)} candidates were begun and never stored.")
        if causes := {cause for _, status, cause, _ in self.seen.values() if status == "failed"}:
            self.faults.append(f"Candidates failed: {causes}")
        if self.worker_mb > MOST_WORKER_MB:
            self.faults.append(f"A worker held {self.worker_mb:,.0f} MB.")
        if not (self.stored_by and self.kills):
            self.faults.append("It was too short to show anything.")
        print(
            f"{self.kills} workers killed; the witness logged {len(fits):,} fits of {len(self.stored_by):,} candidates"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="s", dir="/tmp") as folder:  # short, for Ray's socket paths
        soak = Soak(Path(folder), arguments.seed)
        for number, share in enumerate(LEGS, 1):
            soak.leg(60 * arguments.minutes * share, last=number == len(LEGS))
        soak.check_records()
    sys.exit("\n".join(soak.faults) or 0)


if __name__ == "__main__":
    main()
