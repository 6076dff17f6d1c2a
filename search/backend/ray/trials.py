"""Keeping Ray Tune's trials alive, and relaying tasks between the driver and each of them."""

import queue
import threading
import time
from collections import Counter
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import ray
from ray import tune
from ray.actor import ActorHandle
from ray.exceptions import RayError, RayTaskError
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from search.backend.channels import hang_up
from search.backend.job import read_job
from search.backend.messages import Line, Ready, Serve, Standing, Want
from search.backend.ray.nodes import Nodes
from search.backend.ray.sharing import Place, Sharing
from search.backend.ray.trial import CannotImport, Trial
from search.backend.worker import Hello

if TYPE_CHECKING:
    from ray.tune.execution.tune_controller import TuneController


MOST_FALSE_STARTS = 10
SHORT_PAUSE_SECONDS, LONG_PAUSE_SECONDS, SETTLED_AFTER_SECONDS = 0.02, 0.2, 5.0
"""With every trial parked, Tune's loop would spin. It handles one event a turn, so it turns quickly after a change."""
ANYWHERE = Place(None, ())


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
        self.sharing = Sharing(nodes, driver) if nodes else None
        self.wanted: Counter[Place] = Counter()
        self.unrequested: list[Place] = []
        self.requested: dict[str, Place] = {}
        self.starting: set[str] = set()
        self.warm: dict[str, str] = {}
        """The node of each trial that has imported its libraries."""
        self.lost: queue.SimpleQueue[TuneTrial] = queue.SimpleQueue()
        self.false_starts = 0
        self.failed_loads: Counter[str] = Counter()

    def plan(self) -> None:
        """Settle which trials there should be. Only the thread that runs Tune calls this."""
        assert self.serve
        limits = [limit for limit in (self.serve.workers, self.want.most) if limit is not None]
        if self.sharing is None:
            self.wanted = Counter({ANYWHERE: min(limits)})
        elif self.sharing.is_due:
            want = Want(self.want.least, min(limits, default=None))
            self.wanted = self.sharing.places(want, Counter(self.warm.copy().values()))
        else:
            return
        self.unrequested = list((self.wanted - self.trials_by_place()).elements())

    def trials_by_place(self) -> Counter[Place]:
        return Counter(self.requested.copy().values())

    def run_tune(self, folder: Path) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.serve)
        self.plan()  # Its room is reserved while Tune starts.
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
                if isinstance(message, Standing) and self.sharing:
                    self.sharing.standing = message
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
        if self.sharing:
            self.sharing.leave()

    def give_up(self, node: str) -> None:
        """The driver sees the node's workers die, and sends their tasks elsewhere."""
        for relay, leads_to in list(self.relays.items()):
            if leads_to == node:
                with suppress(OSError):
                    hang_up(relay)

    def attend(self, trial: TuneTrial, actor: ActorHandle) -> None:
        """Serve one search after another with a trial, until it dies or is given up."""
        done: Order | None = None
        place = self.requested.get(trial.trial_id, ANYWHERE)
        with suppress(RayError):
            # A trial that only asked for a new node makes way for those that are placed there by share.
            while not self.nodes or (place.node and self.nodes.is_equipped(place.node)):
                with self.changed:
                    while self.order is None or self.order is done:
                        self.changed.wait()
                    done = self.order
                if not self._relay(actor, done, trial.trial_id, place) or self.nodes:  # a cluster gets its CPU back
                    break
        ray.kill(actor)
        self.warm.pop(trial.trial_id, None)
        if self.sharing:
            self.sharing.reservations.give_back(trial.trial_id)
        self.requested.pop(trial.trial_id, None)
        self.lost.put(trial)

    def _load(self, actor: ActorHandle, order: Order, id_: str, place: Place) -> tuple[str, int] | None:
        """Return the trial's node and process, or None if it is no longer wanted."""
        libraries = self.nodes.needs.libraries if self.nodes else ()
        try:
            ray.get(actor.import_libraries.remote(order.serve.modules, libraries))
            if not self._wait_for_room(id_, place):
                return None
            node, pid = ray.get(actor.load.remote(order.job))
        except RayError as error:
            self._blame_node(place, error)
            if self.nodes and place.node:  # A library that was built for other CPUs kills whatever imports it.
                self.failed_loads[place.node] += 1
                if self.failed_loads[place.node] >= MOST_FALSE_STARTS + self.wanted[place]:
                    self.nodes.rule_out(place.node, "keeps losing its workers as they import the libraries")
            raise
        self.failed_loads[node] = 0
        if self.sharing:
            self.sharing.has_worked = True
        return node, pid

    def _wait_for_room(self, id_: str, place: Place) -> bool:
        if not (self.sharing and place.node):
            return True
        self.warm[id_] = place.node
        while not self.sharing.reservations.take(place.node, id_):
            with self.changed:  # Without the lock, two trials could each leave because of one too many.
                if self.trials_by_place()[place] > self.wanted[place]:
                    self.requested.pop(id_, None)
                    return False
            time.sleep(SHORT_PAUSE_SECONDS)
        return True

    def _blame_node(self, place: Place, error: RayError) -> None:
        if self.nodes and place.node and isinstance(error, RayTaskError) and isinstance(error.cause, CannotImport):
            self.nodes.rule_out(place.node, str(error.cause))
            self.give_up(place.node)

    def _relay(self, actor: ActorHandle, order: Order, id_: str, place: Place) -> bool:
        """Return whether the trial is idle and well when the driver hangs up."""
        if (loaded := self._load(actor, order, id_, place)) is None:
            return False
        node, pid = loaded
        ours, theirs = Pipe()
        self.relays[ours] = node
        ours.send(Hello(f"ray/{node[:8]}/{pid}", None if self.nodes else pid, place.node))
        self.driver.hand_over(Ready(order.serve.job_path), theirs)
        answers: queue.Queue[ray.ObjectRef | None] = queue.Queue()
        threading.Thread(target=self._send_back, args=(answers, ours, place), daemon=True).start()
        with suppress(EOFError, OSError):
            while True:
                answers.put(actor.answer.remote(ours.recv_bytes()))
        del self.relays[ours]
        idle = not answers.unfinished_tasks
        answers.put(None)
        return idle

    def _send_back(self, answers: queue.Queue, driver: Connection, place: Place) -> None:
        with suppress(OSError):
            try:
                while (answer := answers.get()) is not None:
                    content = ray.get(answer)
                    answers.task_done()
                    driver.send_bytes(content)
            except RayError as error:
                self._blame_node(place, error)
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
    is_first = True

    def suggest(self, trial_id: str) -> dict | None:
        if not self.manager.unrequested:
            self.manager.plan()
        # If Tune had to wait for its first trial, it would ask once a second, and sleep for one more after getting it.
        while self.is_first and not self.manager.unrequested:
            time.sleep(SHORT_PAUSE_SECONDS)
            self.manager.plan()
        self.is_first = False
        if not self.manager.unrequested:
            return None
        self.manager.requested[trial_id] = self.manager.unrequested.pop()
        self.manager.starting.add(trial_id)
        return {}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        self.manager.false_starts += error and trial_id in self.manager.requested
        self.manager.requested.pop(trial_id, None)
        self.manager.starting.discard(trial_id)

    def save(self, checkpoint_path: str) -> None:
        """The driver holds the search's state."""


