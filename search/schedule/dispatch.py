"""The loop that keeps workers fed. It knows nothing of what a task is."""

import math
from collections.abc import Callable, Iterable
from typing import Generic, Protocol, TypeVar

from search.backend.pool import Answered, Lost, Pool

PREFETCH_BELOW = 0.8
"""Behind a task shorter than this another waits, so that a worker never idles while its answer travels."""

T = TypeVar("T")


class Work(Protocol[T]):
    def next_task(self) -> T | None:
        """None if there is nothing to do until another answer comes."""

    def expected_seconds(self, task: T) -> float: ...

    def hung_after(self, task: T) -> float: ...

    def answered(self, event: Answered) -> None: ...

    def lost(self, event: Lost) -> None: ...


class Dispatcher(Generic[T]):
    def __init__(self, pool: Pool, work: Work[T]) -> None:
        self.pool, self.work = pool, work
        self.unsent: T | None = None
        """A task that was taken from the work when no worker was ready for it."""

    def run(
        self,
        seconds_left: Callable[[], float] = lambda: math.inf,
        tick: Callable[[], None] = lambda: None,
        grace: Callable[[], float] = lambda: 0.0,
    ) -> bool:
        """Return True when the work is done, or False when the time is up.

        Running tasks then have `grace` seconds to end. After that their workers are killed, and they are handed back.
        """
        while (left := seconds_left()) > 0:
            self.feed()
            if not self.pool.busy and not self._take():
                return True
            self._report(self.pool.events(left))
            self._kill_the_hung()
            tick()
        killed_at = left - grace()
        while self.pool.busy and (left := seconds_left() - killed_at) > 0:
            self._report(self.pool.events(left))
        for worker in self.pool.busy:
            self._report(self.pool.abandon(worker, None))
        return False

    def feed(self) -> None:
        """Give tasks to the workers that are ready."""
        workers = self.pool.usable()
        for queued in (0, 1):
            for worker in workers:
                if len(worker.tasks) != queued:
                    continue
                if queued and self.work.expected_seconds(worker.tasks[0]) >= PREFETCH_BELOW:
                    continue
                if not self._take():
                    return
                self.pool.submit(worker, self.unsent)
                self.unsent = None

    def _take(self) -> bool:
        if self.unsent is None:
            self.unsent = self.work.next_task()
        return self.unsent is not None

    def _kill_the_hung(self) -> None:
        for worker in self.pool.busy:
            seconds = self.pool.seconds_on_task(worker)
            if seconds > PREFETCH_BELOW and seconds > (limit := self.work.hung_after(worker.tasks[0])):
                cause = f"It did not end within {limit:.0f} s. If it needs longer, set --fit-timeout."
                self._report(self.pool.abandon(worker, cause))

    def _report(self, events: Iterable[Answered | Lost]) -> None:
        for event in events:
            if isinstance(event, Answered):
                self.work.answered(event)
            else:
                self.work.lost(event)
