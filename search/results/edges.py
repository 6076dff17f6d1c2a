"""Where a winner lies at the edge of its space, and how that space would be widened."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from search.results.leaderboard import Row
from spaces.annotations import JsonObject
from spaces.family import PREPARE_CHOICES
from spaces.values import is_number

EDGE = 0.05
"""This outer part of a range counts as its edge."""
WIDENING = 0.25
"""A range grows by this part of its width."""
SHARES = re.compile("sample|fraction|features|ratio")
"""These parameters cannot go above 1."""
BELOW_ONE = re.compile("drop|momentum|beta|^rho$")
LEAST = {"num_leaves": 2, "max_leaf_nodes": 2, "min_samples_split": 2, "max_bin": 2}
"""Other whole numbers can go down to 1."""

SavedSpace = JsonObject
"""A space as `Space.to_json` gives it."""


@dataclass(frozen=True)
class Edge:
    name: str
    value: float
    is_high: bool
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"The winner's {self.name}, {self.value:g}, is at the {'high' if self.is_high else 'low'} end of the "
            f"{self.low:g} to {self.high:g} searched. A wider space may score better."
        )

    def widened(self, values: list | dict) -> list | dict:
        """Return a list with one more value, or a range with one end moved."""
        if isinstance(values, dict):
            end, other = (values["high"], values["low"]) if self.is_high else (values["low"], values["high"])
            inner = end * (other / end) ** WIDENING if values["log"] else end + (other - end) * WIDENING
            return {**values, "high" if self.is_high else "low": self._beyond(end, inner, values["log"])}
        points = sorted(filter(is_number, values), reverse=self.is_high)
        if len(points) < 2:
            return [*values, self._beyond(self.value, self.low if self.is_high else self.high, by_factor=False)]
        steps = [abs(first - second) for first, second in itertools.pairwise(points[:3])]
        by_factor = min(points) > 0 and not math.isclose(steps[0], steps[-1])
        added = self._beyond(points[0], points[1], by_factor)
        return [*values, added] if self.is_high else [added, *values]

    def _beyond(self, end: float, inner: float, by_factor: bool) -> float:
        """Repeat the step from `inner` to `end`, within what the parameter can take."""
        value = end * end / inner if by_factor else 2 * end - inner
        value = end / 2 if value <= 0 else value
        if isinstance(self.value, int):
            return max(round(value), int(end) + 1) if self.is_high else max(LEAST.get(self.name, 1), int(value))
        if end < 1 <= value and (SHARES.search(self.name) or BELOW_ONE.search(self.name)):
            return 1.0 if SHARES.search(self.name) else (end + 1) / 2
        rounded = float(f"{value:.3g}")
        return rounded if (rounded - end) * (value - end) > 0 else value


def edges(winner: Row, spaces: Sequence[SavedSpace], rivals: Sequence[Row] = ()) -> Iterator[Edge]:
    """Yield each of the winner's parameters that a wider space might improve.

    More trees would not, if fewer of the same recipe are already tied with the winner among its `rivals`.
    """
    fewer = [row for row in rivals if row.tied and row.recipe == winner.recipe]
    own = [space["values"] for space in spaces if space["family"] == winner.family and not space.get("is_baseline")]
    for name, value in winner.params.items():
        tried = [values[name] for values in own if name in values]
        if any(row.params.get(name) != value for row in fewer):
            continue
        if is_number(value) and name not in PREPARE_CHOICES and (edge := _edge(name, value, tried)):
            yield edge


def _edge(name: str, value: float, tried: Sequence[list | dict]) -> Edge | None:
    ranges = [values for values in tried if isinstance(values, dict)]
    listed = [point for values in tried if isinstance(values, list) for point in values]
    points = {*filter(is_number, listed), *(values[end] for values in ranges for end in ("low", "high"))}
    if not ranges and len(points) < 3:  # Either of two values is an edge.
        return None
    low, high, margin = min(points), max(points), EDGE if ranges else 0
    scale = math.log if min(low, value) > 0 and any(values["log"] for values in ranges) else float
    place = (scale(value) - scale(low)) / (scale(high) - scale(low))
    is_unlimited = name.startswith("max_") and (None in listed or low < 0)
    at_low = 0 <= place <= margin and low > (LEAST.get(name, 1) if isinstance(value, int) else 0)
    at_high = 1 >= place >= 1 - margin and not (high == 1 and SHARES.search(name)) and not is_unlimited
    return Edge(name, value, at_high, low, high) if at_low or at_high else None