class _KeepAlive(_Unsaved, FIFOScheduler):
    changed_at = 0.0

    def on_trial_add(self, tune_controller: "TuneController", trial: TuneTrial) -> None:
        if self.manager.nodes:
            place = self.manager.requested[trial.trial_id]
            room, selector = dict(place.resources), dict(place.selector)
            trial.update_resources(tune.PlacementGroupFactory([room], bundle_label_selector=[selector]))

    def on_trial_result(self, tune_controller: "TuneController", trial: TuneTrial, result: dict) -> str:
        self.manager.starting.discard(trial.trial_id)
        self.manager.false_starts = 0
        threading.Thread(target=self.manager.attend, args=(trial, result["actor"].pop()), daemon=True).start()
        return self.NOOP  # the trial keeps its process and CPU, and Tune asks for no more steps

    def choose_trial_to_run(self, tune_controller: "TuneController") -> TuneTrial | None:
        if self.manager.false_starts > MOST_FALSE_STARTS + self.manager.wanted.total():
            raise RuntimeError("its trials keep dying as they start")
        is_changing_hands = self.manager.sharing and self.manager.sharing.is_changing_hands
        if self.manager.starting or is_changing_hands or not self.manager.lost.empty():
            self.changed_at = time.monotonic()
        while not self.manager.lost.empty():
            tune_controller.stop_trial(self.manager.lost.get())
        self._withdraw_surplus(tune_controller)
        if not (pending := super().choose_trial_to_run(tune_controller)):
            is_settled = time.monotonic() - self.changed_at > SETTLED_AFTER_SECONDS
            time.sleep(LONG_PAUSE_SECONDS if is_settled else SHORT_PAUSE_SECONDS)
        return pending

    def _withdraw_surplus(self, tune_controller: "TuneController") -> None:
        """Only trials that have not started. The driver gives up the others, between their tasks."""
        surplus = self.manager.trials_by_place() - self.manager.wanted
        for trial in reversed(tune_controller.get_trials()) if surplus else ():
            place = self.manager.requested.get(trial.trial_id)
            if place and surplus[place] and trial.status == "PENDING":
                surplus[place] -= 1
                tune_controller.stop_trial(trial)
