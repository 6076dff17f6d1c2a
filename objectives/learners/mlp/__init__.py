"""Dense networks on TensorFlow. Only `loop` imports it, and only training imports `loop`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from objectives.learners.base import Fit, Learner, attempt
from objectives.learners.mlp.keras_form import KERAS_FILE, keras_code, opening_code, save_as_keras
from objectives.learners.mlp.network import Network
from objectives.learners.mlp.settings import Settings
from objectives.learners.mlp.trainee import MAX_WEIGHT, Trainee
from objectives.targets import Task
from spaces.annotations import Params

DIVERGED = f"Training diverged: the network's weights grew past {MAX_WEIGHT}. Lower learning_rate."


class Mlp(Learner):
    needed_to_predict = ()

    def train(self, fits: Sequence[Fit]) -> None:
        for fit in fits:
            # Overflow is how some networks diverge, and is reported as that.
            with attempt(fit), np.errstate(all="ignore"):
                _train(fit)

    def load(self, folder: Path, task: Task, classes: int) -> Network:
        return Network.load(folder, task)

    def export(self, folder: Path, task: Task, levels: Sequence[Sequence[str]]) -> None:
        save_as_keras(Network.load(folder, task), folder / KERAS_FILE)

    def opening_code(self, folder: Path, task: Task) -> str:
        return opening_code(task)

    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        return keras_code(Settings.of(params), self.family.stop_of(params), task, seed)


def _train(fit: Fit) -> None:
    from objectives.learners.mlp.loop import compiled

    trainee = Trainee(fit)
    loop = compiled(trainee.shape)
    fit.restart_clock()
    for stop in fit.stops:
        loop.advance(trainee, stop)
        if trainee.diverged:
            fit.failure = DIVERGED
            return
        network = trainee.network()
        goes_on = fit.reach(stop, network.predict(fit.fold.held_x))
        if fit.save_to and fit.best_stop == stop:
            network.save(fit.save_to)
        if not goes_on:
            fit.time_predictions(network.predict)
            return
