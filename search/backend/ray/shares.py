"""Dividing a cluster among its searches. Each search works this out for itself, from the same published claims."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Room(NamedTuple):
    cpus: float
    memory: float

    def after(self, workers: int, memory_each: int) -> "Room":
        """What is left once those workers have started. A negative number of them gives their room back."""
        return Room(self.cpus - workers, self.memory - workers * memory_each)

    def workers(self, memory_each: int) -> int:
        return math.floor(min(self.cpus, self.memory / max(1, memory_each)))


class Claim(NamedTuple):
    """What a search tells the others."""

    arrived: float
    most: int | None
    """The most workers that it has use for, or None if it could use any number."""
    memory_each: int
    nodes: list[str]
    """Those that it may use."""
    held: dict[str, int]
    """Its workers on each node, with those that are starting."""


def free_room(capacity: Mapping[str, Room], claims: Iterable[Claim]) -> dict[str, Room]:
    free = dict(capacity)
    for claim in claims:
        for node in claim.held.keys() & free:
            free[node] = free[node].after(claim.held[node], claim.memory_each)
    return free


def fair_shares(capacity: Mapping[str, Room], claims: Mapping[str, Claim]) -> dict[str, Counter[str]]:
    """The workers that each search should have on each node.

    The shares are max-min fair. They start from what is held now, because a worker takes seconds to replace.
    """
    division = _Division(capacity, claims)
    division.trim()
    wanting = set(claims)
    while wanting:
        poorest = min(wanting, key=division.rank)
        if not division.add_worker(poorest):
            wanting.remove(poorest)
    return {search: +share for search, share in division.shares.items()}


class _Division:
    def __init__(self, capacity: Mapping[str, Room], claims: Mapping[str, Claim]) -> None:
        self.claims, self.free = claims, dict(capacity)
        self.nodes = {search: sorted(capacity.keys() & claim.nodes) for search, claim in claims.items()}
        self.shares: dict[str, Counter[str]] = {search: Counter() for search in claims}
        self.totals: Counter[str] = Counter()
        for search, claim in claims.items():
            for node in self.nodes[search]:
                self._change(search, node, claim.held.get(node, 0))

    def rank(self, search: str) -> tuple[int, float, str]:
        """Of two with as many workers, the earlier is served first and gives up last."""
        return self.totals[search], self.claims[search].arrived, search

    def trim(self) -> None:
        """A search may hold more than it now wants, and two may have asked for the same room at once."""
        for search, claim in self.claims.items():
            while claim.most is not None and self.totals[search] > claim.most:
                share = +self.shares[search]
                self._change(search, min(share, key=share.__getitem__), -1)
        for node in sorted(self.free):
            while min(self.free[node]) < 0 and (richest := self._richest_on(node)):
                self._change(richest, node, -1)

    def add_worker(self, search: str) -> bool:
        """Returns whether it wanted one, and there was room or a richer search to take it from."""
        claim, share, nodes = self.claims[search], self.shares[search], self.nodes[search]
        if claim.most is not None and self.totals[search] >= claim.most:
            return False
        if with_room := [node for node in nodes if self.free[node].workers(claim.memory_each) > 0]:
            # A search on few nodes needs few copies of its table, and lets an autoscaler remove the rest.
            chosen: str | None = max(with_room, key=lambda node: (share[node], self.free[node].cpus))
        else:
            richest_first = sorted(nodes, key=lambda node: -self.totals[self._richest_on(node) or ""])
            chosen = next((node for node in richest_first if self._make_room(search, node)), None)
        if chosen:
            self._change(search, chosen, 1)
        return chosen is not None

    def _make_room(self, search: str, node: str) -> bool:
        """Several small workers may have to go for a large one. Nobody is left with fewer than the taker will have."""
        givers: list[str] = []
        while self.free[node].workers(self.claims[search].memory_each) < 1:
            richest = self._richest_on(node)
            if richest is None or self.totals[richest] < self.totals[search] + 2:
                for giver in givers:
                    self._change(giver, node, 1)
                return False
            self._change(richest, node, -1)
            givers.append(richest)
        return True

    def _richest_on(self, node: str) -> str | None:
        return max((search for search, share in self.shares.items() if share[node]), key=self.rank, default=None)

    def _change(self, search: str, node: str, workers: int) -> None:
        self.shares[search][node] += workers
        self.totals[search] += workers
        self.free[node] = self.free[node].after(workers, self.claims[search].memory_each)
