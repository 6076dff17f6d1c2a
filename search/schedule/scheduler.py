"""The scheduler stands between a source of tasks and the workers. It batches, lends threads and retries."""

from collections import defaultdict, deque
from dataclasses import replace
from typing import Protocol

from objectives.tasks.unit import Answer, CrossValidation, FinalFit, FoldFit, Scoring, Task
from search.backend.pool import Answered, Lost
from search.schedule.batching import divided, has_room, pieces
from search.schedule.budget import Budget
from search.schedule.costs import Costs
from search.schedule.retries import ATTEMPTS, Retries
from search.schedule.threads import Machine, is_about_to_end, most_threads, threads_of

LEAST_HUNG_SECONDS, HUNG_FACTOR = 20.0, 10
"""A fit is killed after this many times the slowest so far. Each retry gets as many times more."""


class Source(Protocol):
    """Where tasks come from: the race during the search, and the final fits after it."""

    def next_task(self) -> Task | None:
        """None if there is nothing to do until another answer comes."""

    def answered(self, task: Task, answer: Answer, worker: str, seconds: float) -> list[Task]:
        """Returns the tasks that follow from it. They go before any new work."""

    def failed(self, task: Task, cause: str) -> None:
        """Its workers kept dying or hanging."""


class Scheduler:
    def __init__(
        self, source: Source, costs: Costs, budget: Budget, machine: Machine, fit_timeout: float | None = None
    ) -> None:
        self.source, self.costs, self.budget, self.machine = source, costs, budget, machine
        self.fit_timeout, self.pool_size = fit_timeout, machine.workers
        self.retries: Retries[Task] = Retries(pieces)
        self.withdrawn: set[int] = set()
        self.families_fitted: dict[str, set[str]] = defaultdict(set)
        """By the name of each worker."""
        self.waiting: deque[Task] = deque()
        self.running: dict[Task, tuple[Task, float]] = {}
        """By the task that was sent, which may have been lent threads: the task as it waited, and when it left."""

    def next_task(self) -> Task | None:
        cpus_in_use = sum(map(threads_of, self.running))
        if len(self.running) < cpus_in_use >= self.machine.cpus:
            return None
        if not (self.waiting or self._plan_more()) or self._should_wait_for_threads():
            return None
        task = self.waiting.popleft()
        threads = self._threads_for(task, self.machine.cpus - cpus_in_use)
        sent = task if isinstance(task, Scoring) else replace(task, threads=threads)
        self.running[sent] = task, self.budget.elapsed()
        return sent

    def expected_seconds(self, task: Task) -> float:
        return self.costs.of_task(task)

    def hung_after(self, task: Task) -> float:
        if self.fit_timeout is not None and isinstance(task, CrossValidation | FoldFit):
            return self.fit_timeout * len(task.requests) * len(task.splits)
        losses = self.retries.losses.get(self.running[task][0], 0)
        usual = max(LEAST_HUNG_SECONDS, HUNG_FACTOR * self.costs.worst_of_task(task))
        return usual * HUNG_FACTOR ** min(losses, ATTEMPTS - 1)

    def answered(self, event: Answered) -> None:
        task, seconds = self.running.pop(event.task)[0], event.seconds * threads_of(event.task)
        self.retries.answered(task)
        if isinstance(task, CrossValidation | FoldFit):
            self.costs.observe_task(task, seconds)
            self.families_fitted[event.worker].update(request.recipe.family for request in task.requests)
        for following in reversed(self.source.answered(task, event.answer, event.worker, event.seconds)):
            self.waiting.extendleft(reversed(divided(following, self.costs)))

    def lost(self, event: Lost) -> None:
        task = self.running.pop(event.task)[0]
        if not (again := self.retries.lost(task, event.cause)):
            self.source.failed(task, event.cause or "")
        elif event.cause is None:
            self.waiting.extend(again)
        else:
            self.waiting.extendleft(reversed(again))
        # The other folds of a recipe that has failed would only cost more workers.
        self.withdraw(set() if again else _request_numbers(task))

    def withdraw(self, requests: set[int]) -> None:
        """No more tasks are sent for the requests with these numbers."""
        self.withdrawn |= requests
        self.waiting = deque(one for one in self.waiting if not self._is_withdrawn(one))

    def _is_withdrawn(self, task: Task) -> bool:
        return not isinstance(task, FinalFit) and _request_numbers(task) <= self.withdrawn

    def _plan_more(self) -> bool:
        """Returns whether the source had anything."""
        if (task := self.source.next_task()) is None:
            return False
        other = None
        while other is None and has_room(task, self.costs, self.pool_size, self.budget.for_recipe()):
            if (more := self.source.next_task()) is None:
                break
            if isinstance(task, CrossValidation) and isinstance(more, CrossValidation):
                task = replace(task, requests=task.requests + more.requests)
            else:
                other = more
        self.waiting.extend(divided(task, self.costs) + (divided(other, self.costs) if other else []))
        return True

    def _threads_for(self, task: Task, free_cpus: int) -> int:
        """CPUs that no other task could use go to a slow one."""
        if (most := most_threads(task, self.costs, self.machine)) == 1:
            return 1
        idle_workers = max(1, self.machine.workers - len(self.running))
        while 1 + len(self.waiting) < idle_workers and self._plan_more():
            pass
        return max(1, min(most, free_cpus // min(idle_workers, 1 + len(self.waiting))))

    def _should_wait_for_threads(self) -> bool:
        """Folds that began together end together. A last one is quicker if it waits a moment for their CPUs."""
        if len(self.waiting) > 1 or not self.running or most_threads(self.waiting[0], self.costs, self.machine) == 1:
            return False
        now = self.budget.elapsed()
        end_soon = all(is_about_to_end(task, now - left, self.costs) for task, (_, left) in self.running.items())
        return end_soon and not self._plan_more()


def _request_numbers(task: Task) -> set[int]:
    return set() if isinstance(task, FinalFit) else {request.number for request in task.requests}
