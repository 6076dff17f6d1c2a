"""The search as work for the pool: ask, plan, run, store, tell."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from objectives.tasks.evaluation import Evaluator
from objectives.tasks.unit import FoldPredictions, Record, Request, Unit, failed
from search.backend.pool import DIED, Answered, Lost
from search.schedule.planner import UNIT_SECONDS, Costs, Machine, is_enough, pieces, units
from search.strategies.base import Strategy

ATTEMPTS, MOST_ATTEMPTS = 3, 10
HUNG_AFTER_SECONDS = 20.0
HUNG_AFTER_FACTOR = 10
SOON = 0.25
"""Of a fold's time."""


@dataclass
class Joining:
    """A request whose folds are with several workers."""

    trace: FoldPredictions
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
        self.running: dict[Unit, float] = {}
        """When each was handed out."""
        self.recovered = 0
        """Units that lost a worker and then answered. Each is a sign that workers die through no fault of theirs."""
        self.worker_seconds = 0.0
        self.unit_seconds = UNIT_SECONDS

    def next_task(self) -> Unit | None:
        lent = sum(unit.threads - 1 for unit in self.running)
        if (lent and len(self.running) + lent >= self.machine.cpus) or not (self.waiting or self._plan_more()):
            return None
        if self._waits_for_threads():
            return None
        unit = self.waiting.popleft()
        if unit.splits is not None:
            unit = replace(unit, last_stop=self._last_stop(unit), threads=self._threads(unit, lent))
        self.running[unit] = time.monotonic()
        return unit

    def seconds_to_go(self, share_done: float, share_left: float) -> float:
        """Of workers' time, for that share of the search. Until some of it is done, only what is planned is known."""
        if share_done <= 0:
            return sum(map(self.costs.of_unit, self.waiting))
        unsettled = sum(joining.seconds for joining in self.joining.values())
        return max(0.0, (self.worker_seconds - unsettled) / share_done * share_left - unsettled)

    def expected_seconds(self, unit: Unit) -> float:
        """A promoted recipe's folds take all the time that they are allowed, whatever their family's usual fit does."""
        race = unit.requests[0].race
        return race.seconds_a_fit if race and race.apart else self.costs.of_unit(unit)

    def hung_after(self, unit: Unit) -> float:
        """By default each new attempt gets far longer, so that a slow fit is not taken for a hung one."""
        if self.fit_timeout is not None:
            return self.fit_timeout * len(unit.requests) * len(unit.splits or range(self.costs.splits))
        usual = max(HUNG_AFTER_SECONDS, HUNG_AFTER_FACTOR * self.costs.worst_of_unit(unit))
        return usual * HUNG_AFTER_FACTOR ** min(unit.losses, ATTEMPTS - 1)

    def answered(self, event: Answered) -> None:
        del self.running[event.task]
        self.recovered += bool(event.task.losses)
        self.worker_seconds += event.seconds
        self.costs.observe(event.task, event.seconds * event.task.threads)
        self._settle(event.task, event.answer, event.seconds, event.worker)

    def lost(self, event: Lost) -> None:
        """A lost unit is retried in pieces: each has less to lose, and a recipe that kills its worker fails alone."""
        unit: Unit = event.task
        del self.running[unit]
        attempts = min(ATTEMPTS + self.recovered, MOST_ATTEMPTS) if event.cause == DIED else ATTEMPTS
        if event.cause is None:
            self.waiting.appendleft(unit)
        elif unit.losses + 1 < attempts:
            self.waiting.extendleft(replace(piece, losses=unit.losses + 1) for piece in pieces(unit, self.costs.splits))
        else:
            self._fail(unit, event.cause)

    def _fail(self, unit: Unit, cause: str) -> None:
        if unit.splits is None:
            self._settle(unit, [failed(unit.requests[0], cause)])
            return
        splits = list(unit.splits)
        for other in [other for other in self.waiting if other.requests == unit.requests]:
            self.waiting.remove(other)  # its other folds would only cost more workers
            splits += other.splits or ()
        self._settle(unit, [FoldPredictions({split: {} for split in splits}, failure=cause)])

    def _last_stop(self, unit: Unit) -> float:
        joining = self.joining.get(id(request := unit.requests[0]))
        return joining.trace.stops[-1] if request.race and joining and joining.trace.stops else math.inf

    def _threads(self, unit: Unit, lent: int) -> int:
        """CPUs that no other unit could use go to a slow one."""
        machine = self.machine
        if (most := self._most_threads(unit)) == 1:
            return 1
        idle = max(1, machine.workers - len(self.running))
        while 1 + len(self.waiting) < idle and self._plan_beside(unit):
            pass
        return max(1, min(most, (machine.cpus - len(self.running) - lent) // min(idle, 1 + len(self.waiting))))

    def _most_threads(self, unit: Unit) -> int:
        families = (self.costs.families[request.recipe.family] for request in unit.requests)
        return min(self.machine.threads(family, self.costs.of_unit(unit)) for family in families)

    def _waits_for_threads(self) -> bool:
        """Folds that began together end together. A last one is quicker if it waits a moment for their CPUs."""
        unit = self.waiting[0]
        joining = self.joining.get(id(unit.requests[0]))
        if len(self.waiting) > 1 or not (joining and self.running) or self._most_threads(unit) == 1:
            return False
        a_fold, now = len(unit.requests) * joining.seconds / len(joining.trace.scores), time.monotonic()
        end_soon = all(abs(began + a_fold - now) < SOON * a_fold for began in self.running.values())
        return end_soon and not self._plan_beside(unit)

    def _plan_beside(self, unit: Unit) -> bool:
        """Nothing competes with a promoted recipe's last folds: its time was set as if they had every CPU."""
        request = unit.requests[0]
        return not (request.race and request.race.apart and id(request) in self.joining) and self._plan_more()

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
            joining = self.joining.setdefault(id(request), Joining(FoldPredictions()))
            joining.trace.join(answer)
            joining.seconds += seconds / len(answers)
            if len(joining.trace.scores) == self.costs.splits:
                del self.joining[id(request)]
                settled.append((request, self.evaluator.records(request, joining.trace), joining.seconds))
        self.keep([replace(record, worker=worker) for _, records, _ in settled for record in records])
        for request, records, spent in settled:
            self.strategy.tell(request, records, spent)
