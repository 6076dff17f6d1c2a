"""One command's search: it keeps the clock, stores what arrives, and decides when Ray Tune takes over."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from objectives.tasks.unit import Record
from search.backend.pool import Pool
from search.backend.ray.demand import Demand
from search.backend.ray.users_ray import take_up_ray
from search.observer import Observer, Progress
from search.results.estimates import MOST_CELLS
from search.results.folder import RunFolder
from search.running.final_fits import Allowance, final_fits
from search.running.setup import Setup
from search.schedule.dispatch import dispatch
from search.schedule.planner import UNIT_SECONDS, UNIT_SECONDS_A_WORKER
from search.schedule.work import SearchWork
from search.strategies import build_strategy
from search.strategies.base import SearchContext

RAY_ABOVE_SECONDS = 10.0
REPORT_SHARE, MOST_REPORT_SECONDS = 0.04, 5.0
CLOSING_SECONDS = 0.5
SECONDS_A_CELL = 1e-7
"""Of stored predictions, to estimate from."""
PREPARING_SECONDS_A_CELL = 1e-7
"""Of the table, to prepare and bin it for a final fit."""


def worth_ray(seconds_left: float, warm_up: float = 0.0) -> bool:
    """Ray's start costs several seconds, and its workers must repeat any warm-up that local ones have done."""
    return seconds_left > RAY_ABOVE_SECONDS * (1 + warm_up)


class Search:
    def __init__(self, setup: Setup, run: RunFolder, pool: Pool, observer: Observer, started: float) -> None:
        self.setup, self.run, self.pool, self.observer, self.started = setup, run, pool, observer, started
        options, history = setup.options, run.store.records()
        self.budget = options.time or math.inf
        self.costs = setup.costs()
        context = SearchContext(
            setup.spaces,
            setup.metric,
            self.costs,
            options.seed,
            options.candidates,
            self.budget,
            history,
            setup.machine,
        )
        self.strategy = build_strategy(options.strategy or "auto", context)
        self.work = SearchWork(
            self.strategy,
            setup.evaluator,
            self.costs,
            self._keep,
            self.seconds_left,
            options.fit_timeout,
            setup.machine,
        )
        self.share_before = self.strategy.share_done or 0.0
        self.seconds_before = max((record.ended for record in history), default=0.0)
        self.counts: Counter[str] = Counter()
        self.final: Allowance | None = None
        self.cells = math.prod(setup.table.targets.shape)
        self.demand = Demand(pool) if options.address else None
        self.bytes_since_thinning = 0
        self.set_up_seconds = time.monotonic() - started
        self._count(history)

    @property
    def best(self) -> Record | None:
        return self.final.winner if self.final else None

    def search(self) -> bool:
        """Return whether it ended by itself, before the time was up."""
        options = self.setup.options
        if options.address or options.backend == "ray":
            self.pool.start_ray(options.address, options.cpus)
        ended = dispatch(self.pool, self.work, self.seconds_left, self._tick)
        if self.demand:
            self.demand.end()
        return ended

    def seconds_left(self) -> float:
        """For searching: what comes after it must fit in the budget too."""
        if self.budget == math.inf:
            return math.inf
        after = CLOSING_SECONDS + SECONDS_A_CELL * min(2 * MOST_CELLS, self.cells * (self.counts.total() + 20))
        after += PREPARING_SECONDS_A_CELL * self.setup.table.x.size
        if self.final:
            # A worker that is stopped at the deadline leaves the final fits to a cold one.
            after += max((self.setup.families[name].warm_up for name in self.costs.tried), default=0.0)
            after += self.final.seconds + min(REPORT_SHARE * self.budget, MOST_REPORT_SECONDS)
        return self.started + self.budget - after - time.monotonic()

    def _keep(self, records: Sequence[Record]) -> None:
        ended = self.seconds_before + time.monotonic() - self.started
        self.run.store.add([replace(record, ended=ended) for record in records], self.setup.metric.sign)
        self._count(records)
        budget = self.setup.options.disk * 1_000_000
        self.bytes_since_thinning += sum(
            record.predictions.nbytes for record in records if record.predictions is not None
        )
        if self.bytes_since_thinning > budget / 20:
            self.run.store.thin(int(0.95 * budget) // (8 * self.cells))
            self.bytes_since_thinning = 0

    def _count(self, records: Sequence[Record]) -> None:
        self.counts.update(record.status for record in records)
        self.final = final_fits(self.setup, (self.best, *records))

    def _tick(self) -> None:
        left, options, busy = self._expected_seconds_left(), self.setup.options, self.pool.busy
        undecided = options.backend == "auto" and self.pool.ray is None and self.pool.cpus > 1 and self.costs.tried
        if undecided and worth_ray(left or 0, max(self.setup.families[name].warm_up for name in self.costs.tried)):
            libraries = (library for family in self.setup.families.values() for library in family.libraries)
            take_up_ray(self.pool, None, libraries, options.cpus, self.observer.say)
        self.work.unit_seconds = max(UNIT_SECONDS, UNIT_SECONDS_A_WORKER * len(self.pool.workers))
        if self.demand:
            self.demand.update(left)
        while self.pool.notices:
            self.observer.say(self.pool.notices.pop(0))
        on_ray = all(worker.on_ray for worker in busy) if busy else not self.pool.local
        finished, dropped, failed = (self.counts[status] for status in ("finished", "dropped", "failed"))
        seconds = time.monotonic() - self.started
        self.observer.progress(Progress(seconds, left, finished, dropped, failed, self.best, len(busy), on_ray))

    def _expected_seconds_left(self) -> float | None:
        done, left = self.strategy.share_done, self.seconds_left()
        if done is not None and self.costs.tried:
            workers = max(1, len(self.pool.busy), self.pool.cpus if self.pool.local else 1)
            return min(left, self.work.seconds_to_go(done - self.share_before, 1 - done) / workers)
        return left if done is None and left < math.inf else None
