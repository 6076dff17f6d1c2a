"""How many of a cluster's CPUs a search should hold, and ask for."""

import time

from search.backend.messages import Want
from search.backend.pool import Pool
from search.backend.worker import Worker

NODE_START_SECONDS = 60
"""A worker is worth asking for only if it would have work for longer than its machine takes to start."""
MOST_GROWTH = 4
SPARE_AFTER_SECONDS, LET_GO_AFTER_SECONDS = 1.0, 15.0


class Demand:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.want = Want()
        self.last_busy: dict[Worker, float] = {}

    def update(self, seconds_left: float | None) -> None:
        """`seconds_left` is with the workers that there are now; None if it is not known."""
        now, workers = time.monotonic(), [worker for worker in self.pool.workers if worker.hello]
        self.last_busy = {worker: now if worker.tasks else self.last_busy.get(worker, now) for worker in workers}
        idle = {worker: now - since for worker, since in self.last_busy.items()}
        if unneeded := [worker for worker, seconds in idle.items() if seconds > LET_GO_AFTER_SECONDS]:
            self._let_go(unneeded, most=max(1, len(workers) - len(unneeded)))
        elif any(seconds > SPARE_AFTER_SECONDS for seconds in idle.values()):
            self._ask(Want(most=self.want.most))
        elif workers:
            growth = min(MOST_GROWTH, int((seconds_left or 0) / NODE_START_SECONDS))
            # Having let workers go, it takes CPUs again only for a long stretch of work.
            self._ask(Want(len(workers) * growth) if growth > 1 else Want(most=self.want.most))

    def end(self) -> None:
        """Only the final fits are left."""
        self._let_go(self.pool.workers[self.pool.cpus :], most=0)

    def _let_go(self, workers: list[Worker], most: int) -> None:
        self._ask(Want(0, most))
        for worker in workers:
            self.pool.abandon(worker, "It was not needed.")

    def _ask(self, want: Want) -> None:
        if want != self.want:
            self.want = want
            self.pool.tell_ray(want)
