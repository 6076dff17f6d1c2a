"""Dense networks on TensorFlow. Only `loop` imports it, and only training imports `loop`."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from objectives.learners.base import Fit, Learner, attempt
from objectives.learners.mlp.keras_form import keras_code, save_as_keras
from objectives.learners.mlp.network import Network
from objectives.learners.mlp.settings import Settings
from objectives.learners.mlp.shape import Shape
from objectives.learners.mlp.trainee import MAX_WEIGHT, Trainee
from objectives.truth import Task

DIVERGED = f"Training diverged: the network's weights grew past {MAX_WEIGHT}. Lower learning_rate."


class Mlp(Learner):
    def train(self, fits: Sequence[Fit]) -> None:
        alike: dict[tuple[Shape, tuple[int, ...]], list[Fit]] = defaultdict(list)
        for fit in fits:
            with attempt(fit):
                alike[Shape.of(Settings.of(fit.params), fit.fold), fit.stops].append(fit)
        for (shape, stops), group in alike.items():
            # Overflow is how some networks diverge, and is reported as that.
            with attempt(*group), np.errstate(all="ignore"):
                _train_alike(shape, stops, group)

    def load(self, folder: Path, task: Task, classes: int) -> Network:
        return Network.load(folder, task)

    def export(self, folder: Path, task: Task, classes: int) -> None:
        save_as_keras(Network.load(folder, task), folder / "model.keras")

    def plain_code(self, params: Mapping[str, Any], task: Task, seed: int) -> str:
        return keras_code(Settings.of(params), params.get("epochs", self.family.default_stop), task, seed)


def _train_alike(shape: Shape, stops: Sequence[int], fits: Sequence[Fit]) -> None:
    from objectives.learners.mlp.loop import compiled

    loop = compiled(shape)
    # A stack runs as long as its longest fold, so folds of like length go together.
    trainees = sorted(map(Trainee, fits), key=lambda trainee: trainee.count)
    for stop in stops:
        for first in range(0, len(trainees), shape.stack):
            stack = trainees[first : first + shape.stack]
            started = time.perf_counter()
            loop.advance(stack, stop)
            for trainee in stack:
                trainee.seconds += (time.perf_counter() - started) / len(stack)
        trainees = [trainee for trainee in trainees if _report(trainee, stop)]


def _report(trainee: Trainee, stop: int) -> bool:
    """Score the held rows, and say whether to train on."""
    fit = trainee.fit
    if trainee.diverged:
        fit.failure = DIVERGED
        return False
    started = time.perf_counter()
    network = trainee.network()
    scores = network.predict(fit.fold.held_x)
    trainee.seconds += time.perf_counter() - started
    if fit.save_to:
        network.save(fit.save_to)
    return fit.reach(stop, scores, trainee.seconds)
