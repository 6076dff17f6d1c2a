"""Keeping Ray Tune's trials alive, and relaying tasks between the driver and each of them."""

import queue
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import ray
from ray import tune
from ray.exceptions import RayError
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from search.backend.channels import hang_up
from search.backend.job import read_job
from search.backend.messages import Line, Ready, Serve, Want
from search.backend.ray.nodes import Nodes
from search.backend.ray.trial import Trial
from search.backend.worker import Hello

MOST_FALSE_STARTS = 10


class Order(NamedTuple):
    serve: Serve
    job: ray.ObjectRef


class TrialManager:
    def __init__(self, driver: Line, nodes: Nodes | None) -> None:
        """Without `nodes`, Ray is our own, on this machine."""
        self.driver, self.nodes = driver, nodes
        self.changed = threading.Condition()
        self.order: Order | None = None
        self.serve: Serve | None = None
        self.want = Want()
        self.relays: dict[Connection, str] = {}
        """With the node that each leads to."""
        self.requested: set[str] = set()
        self.lost: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.false_starts = 0

    @property
    def wanted(self) -> int:
        """Trials beyond the free CPUs wait, and that is how an autoscaler is asked: the request ends when we do."""
        bounds = [self.serve.workers if self.serve else 0, self.want.most]
        if self.nodes:
            bounds.append(min(max(self.want.least, self.nodes.cpus), self.nodes.most_cpus))
        return min(bound for bound in bounds if bound is not None)

    def run_tune(self, folder: Path) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.serve)
        tune.Tuner(
            Trial,
            tune_config=tune.TuneConfig(num_samples=-1, search_alg=_TrialSupply(self), scheduler=_KeepAlive(self)),
            run_config=tune.RunConfig(
                storage_path=str(folder / "tune"),
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()

    def follow_driver(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                message, order = self.driver.connection.recv(), None
                if isinstance(message, Want):
                    self.want = message
                    continue
                if isinstance(message, Serve):
                    with suppress(FileNotFoundError):  # that search ended while Ray was starting
                        pickled, buffers = read_job(message.job_path)
                        order = Order(
                            message, ray.put((pickled, [np.frombuffer(buffer, np.uint8) for buffer in buffers]))
                        )
                with self.changed:
                    self.order = order
                    if order:
                        self.serve = message
                    self.changed.notify_all()

    def give_up(self, node: str) -> None:
        """The driver sees the node's workers die, and sends their tasks elsewhere."""
        for relay, leads_to in list(self.relays.items()):
            if leads_to == node:
                with suppress(OSError):
                    hang_up(relay)

    def attend(self, trial: Any, actor: Any) -> None:
        """Serve one search after another with a trial, until it dies or is given up."""
        done: Order | None = None
        with suppress(RayError):
            while True:
                with self.changed:
                    while self.order is None or self.order is done:
                        self.changed.wait()
                    done = self.order
                if not self._relay(actor, done) or self.nodes:  # a cluster gets its CPU back
                    break
        ray.kill(actor)
        self.requested.discard(trial.trial_id)
        self.lost.put(trial)

    def _relay(self, actor: Any, order: Order) -> bool:
        """Return whether the trial is idle and well when the driver hangs up."""
        node, pid = ray.get(actor.load.remote(order.job, order.serve.modules))
        if self.nodes and not self.nodes.is_equipped(node):
            threading.Event().wait()  # it keeps the CPU, or the next trial would come to this node too
        ours, theirs = Pipe()
        self.relays[ours] = node
        ours.send(Hello(f"ray/{node[:8]}/{pid}", None if self.nodes else pid))
        self.driver.hand_over(Ready(order.serve.job_path), theirs)
        answers: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=_send_back, args=(answers, ours), daemon=True).start()
        with suppress(EOFError, OSError):
            while True:
                answers.put(actor.answer.remote(ours.recv_bytes()))
        del self.relays[ours]
        idle = not answers.unfinished_tasks
        answers.put(None)
        return idle


def _send_back(answers: queue.Queue, driver: Connection) -> None:
    with suppress(RayError, OSError):
        while (answer := answers.get()) is not None:
            content = ray.get(answer)
            answers.task_done()
            driver.send_bytes(content)
    with suppress(OSError):
        hang_up(driver)


class _Unsaved:
    """Tune pickles its searcher and scheduler, though it runs these very objects."""

    def __init__(self, manager: TrialManager) -> None:
        super().__init__()
        self.manager = manager

    def __getstate__(self) -> dict:
        return {}


class _TrialSupply(_Unsaved, Searcher):
    def suggest(self, trial_id: str) -> dict | None:
        if len(self.manager.requested) >= self.manager.wanted:
            return None
        self.manager.requested.add(trial_id)
        return {}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        self.manager.false_starts += error and trial_id in self.manager.requested
        self.manager.requested.discard(trial_id)

    def save(self, checkpoint_path: str) -> None:
        """The driver holds the search's state."""


class _KeepAlive(_Unsaved, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        self.manager.false_starts = 0
        threading.Thread(target=self.manager.attend, args=(trial, result["actor"].pop()), daemon=True).start()
        return self.NOOP  # the trial keeps its process and CPU, and Tune asks for no more steps

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        if self.manager.false_starts > MOST_FALSE_STARTS + self.manager.wanted:
            raise RuntimeError("its trials keep dying as they start")
        while not self.manager.lost.empty():
            tune_controller.stop_trial(self.manager.lost.get())
        if (surplus := len(self.manager.requested) - self.manager.wanted) > 0:
            for trial in [trial for trial in tune_controller.get_trials() if trial.status == "PENDING"][-surplus:]:
                tune_controller.stop_trial(trial)
        if not (pending := super().choose_trial_to_run(tune_controller)):
            time.sleep(0.02)  # with every trial parked, Tune's loop would spin
        return pending
