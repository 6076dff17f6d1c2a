"""A cluster's nodes: which of them a search may use, and whether they still answer."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple

import psutil
import ray
from ray.exceptions import RayError, RayTaskError

from objectives.wording import counted
from search.backend.messages import Needs, gigabytes
from search.backend.ray.cluster_state import memory_of_node_types
from search.backend.ray.joining import answers, split_address
from search.backend.ray.shares import Room
from search.errors import RunError
from search.libraries import differences, library_versions
from search.text import duration
from spaces.errors import InputError

SURVEY_SECONDS = 15
PROBE_SECONDS, PAUSE_SECONDS, MISSES = 2.0, 1.0, 3
"""A node that misses this many probes in a row is lost. Ray's own check takes a minute."""
NO_CPUS_SECONDS = 900
NODE_ID = "ray.io/node-id"
NO_LIBRARIES = "No node can import the libraries for these spaces. Install them there, or choose other spaces."


class Node(NamedTuple):
    ip: str
    port: int
    room: Room
    has_gpu: bool
    labels: Mapping[str, str]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(
            (self.labels.get(key) == value.removeprefix("!")) != value.startswith("!") for key, value in labels.items()
        )


class Nodes:
    def __init__(self, needs: Needs, say: Callable[[str], None]) -> None:
        self.needs, self.say = needs, say
        self.alive = _alive()
        self.can_grow, self.type_sizes = _has_autoscaler(), memory_of_node_types()
        self.versions = library_versions()
        self.surveyed: set[str] = set()
        self.broken: set[str] = set()
        self.misses: Counter[str] = Counter()
        self.lock, self.threads = threading.RLock(), ThreadPoolExecutor(64)

    def usable(self) -> list[str]:
        """No fit uses a GPU, so nodes with one are left to other programs unless no other node will do."""
        nodes = {
            id_: node
            for id_, node in self._large_enough().items()
            if id_ not in self.broken and self.misses[id_] < MISSES
        }
        return [id_ for id_, node in nodes.items() if not node.has_gpu] or list(nodes)

    def check(self) -> None:
        """Before any fit. A node that is slow to answer is surveyed with its first trial, as a new one is."""
        self._check_labels_and_memory()
        usable = self.usable()
        surveys = {self._survey(id_): id_ for id_, well in self._probe().items() if well and id_ in usable}
        self._describe([self.alive[id_] for id_ in surveys.values()])
        for survey in ray.wait(list(surveys), num_returns=len(surveys), timeout=SURVEY_SECONDS)[0] if surveys else ():
            with suppress(RayError):
                self._note(surveys[survey], survey)
        self._check_some_work()

    def is_equipped(self, id_: str) -> bool:
        if id_ not in self.surveyed:
            self._note(id_, self._survey(id_))
        return id_ not in self.broken

    def rule_out(self, id_: str, fault: str) -> None:
        with self.lock:
            if id_ not in self.broken and (node := self.alive.get(id_)):
                self.say(f"Warning: node {node.ip} {fault}, so it gets no work.")
            self.broken.add(id_)

    def watch(self, give_up: Callable[[str], None]) -> None:
        had_cpus = time.monotonic()
        while time.monotonic() - had_cpus < NO_CPUS_SECONDS:
            with suppress(RayError):
                self.alive = _alive()
            self._check_some_work()
            had_cpus = time.monotonic() if self.usable() else had_cpus
            for id_, well in self._probe().items():
                self.misses[id_] = 0 if well else self.misses[id_] + 1
                if self.misses[id_] == MISSES:
                    self.say(f"Node {self.alive[id_].ip} has stopped answering. Its work goes to the others.")
                if self.misses[id_] >= MISSES:
                    give_up(id_)
            time.sleep(PAUSE_SECONDS)
        raise RunError(
            f"For {duration(NO_CPUS_SECONDS)}, the cluster has had no node with {self.needs.in_words()}. "
            "Look at `ray status`."
        )

    def _matching(self) -> dict[str, Node]:
        return {id_: node for id_, node in self.alive.items() if node.room.cpus and node.matches(self.needs.labels)}

    def _large_enough(self) -> dict[str, Node]:
        return {id_: node for id_, node in self._matching().items() if node.room.workers(self.needs.memory_each)}

    def _check_labels_and_memory(self) -> None:
        if not self.can_grow and not any(node.room.cpus for node in self.alive.values()):
            raise InputError(
                "The cluster has no CPUs and no autoscaler. Add a worker node, or give the head CPUs with --num-cpus."
            )
        if not self.can_grow and not self._matching():
            labels = (label for node in self.alive.values() if node.room.cpus for label in node.labels.items())
            known = ", ".join(sorted({f"{key}={value}" for key, value in labels if key != NODE_ID})) or "none"
            raise InputError(f"No node with CPUs matches --node-label. Their labels are: {known}.")
        sizes = [node.room.memory for node in self._matching().values()] + self.type_sizes
        if sizes and max(sizes) < self.needs.memory_each:
            raise InputError(
                f"A worker needs {gigabytes(self.needs.memory_each)} of memory for this table, and the largest node "
                f"offers {gigabytes(max(sizes))}. Use a larger node, or search fewer rows or columns."
            )

    def _check_some_work(self) -> None:
        if (nodes := self._large_enough()) and nodes.keys() <= self.broken:
            raise InputError(NO_LIBRARIES)

    def _describe(self, nodes: Sequence[Node]) -> None:
        cpus = sum(int(node.room.cpus) for node in nodes)
        workers = sum(node.room.workers(self.needs.memory_each) for node in nodes)
        self.say(
            f"Cluster: {counted(cpus, 'CPU')} on {counted(len(nodes), 'node')}"
            + f", with memory for {counted(workers, 'worker')}" * (workers < cpus)
            + ", and its autoscaler is asked for more as they are needed" * self.can_grow
        )

    def _probe(self) -> dict[str, bool]:
        """A node's kernel takes a connection however busy its CPUs are, so a slow node is not taken for a lost one."""
        answered = self.threads.map(lambda node: answers(node.ip, node.port, PROBE_SECONDS), self.alive.values())
        return dict(zip(self.alive, answered, strict=True))

    def _survey(self, id_: str) -> ray.ObjectRef:
        return _installed.options(label_selector={NODE_ID: id_}).remote(self.needs.libraries)

    def _note(self, id_: str, survey: ray.ObjectRef) -> None:
        try:
            versions, lacking = ray.get(survey)
        except RayTaskError as error:
            return self.rule_out(id_, f"cannot import this project ({str(error).strip().splitlines()[-1][:200]})")
        with self.lock:
            if lacking:
                self.rule_out(id_, f"lacks {', '.join(lacking)}")
            elif id_ not in self.surveyed and (differing := differences(versions, self.versions)):
                ip = self.alive[id_].ip
                self.say(f"Warning: node {ip} differs from this one: {differing}. Its fits may differ a little.")
            self.surveyed.add(id_)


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
        node["NodeID"]: Node(
            node["NodeManagerAddress"],
            node["NodeManagerPort"],
            Room(node["Resources"].get("CPU", 0), node["Resources"].get("memory", 0)),
            bool(node["Resources"].get("GPU")),
            node["Labels"],
        )
        for node in ray.nodes()
        if node["Alive"]
    }


@ray.remote(num_cpus=0, max_retries=0)
def _installed(libraries: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    return library_versions(), [name for name in libraries if not find_spec(name)]
