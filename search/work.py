"""The search as work for the pool: ask, plan, run, store, tell."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from objectives.evaluation import Evaluator
from objectives.unit import Record, Request, Trace, Unit, failed
from search.backend.pool import Answered, Lost
from search.planner import UNIT_SECONDS, Costs, Machine, is_enough, units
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
        machine: Machine = Machine(),  # noqa: B008
    ) -> None:
        self.strategy, self.evaluator, self.costs, self.machine = strategy, evaluator, costs, machine
        self.keep, self.seconds_left, self.fit_timeout = keep, seconds_left, fit_timeout
        self.waiting: deque[Unit] = deque()
        self.joining: dict[int, Joining] = {}
        self.running: set[Unit] = set()
        self.worker_seconds = 0.0
        self.unit_seconds = UNIT_SECONDS

    def next_task(self) -> Unit | None:
        lent = sum(unit.threads - 1 for unit in self.running)
        if (lent and len(self.running) + lent >= self.machine.cpus) or not (self.waiting or self._plan_more()):
            return None
        unit = self.waiting.popleft()
        if unit.splits is not None:
            unit = replace(unit, last_stop=self._last_stop(unit), threads=self._threads(unit, lent))
        self.running.add(unit)
        return unit

    def seconds_to_go(self, share_done: float, share_left: float) -> float:
        """Of workers' time, for that share of the search. Until some of it is done, only what is planned is known."""
        if share_done <= 0:
            return sum(map(self.costs.of_unit, self.waiting))
        unsettled = sum(joining.seconds for joining in self.joining.values())
        return max(0.0, (self.worker_seconds - unsettled) / share_done * share_left - unsettled)

    def expected_seconds(self, unit: Unit) -> float:
        return self.costs.of_unit(unit)

    def hung_after(self, unit: Unit) -> float:
        """By default each new attempt gets far longer, so that a slow fit is not taken for a hung one."""
        if self.fit_timeout is not None:
            return self.fit_timeout * len(unit.requests) * len(unit.splits or range(self.costs.splits))
        usual = max(HUNG_AFTER_SECONDS, HUNG_AFTER_FACTOR * self.costs.worst_of_unit(unit))
        return usual * HUNG_AFTER_FACTOR**unit.losses

    def answered(self, event: Answered) -> None:
        self.running.remove(event.task)
        self.worker_seconds += event.seconds
        self.costs.observe(event.task, event.seconds * event.task.threads)
        self._settle(event.task, event.answer, event.seconds, event.worker)

    def lost(self, event: Lost) -> None:
        """A lost unit is retried one recipe at a time, so that a recipe that kills its worker fails alone."""
        unit: Unit = event.task
        self.running.remove(unit)
        if event.cause is None:
            self.waiting.appendleft(unit)
        elif unit.losses + 1 < ATTEMPTS:
            self.waiting.extendleft(Unit((one,), unit.splits, losses=unit.losses + 1) for one in unit.requests)
        elif unit.splits is None:
            self._settle(unit, [failed(unit.requests[0], event.cause)])
        else:
            self._settle(unit, [Trace({split: {} for split in unit.splits}, failure=event.cause)])

    def _last_stop(self, unit: Unit) -> float:
        joining = self.joining.get(id(request := unit.requests[0]))
        return joining.trace.stops[-1] if request.race and joining and joining.trace.stops else math.inf

    def _threads(self, unit: Unit, lent: int) -> int:
        """CPUs that no other unit could use go to a slow one."""
        machine, families = self.machine, [self.costs.families[request.recipe.family] for request in unit.requests]
        if (most := min(machine.threads(family, self.costs.of_unit(unit)) for family in families)) == 1:
            return 1
        idle = max(1, machine.workers - len(self.running))
        while 1 + len(self.waiting) < idle and self._plan_more():
            pass
        return max(1, min(most, (machine.cpus - len(self.running) - lent) // min(idle, 1 + len(self.waiting))))

    def _plan_more(self) -> bool:
        requests: list[Request] = []
        while more := self.strategy.ask(self.seconds_left()):
            requests += more
            if is_enough(requests, self.costs, self.unit_seconds, self.seconds_left()):
                break
        self.waiting.extend(units(requests, self.costs) if requests else ())
        return bool(requests)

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
