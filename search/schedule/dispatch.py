"""The loop that keeps workers fed. It knows nothing of what a task is."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from search.backend.pool import Answered, Lost, Pool

TICK = 0.1
PREFETCH_BELOW = 0.8
"""Behind a task shorter than this another waits, so that a worker never idles while its answer travels."""


class Work(Protocol):
    def next_task(self) -> Any | None:
        """None if there is nothing to do until another answer comes."""

    def expected_seconds(self, task: Any) -> float: ...

    def hung_after(self, task: Any) -> float: ...

    def answered(self, event: Answered) -> None: ...

    def lost(self, event: Lost) -> None: ...


def dispatch(
    pool: Pool,
    work: Work,
    seconds_left: Callable[[], float] = lambda: math.inf,
    tick: Callable[[], None] = lambda: None,
) -> bool:
    """Return True when the work is done, or False when the time is up. Tasks still running then are killed."""
    waiting = None
    while (left := seconds_left()) > 0:
        waiting = feed(pool, work, waiting)
        if waiting is None and not pool.busy and (waiting := work.next_task()) is None:
            return True
        _report(work, pool.events(min(TICK, left)))
        for worker in pool.busy:
            if time.monotonic() - worker.since > (limit := work.hung_after(worker.tasks[0])):
                _report(
                    work,
                    pool.abandon(
                        worker, f"It did not end within {limit:.0f} s. If it needs longer, set --fit-timeout."
                    ),
                )
        tick()
    for worker in pool.busy:
        pool.abandon(worker, "The time was up.")
    return False


def feed(pool: Pool, work: Work, waiting: Any | None = None) -> Any | None:
    """Give the ready workers tasks, `waiting` first. Returns it if none was ready."""
    workers = pool.usable()
    for queued in (0, 1):
        for worker in workers:
            if len(worker.tasks) == queued and (not queued or work.expected_seconds(worker.tasks[0]) < PREFETCH_BELOW):
                if (task := work.next_task() if waiting is None else waiting) is None:
                    return None
                pool.submit(worker, task)
                waiting = None
    return waiting


def _report(work: Work, events: Iterable[Answered | Lost]) -> None:
    for event in events:
        if isinstance(event, Answered):
            work.answered(event)
        else:
            work.lost(event)
