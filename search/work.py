"""The search as work for the pool: ask, plan, run, store, tell."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from objectives.evaluation import Evaluator
from objectives.unit import Record, Request, Trace, Unit, failed
from search.backend.pool import Answered, Lost
from search.planner import UNIT_SECONDS, Costs, units
from search.strategies.base import Strategy

ATTEMPTS = 3
HUNG_AFTER_SECONDS = 20.0
HUNG_AFTER_FACTOR = 10


@dataclass
class Joining:
    """A request whose folds are with several workers."""

    trace: Trace
    seconds: float = 0.0


class SearchWork:
    def __init__(
        self,
        strategy: Strategy,
        evaluator: Evaluator,
        costs: Costs,
        keep: Callable[[Sequence[Record]], None],
        seconds_left: Callable[[], float] = lambda: math.inf,
        fit_timeout: float | None = None,
    ) -> None:
        self.strategy, self.evaluator, self.costs = strategy, evaluator, costs
        self.keep, self.seconds_left, self.fit_timeout = keep, seconds_left, fit_timeout
        self.waiting: deque[Unit] = deque()
        self.joining: dict[int, Joining] = {}
        self.attempts: dict[Unit, int] = {}
        self.worker_seconds = 0.0
        self.unit_seconds = UNIT_SECONDS

    def next_task(self) -> Unit | None:
        if not self.waiting and (requests := self._ask()):
            self.waiting.extend(units(requests, self.costs))
        return self.waiting.popleft() if self.waiting else None

    def expected_seconds(self, unit: Unit) -> float:
        return self.costs.of_unit(unit)

    def hung_after(self, unit: Unit) -> float:
        """By default each new attempt gets far longer, so that a slow fit is not taken for a hung one."""
        if self.fit_timeout is not None:
            return self.fit_timeout * len(unit.requests) * len(unit.splits or range(self.costs.splits))
        usual = max(HUNG_AFTER_SECONDS, HUNG_AFTER_FACTOR * self.costs.worst_of_unit(unit))
        return usual * HUNG_AFTER_FACTOR ** self.attempts.get(unit, 0)

    def answered(self, event: Answered) -> None:
        self.attempts.pop(event.task, None)
        self.worker_seconds += event.seconds
        self.costs.observe(event.task, event.seconds)
        self._settle(event.task, event.answer, event.seconds, event.worker)

    def lost(self, event: Lost) -> None:
        """A lost unit is retried one recipe at a time, so that a recipe that kills its worker fails alone."""
        unit: Unit = event.task
        if event.cause is None:
            self.waiting.appendleft(unit)
        elif (attempts := self.attempts.pop(unit, 0) + 1) < ATTEMPTS:
            for request in unit.requests:
                self.waiting.appendleft(single := Unit((request,), unit.splits))
                self.attempts[single] = attempts
        elif unit.splits is None:
            self._settle(unit, [failed(unit.requests[0], event.cause)])
        else:
            self._settle(unit, [Trace({split: {} for split in unit.splits}, failure=event.cause)])

    def _ask(self) -> list[Request]:
        """Small requests travel together. Raced ones do not: each should know what the last one found."""
        requests: list[Request] = []
        while more := self.strategy.ask(self.seconds_left()):
            requests += more
            if (
                more[0].race
                or 2 * self.costs.of_unit(Unit(tuple(requests))) >= self.unit_seconds
                or not self.costs.mean
            ):
                break
        return requests

    def _settle(self, unit: Unit, answers: Sequence, seconds: float = 0.0, worker: str = "") -> None:
        settled: list[tuple[Request, list[Record], float]] = []
        for request, answer in zip(unit.requests, answers, strict=True):
            if unit.splits is None:
                settled.append((request, answer, seconds / len(answers)))
                continue
            joining = self.joining.setdefault(id(request), Joining(Trace()))
            joining.trace.join(answer)
            joining.seconds += seconds / len(answers)
            if len(joining.trace.scores) == self.costs.splits:
                del self.joining[id(request)]
                settled.append((request, self.evaluator.records(request, joining.trace), joining.seconds))
        self.keep([replace(record, worker=worker) for _, records, _ in settled for record in records])
        for request, records, spent in settled:
            self.strategy.tell(request, records, spent)
