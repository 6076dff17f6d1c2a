"""A cluster's nodes: what each has installed, and whether it still answers."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple

import psutil
import ray
from ray.exceptions import RayError

from objectives.wording import counted
from search.backend.ray.joining import answers, split_address
from search.errors import RunError
from search.libraries import differences, library_versions
from search.text import duration
from spaces.errors import InputError

SURVEY_SECONDS = 15
PROBE_SECONDS, PAUSE_SECONDS, MISSES = 2.0, 1.0, 3
"""A node that misses this many probes in a row is lost. Ray's own check takes a minute."""
MOST_CPUS_ASKED = 256
"""Beyond those that the cluster has. Each is a waiting trial, and stays one if the autoscaler is at its limit."""
NO_CPUS_SECONDS = 900


class Node(NamedTuple):
    ip: str
    port: int
    cpus: int


class Nodes:
    def __init__(self, needs: Sequence[str], say: Callable[[str], None]) -> None:
        """`needs` are the modules without which a node cannot do the search's fits."""
        self.needs, self.say = needs, say
        self.alive = _alive()
        self.can_grow = _has_autoscaler()
        self.versions = library_versions()
        self.lacking: dict[str, list[str]] = {}
        self.lock, self.threads = threading.Lock(), ThreadPoolExecutor(64)

    @property
    def cpus(self) -> int:
        return sum(node.cpus for node in self.alive.values())

    @property
    def most_cpus(self) -> int:
        return self.cpus + MOST_CPUS_ASKED * self.can_grow

    def check(self) -> None:
        """Before any fit. A node that is slow to answer is surveyed with its first trial, as a new one is."""
        if not self.cpus and not self.can_grow:
            raise InputError(
                "The cluster has no CPUs and no autoscaler. Add a worker node, or give the head CPUs with --num-cpus."
            )
        surveys = {self._survey(id_): id_ for id_, well in self._probe().items() if well and self.alive[id_].cpus}
        cpus = sum(self.alive[id_].cpus for id_ in surveys.values())
        self.say(f"Cluster: {counted(cpus, 'CPU')} on {counted(len(surveys), 'node')}{self._outlook()}")
        for survey in ray.wait(list(surveys), num_returns=len(surveys), timeout=SURVEY_SECONDS)[0] if surveys else ():
            with suppress(RayError):
                self._note(surveys[survey], *ray.get(survey))
        if surveys and all(self.lacking.get(id_) for id_ in surveys.values()):
            raise InputError("No node has the libraries for these spaces. Install them there, or choose other spaces.")

    def is_equipped(self, id_: str) -> bool:
        if id_ not in self.lacking:
            self._note(id_, *ray.get(self._survey(id_)))
        return not self.lacking[id_]

    def watch(self, give_up: Callable[[str], None]) -> None:
        misses: Counter[str] = Counter()
        had_cpus = time.monotonic()
        while time.monotonic() - had_cpus < NO_CPUS_SECONDS:
            with suppress(RayError):
                self.alive = _alive()
            had_cpus = time.monotonic() if self.cpus else had_cpus
            for id_, well in self._probe().items():
                misses[id_] = 0 if well else misses[id_] + 1
                if misses[id_] == MISSES:
                    self.say(f"Node {self.alive[id_].ip} has stopped answering. Its work goes to the others.")
                if misses[id_] >= MISSES:
                    give_up(id_)
            time.sleep(PAUSE_SECONDS)
        raise RunError(f"The cluster has had no CPUs for {duration(NO_CPUS_SECONDS)}. Look at `ray status`.")

    def _probe(self) -> dict[str, bool]:
        """A node's kernel takes a connection however busy its CPUs are, so a slow node is not taken for a lost one."""
        answered = self.threads.map(lambda node: answers(node.ip, node.port, PROBE_SECONDS), self.alive.values())
        return dict(zip(self.alive, answered, strict=True))

    def _outlook(self) -> str:
        if self.cpus and not ray.available_resources().get("CPU"):
            return ", all in use by other jobs, so the search waits for some"
        return ", and its autoscaler is asked for more as they are needed" if self.can_grow else ""

    def _survey(self, id_: str) -> ray.ObjectRef:
        return _installed.options(label_selector={"ray.io/node-id": id_}).remote(self.needs)

    def _note(self, id_: str, ip: str, versions: dict[str, str], lacking: list[str]) -> None:
        with self.lock:
            if id_ in self.lacking:
                return
            if lacking:
                self.say(f"Warning: node {ip} lacks {', '.join(lacking)}, so it gets no work.")
            elif differing := differences(versions, self.versions):
                self.say(f"Warning: node {ip} differs from this one: {differing}. Its fits may differ a little.")
            self.lacking[id_] = lacking


def watch_head(head: str) -> None:
    misses = 0
    while misses < MISSES:
        time.sleep(PAUSE_SECONDS)
        misses = 0 if answers(*split_address(head), PROBE_SECONDS) else misses + 1
    raise RunError(f"The cluster's head at {head} has stopped answering.")


def _has_autoscaler() -> bool:
    """Ray has no call that says. Its launcher and KubeRay put nodes in groups; a head started by hand has a flag."""
    words = (word for found in psutil.process_iter(["cmdline"]) for word in found.info["cmdline"] or ())
    in_groups = any("ray.io/node-group" in node["Labels"] for node in ray.nodes())
    return in_groups or any(word.startswith("--autoscaling-config") for word in words)


def _alive() -> dict[str, Node]:
    return {
        node["NodeID"]: Node(node["NodeManagerAddress"], node["NodeManagerPort"], int(node["Resources"].get("CPU", 0)))
        for node in ray.nodes()
        if node["Alive"]
    }


@ray.remote(num_cpus=0, max_retries=0)
def _installed(needs: Sequence[str]) -> tuple[str, dict[str, str], list[str]]:
    return ray.util.get_node_ip_address(), library_versions(), [name for name in needs if not find_spec(name)]
