"""How many of a cluster's CPUs a search should hold, and ask for."""

import time

from search.backend.messages import Want
from search.backend.pool import Pool
from search.backend.worker import Worker

NODE_START_SECONDS = 60
"""A worker is worth asking for only if it would have work for longer than its machine takes to start."""
MOST_GROWTH = 4
SPARE_AFTER_SECONDS, LET_GO_AFTER_SECONDS = 1.0, 15.0
LET_GO_FOR_OTHERS_SECONDS = 3.0
"""An idle worker goes this much sooner if another search would use its CPU."""
GROW_AGAIN_SECONDS = 15.0
"""After letting workers go, a search tries twice as many once it has been busy this long, with as long left."""


class Demand:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.want = Want()
        self.last_busy: dict[Worker, float] = {}
        self.last_spare = 0.0
        self.has_ended = False

    def update(self, seconds_left: float | None) -> None:
        """`seconds_left` is with the workers that there are now; None if it is not known."""
        if self.has_ended:  # The final fits left time to search again.
            self.has_ended, self.last_busy, self.pool.local = False, {}, False
            self._ask(Want())
        now, workers = time.monotonic(), [worker for worker in self.pool.workers if worker.hello]
        self.last_busy = {worker: now if worker.tasks else self.last_busy.get(worker, now) for worker in workers}
        idle = {worker: now - since for worker, since in self.last_busy.items()}
        is_contested = self.pool.share and self.pool.share.is_contested
        patience = LET_GO_FOR_OTHERS_SECONDS if is_contested else LET_GO_AFTER_SECONDS
        if any(seconds > SPARE_AFTER_SECONDS for seconds in idle.values()):
            self.last_spare = now
            unneeded = [worker for worker, seconds in idle.items() if seconds > patience][: len(workers) - 1]
            self._let_go(unneeded, Want(most=len(workers) - len(unneeded) if unneeded else self.want.most))
        elif workers:
            growth = min(MOST_GROWTH, int((seconds_left or 0) / NODE_START_SECONDS))
            self._ask(Want(len(workers) * growth if growth > 1 else 1, self._most(len(workers), now, seconds_left)))

    def end(self) -> None:
        """Only the final fits are left."""
        self.has_ended = True
        kept = min(len(self.pool.workers), self.pool.cpus)
        self._let_go(self.pool.workers[kept:], Want(0, kept))

    def _most(self, workers: int, now: float, seconds_left: float | None) -> int | None:
        has_been_busy = now - self.last_spare > GROW_AGAIN_SECONDS
        will_be_busy = seconds_left is None or seconds_left > GROW_AGAIN_SECONDS
        if self.want.most is not None and has_been_busy and will_be_busy:
            return max(self.want.most, 2 * workers)
        return self.want.most

    def _let_go(self, workers: list[Worker], want: Want) -> None:
        for worker in workers:
            self.pool.abandon(worker, None)
        self._ask(want)

    def _ask(self, want: Want) -> None:
        if want != self.want:
            self.want = want
            self.pool.tell_ray(want)
