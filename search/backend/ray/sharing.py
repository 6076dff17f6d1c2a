"""One search's part in sharing a cluster: it publishes its claim, reads the others', and works towards its share."""

import json
import math
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import ray

from objectives.wording import counted
from search.backend.messages import Line, Share, Standing, Want, standing_file
from search.backend.ray import cluster_state
from search.backend.ray.nodes import NODE_ID, Nodes
from search.backend.ray.reservations import Reservations
from search.backend.ray.shares import Claim, Room, fair_shares, free_room
from search.files import write_whole

ROUND_SECONDS, HANDOVER_ROUND_SECONDS = 0.5, 0.1
SILENT_SECONDS = 5.0
"""A claim that is not renewed for this long is that of a search that was killed."""
REMEMBERED_SECONDS = 3.0
"""Ray's count of free room lags behind the claims. Room is another program's only if it stays missing."""
MOST_CPUS_ASKED = 256
"""Of an autoscaler. Each is a waiting trial, and stays one if the autoscaler is at its limit."""


class Place(NamedTuple):
    """Where a trial runs."""

    node: str | None
    """None for a trial that only waits, which is how an autoscaler is asked. The request ends when the search does."""
    selector: tuple[tuple[str, str], ...]
    resources: tuple[tuple[str, float], ...] = (("memory", 1),)
    """A node's trial has its CPU and memory in a reservation. It asks for one byte, as Tune insists on something."""


class Sharing:
    def __init__(self, nodes: Nodes, driver: Line) -> None:
        self.nodes, self.driver = nodes, driver
        self.id, self.arrived = ray.get_runtime_context().get_job_id(), time.time()
        self.heard: dict[str, tuple[bytes, float]] = {}
        """Each other search's latest claim, and when it was first seen. Only this machine's clock is used."""
        self.capacities: list[tuple[float, dict[str, Room]]] = []
        self.reservations = Reservations(nodes.needs.memory_each)
        self.share, self.standing = Share({}, False), Standing()
        self.said, self.shown, self.next_at = "", "", 0.0
        self.has_worked = self.has_left = self.is_changing_hands = False

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.next_at and not self.has_left

    def places(self, want: Want, warm: Counter[str]) -> Counter[Place]:
        """Return the trials that the search should have, and reserve the room that is free for them.

        `warm` counts, by node, the trials that have imported their libraries. Only for those does another search give
        way, so that no CPU idles meanwhile.
        """
        memory, held = self.nodes.needs.memory_each, self.reservations.held()
        ours = Claim(self.arrived, want.most, memory, self.nodes.usable(), dict(held))
        claims = self._other_claims() | {self.id: ours}
        capacity = self._capacity(claims)
        shares, free = fair_shares(capacity, claims), free_room(capacity, claims.values())
        share = shares[self.id]
        now = share & Counter({node: held[node] + max(0, free[node].workers(memory)) for node in share})
        self.reservations.change_to(now)
        ready = now | (share & warm)
        renewed = ours._replace(
            held=dict(self.reservations.held()), most=want.most if ready == share else ready.total()
        )
        cluster_state.publish(self.id, json.dumps([time.monotonic(), renewed]).encode())
        others = [claim._replace(held=dict(shares[id_])) for id_, claim in claims.items() if id_ != self.id]
        self._tell_driver(Share(dict(share), any(_wants_more(other, ours) for other in others)))
        self._explain(len(others), is_taking_over=share.total() > 0 and not any(now.values()))
        self._show(held.total())
        self.is_changing_hands = share != held and len(claims) > 1
        self.next_at = time.monotonic() + (HANDOVER_ROUND_SECONDS if self.is_changing_hands else ROUND_SECONDS)
        places = Counter({Place(node, ((NODE_ID, node),)): count for node, count in share.items()})
        return places + self._new_nodes(want, share.total())

    def leave(self) -> None:
        self.has_left = True
        self._show(0)
        cluster_state.withdraw(self.id)

    def _other_claims(self) -> dict[str, Claim]:
        now, latest = time.monotonic(), cluster_state.published()
        latest.pop(self.id, None)
        unchanged = {id_: heard for id_, heard in self.heard.items() if latest.get(id_) == heard[0]}
        self.heard = {id_: (value, now) for id_, value in latest.items()} | unchanged
        claims = {}
        for id_, (value, since) in self.heard.items():
            if now - since > SILENT_SECONDS:
                cluster_state.withdraw(id_)
            else:
                claims[id_] = Claim(*json.loads(value)[1])
        return claims

    def _capacity(self, claims: Mapping[str, Claim]) -> dict[str, Room]:
        """What each node has for searches: all of it, less what other programs on Ray are using."""
        whole, unused = {id_: node.room for id_, node in self.nodes.alive.items()}, cluster_state.unused_room()
        unclaimed, latest = free_room(whole, claims.values()), {}
        for node, room in whole.items():
            now = unused.get(node, Room(0, 0))
            latest[node] = Room(*(room[part] - max(0, unclaimed[node][part] - now[part]) for part in (0, 1)))
        seen_at = time.monotonic()
        self.capacities = [(at, rooms) for at, rooms in self.capacities if seen_at - at < REMEMBERED_SECONDS]
        self.capacities.append((seen_at, latest))
        return {node: max(rooms[node] for _, rooms in self.capacities if node in rooms) for node in whole}

    def _new_nodes(self, want: Want, share: int) -> Counter[Place]:
        """These trials shun the present nodes, or they would take the room that is being made for another search."""
        wanted = want.least if want.most is None else min(want.least, want.most)
        if wanted <= share or not self.nodes.can_grow:
            return Counter()
        selector = {NODE_ID: f"!in({','.join(sorted(self.nodes.alive))})", **self.nodes.needs.labels}
        # An autoscaler takes a node type that declares no memory to have none, and would never add one.
        is_declared = max(self.nodes.type_sizes, default=math.inf) < math.inf
        memory = self.nodes.needs.memory_each if is_declared else 0
        place = Place(None, tuple(selector.items()), (("CPU", 1), ("memory", memory)))
        return Counter({place: min(wanted - share, MOST_CPUS_ASKED)})

    def _tell_driver(self, share: Share) -> None:
        if share != self.share:
            self.share = share
            self.driver.send(share)

    def _explain(self, others: int, is_taking_over: bool) -> None:
        searches, workers = f"{others} other search{'es' * (others != 1)}", sum(self.share.workers.values())
        if self.has_worked or (workers and not is_taking_over):
            text = f"The cluster is shared with {searches}." if others else ""
        elif is_taking_over:
            text = f"Waiting for another search to finish a fit: this one's share is {counted(workers, 'CPU')}."
        elif not self.nodes.usable():
            text = f"Waiting for a node with {self.nodes.needs.in_words()}."
        else:
            users = searches if others else "other programs"
            text = f"Waiting for a CPU: those that this search could use are taken by {users}."
        if text and text != self.said:
            self.driver.say(text + " The clock starts with the first worker." * text.startswith("Waiting"))
        self.said = text

    def _show(self, cpus: int) -> None:
        """The `jobs` command reads this file."""
        if (text := json.dumps({**self.standing._asdict(), "cpus": cpus, "has_worked": self.has_worked})) != self.shown:
            self.shown = text
            with suppress(OSError):  # A full disk on this node should not end the search.
                write_whole(cluster_state.log_folder() / standing_file(self.id), text)


def _wants_more(other: Claim, ours: Claim) -> bool:
    is_short = other.most is None or sum(other.held.values()) < other.most
    return is_short and not ours.held.keys().isdisjoint(other.nodes)
