"""Watching a search: its progress line, when Ray Tune takes over, and what a cluster is told."""

import math

from search.backend.local.cpus import worker_bytes
from search.backend.messages import Needs, Standing
from search.backend.pool import Pool
from search.backend.ray.demand import Demand
from search.backend.ray.users_ray import take_up_ray, worth_ray
from search.observer import Observer, Progress
from search.running.loop import Search
from search.running.race_saving import RaceSaving
from search.running.setup import Setup
from search.text import family_label, figure

RECOUNT_SECONDS = 0.1
"""Answers can come far more often than anyone reads a progress line."""


def cluster_needs(setup: Setup) -> Needs:
    libraries = tuple(library for family in setup.families.values() for library in family.libraries)
    memory = worker_bytes(setup.table.x.nbytes, 8 * math.prod(setup.table.targets.shape))
    return Needs(libraries, memory, dict(label.split("=") for label in setup.options.node_label))


def wait_for_first_worker(pool: Pool, observer: Observer, name: str) -> None:
    pool.tell_ray(Standing(name))
    while not any(worker.hello for worker in pool.workers):
        list(pool.events(math.inf))  # No task has been sent, so there is no answer to lose.
        _pass_on_notices(pool, observer)


def _pass_on_notices(pool: Pool, observer: Observer) -> None:
    while pool.notices:
        observer.say(pool.notices.pop(0))


class Monitor:
    def __init__(self, setup: Setup, search: Search, observer: Observer, saving: RaceSaving, name: str) -> None:
        """`name` is what the `jobs` command calls the search."""
        self.setup, self.search, self.pool, self.observer = setup, search, search.pool, observer
        self.share_before = search.race.share_done or 0.0
        self.demand = Demand(self.pool) if setup.options.address else None
        self.saving, self.next_at = saving, 0.0
        self.standing = Standing(name, setup.metric.name)

    def tick(self) -> None:
        search, pool = self.search, self.pool
        if (seconds := search.budget.elapsed()) < self.next_at:
            return
        self.next_at, left = seconds + RECOUNT_SECONDS, self._seconds_left()
        self._move_to_ray_if_worthwhile(left or 0.0)
        if self.demand:
            self.demand.update(left)
        self._tell_standing()
        _pass_on_notices(pool, self.observer)
        on_ray = all(worker.on_ray for worker in pool.busy) if pool.busy else not pool.local
        finished, dropped, failed = (search.counts[status] for status in ("finished", "dropped", "failed"))
        saved = self.saving.seconds(finished, left)
        counts, best = (len(search.recipes), finished, dropped, failed), self._best_so_far()
        self.observer.progress(
            Progress(seconds, left, self._share_done(seconds), *counts, best, len(pool.busy), on_ray, saved)
        )

    def end_search(self) -> None:
        self._tell_standing()
        if self.demand:
            self.demand.end()

    def _best_so_far(self) -> str:
        if (winner := self.search.standings.winner) is None:
            return ""
        family = family_label(winner.candidate.family, self.search.context.targets.task)
        return f"best {figure(winner.scored.value)} by {family}"

    def _tell_standing(self) -> None:
        winner = self.search.standings.winner
        if self.pool.address and winner and winner.scored.value != self.standing.best:
            self.standing = self.standing._replace(best=float(winner.scored.value))
            self.pool.tell_ray(self.standing)

    def _move_to_ray_if_worthwhile(self, seconds_left: float) -> None:
        options, families, tried = self.setup.options, self.setup.families, self.search.context.costs.mean
        undecided = options.backend == "auto" and self.pool.ray is None and self.pool.cpus > 1 and tried
        if undecided and worth_ray(seconds_left, max(family.warm_up for family in families.values())):
            take_up_ray(self.pool, None, cluster_needs(self.setup), options.cpus, self.observer.say)

    def _share_done(self, seconds: float) -> float | None:
        """The search ends with its candidates or with its time, so whichever is further along counts."""
        of_work, left = self.search.race.share_done, max(0.0, self.search.budget.for_search())
        if left == math.inf:
            return of_work
        return max(of_work or 0.0, seconds / (seconds + left) if left else 1.0)

    def _seconds_left(self) -> float | None:
        """None if it cannot be told yet."""
        race, costs, left = self.search.race, self.search.context.costs, self.search.budget.for_search()
        if (done := race.share_done) is None:
            return left if left < math.inf else None
        if not costs.mean:
            return None
        if done > self.share_before:
            under_way = sum(entry.seconds for entry in race.entries.values())
            work = max(0.0, race.seconds_settled / (done - self.share_before) * (1 - done) - under_way)
        else:
            work = sum(map(costs.of_task, self.search.scheduler.waiting))
        return min(left, work / max(1, len(self.pool.busy), self.pool.cpus if self.pool.local else 1))
