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

from search.backend.channels import hand_over, hang_up
from search.backend.job import read_job
from search.backend.messages import Ready, Serve
from search.backend.trial import Trial
from search.backend.worker import Hello

MOST_FALSE_STARTS = 10


class Order(NamedTuple):
    serve: Serve
    job: ray.ObjectRef


class Crew:
    def __init__(self, driver: Connection, local: bool) -> None:
        self.driver, self.local = driver, local
        self.changed = threading.Condition()
        self.order: Order | None = None
        self.wanted = 0
        self.hired: set[str] = set()
        self.lost: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.false_starts = 0

    def run_tune(self, folder: Path) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.wanted)
        tune.Tuner(
            Trial,
            tune_config=tune.TuneConfig(num_samples=-1, search_alg=_Hiring(self), scheduler=_Parking(self)),
            run_config=tune.RunConfig(
                storage_path=str(folder / "tune"),
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()

    def follow_driver(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                message, order = self.driver.recv(), None
                if isinstance(message, Serve):
                    with suppress(FileNotFoundError):  # that search ended while Ray was starting
                        pickled, buffers = read_job(message.job_path)
                        order = Order(
                            message, ray.put((pickled, [np.frombuffer(buffer, np.uint8) for buffer in buffers]))
                        )
                with self.changed:
                    self.order = order
                    if order:
                        self.wanted = message.workers or int(ray.cluster_resources().get("CPU", 0))
                    self.changed.notify_all()

    def attend(self, trial: Any, actor: Any) -> None:
        """Serve one search after another with a trial, until it dies or is given up."""
        done = None
        with suppress(RayError):
            while True:
                with self.changed:
                    done = self.changed.wait_for(lambda done=done: self.order is not done and self.order)  # type: ignore[misc]
                if not self._relay(actor, done):
                    break
        ray.kill(actor)
        self.hired.discard(trial.trial_id)
        self.lost.put(trial)

    def _relay(self, actor: Any, order: Order) -> bool:
        """Return whether the trial is idle and well when the driver hangs up."""
        node, pid = ray.get(actor.load.remote(order.job, order.serve.modules))
        ours, theirs = Pipe()
        ours.send(Hello(f"ray/{node[:8]}/{pid}", pid if self.local else None))
        with self.changed:
            hand_over(self.driver, Ready(order.serve.job_path), theirs)
        answers: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=_send_back, args=(answers, ours), daemon=True).start()
        with suppress(EOFError, OSError):
            while True:
                answers.put(actor.answer.remote(ours.recv_bytes()))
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

    def __init__(self, crew: Crew) -> None:
        super().__init__()
        self.crew = crew

    def __getstate__(self) -> dict:
        return {}


class _Hiring(_Unsaved, Searcher):
    def suggest(self, trial_id: str) -> dict | None:
        if len(self.crew.hired) >= self.crew.wanted:
            return None
        self.crew.hired.add(trial_id)
        return {}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        self.crew.false_starts += error and trial_id in self.crew.hired
        self.crew.hired.discard(trial_id)

    def save(self, checkpoint_path: str) -> None:
        """The driver holds the search's state."""


class _Parking(_Unsaved, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        self.crew.false_starts = 0
        threading.Thread(target=self.crew.attend, args=(trial, result["actor"].pop()), daemon=True).start()
        return self.NOOP  # the trial keeps its process and CPU, and Tune asks for no more steps

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        if self.crew.false_starts > MOST_FALSE_STARTS + self.crew.wanted:
            raise RuntimeError("its trials keep dying as they start")
        while not self.crew.lost.empty():
            tune_controller.stop_trial(self.crew.lost.get())
        if not (pending := super().choose_trial_to_run(tune_controller)):
            time.sleep(0.02)  # with every trial parked, Tune's loop would spin
        return pending
