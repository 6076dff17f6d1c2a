"""Running one side of a case: a peer, or our search through one of its interfaces."""

import hashlib
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from benchmarks.timing import ROOT, Timing, search, timed

FROM_PYTHON = """
import sys, pandas, search
search.run(pandas.read_csv(sys.argv[1]), config=sys.argv[2], out=sys.argv[3], progress=False)
"""


class Figure(NamedTuple):
    """A row of the table."""

    ours: Timing
    peer: str = ""
    peer_seconds: float | None = None
    result: str = ""
    """How the answers compare."""
    worse: bool = False


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.run = folder, folder / "run"

    def script(self, name: str, **arguments: Any) -> tuple[Timing, Any]:
        """A function of `benchmarks.peers` as a command, and what it returned."""
        (file := self.folder / "arguments.json").write_text(json.dumps(arguments, default=str))
        argv = [sys.executable, "-m", "benchmarks.peers", name, file]
        timing = on_cluster(lambda url: argv) if "through" in arguments else timed(argv)
        return timing, _answer(timing)

    def job(self, name: str, table: Path, **arguments: Any) -> tuple[Timing, Any]:
        """The same through `ray job submit`, which uploads the script and the table."""
        with tempfile.TemporaryDirectory() as sent:
            Path(sent, "arguments.json").write_text(json.dumps({**arguments, "table": table.name}))
            for file in (table, ROOT / "benchmarks" / "peers.py"):
                shutil.copy(file, sent)
            job = ("--working-dir", sent, "--", sys.executable, "peers.py", name, "arguments.json")
            timing = on_cluster(lambda url: ["ray", "job", "submit", "--address", url, *job])
        return timing, _answer(timing)

    def peer(self, name: str, **arguments: Any) -> tuple[float, Any]:
        """Its seconds and its answer. It is timed once for a folder, however many cases it stands beside."""
        key = hashlib.sha256(json.dumps([name, arguments], default=str, sort_keys=True).encode()).hexdigest()
        if not (saved := self.folder / f"peer-{key[:16]}.json").exists():
            timing, answer = (self.job if arguments.get("through") == "submit" else self.script)(name, **arguments)
            saved.write_text(json.dumps([timing.seconds, answer]))
        return tuple(json.loads(saved.read_text()))

    def search(self, table: Path, grid: dict | None = None, through: str = "command", **options: Any) -> Timing:
        """Leaves the run in `self.run`."""
        shutil.rmtree(self.run, ignore_errors=True)
        if grid:
            (file := self.folder / "space.toml").write_text(tomli_w.dumps(grid))
            options["space"] = str(file)
        (config := self.folder / "config.toml").write_text(tomli_w.dumps({"target": "y", **options}))
        if through == "Python":
            return timed([sys.executable, "-c", FROM_PYTHON, table, config, self.run])
        arguments = [table, "--config", config, "--out", self.run]
        if through == "submit":
            return on_cluster(lambda url: search("submit", "--jobs-url", url, *arguments))
        if through == "cluster":
            return on_cluster(lambda url: search("run", "--address=auto", *arguments))
        return timed(search("run", *arguments))

    def candidates(self, metric: str) -> list[dict[str, Any]]:
        printed = timed(search("leaderboard", self.run, "--metric", metric, "--format", "json")).stdout
        return json.loads(printed)["candidates"]


def _answer(timing: Timing) -> Any:
    return json.loads(timing.stdout.rpartition("Answer: ")[2].splitlines()[0])


def on_cluster(argv: Callable[[str], list[Any]]) -> Timing:
    """A head, and a node for each core. Their start is not timed, nor is their memory measured.

    `argv` makes the head's command from the address of Ray Jobs.
    """
    import joblib

    from tests.search.backend.machines import Cluster, Network

    with Network() as network:
        cluster = Cluster(network)
        for number in range(joblib.cpu_count()):
            cluster.add_worker(f"node{number}", 1)
        cluster.wait()
        began = time.perf_counter()
        printed = cluster.head.run(*argv(cluster.jobs_url), env={"PYTHONPATH": str(ROOT)}).stdout
        return Timing(time.perf_counter() - began, 0, printed)
