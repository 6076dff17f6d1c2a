"""The CPUs and memory that a search holds on a cluster, as one placement group for each worker.

They are kept apart from the trials. A trial can then start and import its libraries on a full node, while the worker
that it will replace is still fitting.
"""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import ray
from ray.util.placement_group import PlacementGroup, placement_group, remove_placement_group

from search.backend.ray.nodes import NODE_ID

BLOCKED_SECONDS = 60
"""A reservation that Ray has not granted by then has lost its room to another program, and no longer counts as held."""


@dataclass(eq=False)
class Reservation:
    node: str
    group: PlacementGroup
    granted: ray.ObjectRef
    asked_at: float = field(default_factory=time.monotonic)
    is_granted: bool = False
    trial: str | None = None


class Reservations:
    def __init__(self, memory_each: int) -> None:
        self.memory_each = memory_each
        self.all: list[Reservation] = []
        self.lock = threading.Lock()

    def held(self) -> Counter[str]:
        """By node."""
        now = time.monotonic()
        return Counter(one.node for one in self.all if one.is_granted or now - one.asked_at < BLOCKED_SECONDS)

    def change_to(self, wanted: Counter[str]) -> None:
        """One that a trial is using stays until that trial ends."""
        with self.lock:
            surplus = Counter(one.node for one in self.all) - wanted
            for one in [one for one in reversed(self.all) if one.trial is None]:
                if surplus[one.node]:
                    surplus[one.node] -= 1
                    self.all.remove(one)
                    remove_placement_group(one.group)
            for node in (wanted - Counter(one.node for one in self.all)).elements():
                room = {"CPU": 1.0, "memory": self.memory_each}
                group = placement_group([room], bundle_label_selector=[{NODE_ID: node}])
                self.all.append(Reservation(node, group, group.ready()))

    def take(self, node: str, trial: str) -> bool:
        """Return whether there was a free one for the trial."""
        with self.lock:
            for one in (one for one in self.all if one.node == node and one.trial is None):
                one.is_granted = one.is_granted or bool(ray.wait([one.granted], timeout=0)[0])
                if one.is_granted:
                    one.trial = trial
                    return True
        return False

    def give_back(self, trial: str) -> None:
        with self.lock:
            for one in self.all:
                one.trial = None if one.trial == trial else one.trial
