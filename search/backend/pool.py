"""The workers of one search. Local processes start at once; Ray Tune's trials take over as they become ready."""

import pickle
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Self

import cloudpickle

from search.backend.channels import take_over
from search.backend.job import Crash, Job, write_job
from search.backend.local.launcher import launcher
from search.backend.messages import Notice, Problem, Ready, Rest, Serve, Share
from search.backend.worker import Worker
from search.errors import RunError, WorkersLost
from spaces.errors import InputError

MOST_FALSE_STARTS = 20
TICK_SECONDS = 0.1
"""The longest wait for an answer before the driver looks at its workers again."""
MOST_QUEUED_BYTES = 4096
"""Every system's socket buffer holds this much, so the driver can send it to a worker that is not reading."""
DIED = "Its worker died: it ran out of memory, crashed or was killed."


@dataclass(frozen=True)
class Answered:
    task: Any
    answer: Any
    worker: str
    seconds: float


@dataclass(frozen=True)
class Lost:
    task: Any
    cause: str | None
    """None if the task is not to blame, as when it had not begun."""


class Pool:
    def __init__(self, job: Job, cpus: int, modules: Sequence[str] = (), local: bool = True) -> None:
        """`modules` are imported by every worker before it counts as ready."""
        self.cpus, self.modules, self.local = cpus, tuple(modules), local
        self.workers: list[Worker] = []
        self.unsent: dict[Worker, bytes] = {}
        """A worker's next task, which is sent once it has answered the one before."""
        self.launcher = launcher()
        self.launcher.preload(self.modules)
        self.job_path = self.launcher.folder / f"job-{uuid.uuid4().hex}"
        write_job(job, self.job_path)
        self.ray: Connection | None = None
        self.address: str | None = None
        self.share: Share | None = None
        self.false_starts = 0
        self.notices: list[str] = []
        """From a cluster, for the user."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for worker in list(self.workers):
            self._remove(worker)
        self._release_ray()
        self.job_path.unlink(missing_ok=True)

    def start_ray(self, address: str | None = None, most_workers: int | None = None) -> None:
        """On a private Ray with the pool's CPUs or, given an address, on the cluster joined there. Returns at once."""
        self.address = address
        self.ray = self.launcher.resting.pop(("ray", address or self.cpus), None)
        self.ray = self.ray or self.launcher.fork(
            "search.backend.ray.host:on_this_machine", self.cpus, self.launcher.folder
        )
        self.tell_ray(Serve(self.job_path, self.modules, most_workers if address else self.cpus))

    def tell_ray(self, message: object) -> None:
        if self.ray:
            with suppress(OSError):  # its end shows in `events`
                self.ray.send(message)

    def usable(self) -> list[Worker]:
        """The ready workers that may be given tasks, the least loaded first. They never outnumber the CPUs."""
        on_ray = self._within_share([worker for worker in self.workers if worker.on_ray and worker.hello])
        local = sorted((worker for worker in self.workers if not worker.on_ray), key=lambda worker: not worker.tasks)
        wanted = max(0, self.cpus - len(on_ray)) if self.local else 0
        for worker in local[wanted:]:
            if not worker.tasks:
                self._remove(worker)
        for _ in range(wanted - len(local)):
            self.workers.append(Worker(self.launcher.fork("search.backend.worker:serve", self.job_path), on_ray=False))
        # A trial waits for the local worker that it replaces to finish.
        leaving = sum(bool(worker.tasks) for worker in local[wanted:])
        ready = on_ray[: max(0, len(on_ray) - leaving)] + [worker for worker in local[:wanted] if worker.hello]
        return sorted(ready, key=lambda worker: len(worker.tasks))

    @property
    def busy(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.tasks]

    def submit(self, worker: Worker, task: object) -> None:
        worker.since = worker.since if worker.tasks else time.monotonic()
        worker.tasks.append(task)
        self.unsent[worker] = cloudpickle.dumps(task)
        # A busy worker reads nothing until it has sent its answer. If both were large, each side would wait for ever.
        if len(worker.tasks) == 1 or len(self.unsent[worker]) <= MOST_QUEUED_BYTES:
            self._send(worker)

    def events(self, timeout: float) -> Iterator[Answered | Lost]:
        if not self.launcher.alive:
            raise RunError(f"The process that starts workers has died. {self.launcher.log_tail()}")
        by_connection = {worker.connection: worker for worker in self.workers}
        for connection in wait([*by_connection, *filter(None, [self.ray])], min(timeout, TICK_SECONDS)):
            if self.ray and connection is self.ray:
                self._hear_ray(self.ray)
            else:
                yield from self._hear(by_connection[connection])  # type: ignore[index]

    def seconds_on_task(self, worker: Worker) -> float:
        return time.monotonic() - worker.since

    def abandon(self, worker: Worker, cause: str | None) -> list[Lost]:
        """Kill a worker. Another takes its place."""
        self._remove(worker)
        return [Lost(task, None if position else cause) for position, task in enumerate(worker.tasks)]

    def _within_share(self, workers: list[Worker]) -> list[Worker]:
        """Where a node has too many, none gets a new task, and the first to run out of tasks is given up."""
        if self.share is None:
            return workers
        nodes = {worker: worker.hello and worker.hello.node for worker in workers}
        surplus = Counter(nodes.values()) - Counter(self.share.workers)
        for worker in workers:
            if surplus[nodes[worker]] and not worker.tasks:
                surplus[nodes.pop(worker)] -= 1
                self._remove(worker)
        return [worker for worker, node in nodes.items() if not surplus[node]]

    def _send(self, worker: Worker) -> None:
        if task := self.unsent.pop(worker, None):
            with suppress(OSError):  # A dead worker shows in `events`.
                worker.connection.send_bytes(task)

    def _hear(self, worker: Worker) -> Iterator[Answered | Lost]:
        try:
            message = pickle.loads(worker.connection.recv_bytes())
        except (EOFError, OSError):
            self.false_starts += not worker.hello
            if self.false_starts > MOST_FALSE_STARTS:
                raise RunError(f"Workers keep dying as they start. {self.launcher.log_tail()}") from None
            worker.hello = None  # its process id is no longer ours to kill
            yield from self.abandon(worker, DIED)
            return
        if isinstance(message, Crash):
            raise RunError(f"A worker could not run its task: {message.trace.strip().splitlines()[-1]}")
        if worker.hello is None:
            worker.hello = message
            return
        self._send(worker)
        began, worker.since = worker.since, time.monotonic()
        yield Answered(worker.tasks.popleft(), message, worker.hello.name, worker.since - began)

    def _hear_ray(self, host: Connection) -> None:
        try:
            message = host.recv()
            connection = take_over(host) if isinstance(message, Ready) else None
        except (EOFError, OSError):
            message, connection = Problem(f"Ray has stopped. {self.launcher.log_tail()}"), None
        if isinstance(message, Problem):
            self.ray = None
            host.close()
            raise (InputError if message.bad_input else WorkersLost)(message.text)
        if isinstance(message, Notice):
            self.notices.append(message.text)
        elif isinstance(message, Share):
            self.share = message
        elif connection and message.job_path == self.job_path:
            self.workers.append(Worker(connection, on_ray=True))
        elif connection:
            connection.close()

    def _remove(self, worker: Worker) -> None:
        self.workers.remove(worker)
        self.unsent.pop(worker, None)
        worker.close()

    def _release_ray(self) -> None:
        """A private Ray rests for the next search of this process. A cluster gets its CPUs back."""
        if self.ray and not self.address and self.launcher.resting.setdefault(("ray", self.cpus), self.ray) is self.ray:
            self.tell_ray(Rest())
        elif self.ray:
            self.ray.close()
        self.ray = None
