"""The seam between the search loop and a strategy."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from objectives.metrics.metric import Metric
from objectives.tasks.race import steering_value
from objectives.tasks.unit import Race, Record, Request
from search.schedule.planner import Costs, Machine, plan
from spaces.candidate import Candidate
from spaces.space import Space
from spaces.values import Choice, Range

STOP_RATIO = 1.4
RATE_TIMES_TREES = 20
"""About what boosting needs before it levels off."""
MOST_OF_TIME_LEFT = 0.75
"""A late winner still needs its final fit."""


@dataclass(frozen=True)
class SearchContext:
    spaces: Sequence[Space]
    metric: Metric
    costs: Costs
    seed: int = 0
    limit: int | None = None
    """How many candidates, or for an adaptive strategy recipes, the run should hold in all."""
    seconds: float = math.inf
    history: Sequence[Record] = ()
    machine: Machine = Machine()  # noqa: RUF009

    def history_by_recipe(self) -> list[tuple[Candidate, list[Record]]]:
        grouped: dict[str, list[Record]] = defaultdict(list)
        for record in self.history:
            grouped[record.recipe].append(record)
        stops = {space.family.name: space.family.stop for space in self.spaces}
        return [(own[0].candidate.without(stops.get(own[0].candidate.family)), own) for own in grouped.values()]

    def a_fit(self, seconds_left: float) -> float:
        """The most seconds that each fold of a recipe can take, if it is to finish."""
        return MOST_OF_TIME_LEFT * seconds_left / self.costs.splits

    def best_value(self, records: Sequence[Record]) -> float | None:
        """How well a recipe steers at its best stop, higher being better."""
        return max((steering_value(self.metric, record.score) for record in records if record.score), default=None)


class Strategy(Protocol):
    def ask(self, seconds_left: float) -> list[Request]:
        """Requests that may share work. None if there is nothing to do until more has been told."""

    def tell(self, request: Request, records: Sequence[Record], seconds: float) -> None: ...

    @property
    def share_done(self) -> float | None:
        """None if only time ends the search."""


def at_every_stop(space: Space, recipe: Candidate, seconds_a_fit: float = math.inf) -> Request:
    """A range of stops becomes a ladder, which the fit climbs for as long as it improves and has time."""
    name = space.family.stop or ""
    if (values := space.params.get(name)) is None:
        return plan([recipe], space.family)[0]
    rungs = 2 + int(math.log(values.high / values.low, STOP_RATIO)) if isinstance(values, Range) else 0
    stops = replace(values, log=True).scan(rungs) if isinstance(values, Range) else values.values
    request = plan([space.candidate({**recipe.params, name: stop}) for stop in stops], space.family)[0]
    return raced(request, ends_early=True, seconds_a_fit=seconds_a_fit) if rungs else request


def least_share(space: Space) -> float:
    return min(space.params.get("row_share", Choice((1,))).scan(0))


def hurried(space: Space, costs: Costs, seconds_a_fit: float) -> Space:
    """Without the learning rates that would need more trees than there is time for."""
    family = space.family
    rates, stops = (space.params.get(name or "") for name in (family.rate, family.stop))
    if not (isinstance(rates, Range) and isinstance(stops, Range)):
        return space
    trees = family.default_stop * seconds_a_fit / costs.on_rows(family, least_share(space) * costs.rows)
    highest = rates.high * (0.8 if costs.outputs == 1 else 0.4)  # many classes overshoot at a high rate
    least = float(f"{min(RATE_TIMES_TREES / trees, highest):.2g}")
    return space.narrowed(family.rate or "", replace(rates, low=least)) if least > rates.low else space


def raced(request: Request, **race: Any) -> Request:
    return replace(request, race=replace(request.race or Race(), **race))
