"""One network in training: its weights, its batches and how far it has come."""

from dataclasses import dataclass

import numpy as np

from objectives.learners.base import Fit, Fold
from objectives.learners.mlp.inputs import Inputs
from objectives.learners.mlp.network import BLOCK_ROWS, Network
from objectives.learners.mlp.settings import Settings
from objectives.learners.mlp.shape import Feed, Shape, output_count, padded

BETA_1, EPSILON = 0.9, 1e-7
WARM_UP_SHARE = 0.1
"""The learning rate rises from zero over this share of `decay_steps`."""
FIRST_BIN_SCALE = 0.1
"""A bin's learnt scale starts small, so that the network first learns from the number itself."""
# Adam's steps are bounded, so a runaway network seldom overflows. Sound ones keep their weights far below this.
MAX_WEIGHT = 500


@dataclass(frozen=True)
class Rows:
    """A fold's training rows as the loop takes them: inputs, targets, weight. A last row of zeros fills batches."""

    values: np.ndarray
    centre: float
    spread: float
    inputs: Inputs | None
    columns: int
    """The number of inputs, without the padding."""

    @classmethod
    def of(cls, fold: Fold, settings: Settings) -> "Rows":
        """The fold keeps only its latest rows, since a range of `clip` would otherwise fill the memory."""
        key = settings.clip, settings.bins
        if key not in fold.cache.get("rows", {}):
            fold.cache["rows"] = {key: cls._build(fold, Inputs.learn(fold.x, *key) if any(key) else None)}
        return fold.cache["rows"][key]

    @classmethod
    def _build(cls, fold: Fold, inputs: Inputs | None) -> "Rows":
        count, columns = len(fold.x), fold.x.shape[1] + (len(inputs.binned) if inputs else 0)
        centre, spread = (fold.y.mean(), fold.y.std() or 1.0) if fold.task == "regression" else (0.0, 1.0)
        values = np.zeros((count + 1, padded(columns) + output_count(fold) + 1), np.float32)
        for start in range(0, count, BLOCK_ROWS):
            block = fold.x[start : start + BLOCK_ROWS]
            values[start : start + len(block), :columns] = inputs(block) if inputs else block
        if fold.task == "multiclass":
            values[np.arange(count), padded(columns) + fold.y.astype(int)] = 1
        else:
            values[:count, -2] = (fold.y - centre) / spread
        values[:count, -1] = 1 if fold.weights is None else fold.weights
        return cls(values, centre, spread, inputs, columns)


class Trainee:
    """Its first weights, batch order and dropout masks come from the fit's seed, each by a stream of its own."""

    def __init__(self, fit: Fit) -> None:
        self.settings = Settings.of(fit.params)
        self.rows = Rows.of(fit.fold, self.settings)
        self.shape = Shape.of(self.settings, fit.fold, self.rows.columns)
        self.count = len(fit.fold.x)
        self.steps_per_epoch = -(-self.count // self.shape.batch)
        self.step = 0

        starting, self._shuffling, self._dropping = np.random.default_rng(fit.seed).spawn(3)
        self._waiting = np.empty((0, self.shape.batch), np.intp)
        self.state = list(np.zeros((4, self.shape.weights), np.float32))
        """The weights, Adam's two moments, and the weights' moving average."""
        for kernel, _ in self._layers(self.state[0]):
            limit = np.sqrt(6 / sum(kernel.shape))  # Glorot's, as in Keras
            kernel[:] = starting.uniform(-limit, limit, kernel.shape)
        scales = self._scales(self.state[0])
        scales[:] = np.where(np.arange(len(scales)) < fit.fold.x.shape[1], 1, FIRST_BIN_SCALE)

    @property
    def diverged(self) -> bool:
        return not np.abs(self.state[0]).max() < MAX_WEIGHT

    def network(self) -> Network:
        """The network as it now stands, answering in the target's own units. Its first kernel takes in the scales."""
        weights = self.state[3 if self.settings.ema_momentum else 0].astype(float)
        layers = self._layers(weights)
        if self.shape.scales:
            first_kernel, _ = layers[0]
            first_kernel *= self._scales(weights)[:, None]
        kernel, bias = layers[-1]
        layers[-1] = (kernel * self.rows.spread, bias * self.rows.spread + self.rows.centre)
        return Network(tuple(map(np.vstack, layers)), self.settings.activation, self.shape.task, self.rows.inputs)

    def next_batches(self, steps: int) -> np.ndarray:
        """Row numbers as (steps, batch). An epoch is one shuffle, and its last batch is filled with the zero row."""
        epochs = max(-((len(self._waiting) - steps) // self.steps_per_epoch), 0)
        fresh = np.full((epochs, self.steps_per_epoch * self.shape.batch), self.count)
        for epoch in fresh:
            epoch[: self.count] = self._shuffling.permutation(self.count)
        if epochs:
            self._waiting = np.concatenate([self._waiting, fresh.reshape(-1, self.shape.batch)])
        batches, self._waiting = self._waiting[:steps], self._waiting[steps:]
        return batches

    def fill(self, feed: Feed, steps: int) -> None:
        """Write its next steps at the start of the feed."""
        batches = self.next_batches(steps)
        number = np.arange(self.step + 1, self.step + steps + 1)
        self.step += steps
        self.rows.values.take(batches, axis=0, out=feed.rows[:steps], mode="clip")  # "raise" would copy twice
        feed.keys[:steps] = self._dropping.bit_generator.random_raw(steps)
        per_row, step_size, averaging = feed.schedule[:steps].T
        per_row[:] = 1 / (batches < self.count).sum(axis=1)
        step_size[:] = self._learning_rates(number) * np.sqrt(1 - self.settings.beta_2**number) / (1 - BETA_1**number)
        averaging[:] = np.where(number == 1, 1, 1 - self.settings.ema_momentum)
        feed.keep[:] = 1 - np.array(self.settings.dropout)
        feed.l2[...] = self.settings.l2
        feed.forgetting[...] = 1 - self.settings.beta_2
        feed.scale_rate[...] = self.settings.scale_rate

    def _learning_rates(self, number: np.ndarray) -> np.ndarray | float:
        """The rate at a step does not depend on how many follow, so one fit answers every number of epochs."""
        if not self.settings.decay_steps:
            return self.settings.learning_rate
        progress = number / self.settings.decay_steps
        return self.settings.learning_rate * np.minimum(progress / WARM_UP_SHARE, 1) / np.sqrt(1 + progress)

    def _scales(self, weights: np.ndarray) -> np.ndarray:
        """A view of the inputs' learnt scales, without the padding. It is empty if there are none."""
        return weights[len(weights) - self.shape.scales :][: self.rows.columns]

    def _layers(self, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each kernel and bias. The rows for padding columns are left out, and stay zero."""
        layers: list[tuple[np.ndarray, np.ndarray]] = []
        for start, inputs, outputs in self.shape.spans:
            matrix = weights[start : start + (inputs + 1) * outputs].reshape(-1, outputs)
            layers.append((matrix[: inputs if layers else self.rows.columns], matrix[-1]))
        return layers
