"""One network in training: its weights, its batches and how far it has come."""

from dataclasses import dataclass

import numpy as np

from objectives.learners.base import Fit, Fold
from objectives.learners.mlp.network import Network
from objectives.learners.mlp.settings import Settings
from objectives.learners.mlp.shape import Feed, Shape, output_count, padded

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
# Adam's steps are bounded, so a runaway network seldom overflows. Sound ones keep their weights far below this.
MAX_WEIGHT = 500


@dataclass(frozen=True)
class Rows:
    """A fold's training rows as the loop takes them: inputs, targets, weight. A last row of zeros fills batches."""

    values: np.ndarray
    centre: float
    spread: float

    @classmethod
    def of(cls, fold: Fold) -> "Rows":
        count, columns = fold.x.shape
        centre, spread = (fold.y.mean(), fold.y.std() or 1.0) if fold.task == "regression" else (0.0, 1.0)
        values = np.zeros((count + 1, padded(columns) + output_count(fold) + 1), np.float32)
        values[:count, :columns] = fold.x
        if fold.task == "multiclass":
            values[np.arange(count), padded(columns) + fold.y.astype(int)] = 1
        else:
            values[:count, -2] = (fold.y - centre) / spread
        values[:count, -1] = 1 if fold.weights is None else fold.weights
        return cls(values, centre, spread)


class Trainee:
    """Its first weights, batch order and dropout masks come from the fit's seed, each by a stream of its own."""

    def __init__(self, fit: Fit) -> None:
        self.columns = fit.fold.x.shape[1]
        self.settings = Settings.of(fit.params)
        self.shape = Shape.of(self.settings, fit.fold)
        if Rows not in fit.fold.cache:
            fit.fold.cache[Rows] = Rows.of(fit.fold)
        self.rows: Rows = fit.fold.cache[Rows]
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

    @property
    def diverged(self) -> bool:
        return not np.abs(self.state[0]).max() < MAX_WEIGHT

    def network(self) -> Network:
        """The network as it now stands, answering in the target's own units."""
        layers = self._layers(self.state[3 if self.settings.ema_momentum else 0].astype(float))
        kernel, bias = layers[-1]
        layers[-1] = (kernel * self.rows.spread, bias * self.rows.spread + self.rows.centre)
        return Network(tuple(map(np.vstack, layers)), self.settings.activation, self.shape.task)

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
        step_size[:] = self.settings.learning_rate * np.sqrt(1 - BETA_2**number) / (1 - BETA_1**number)
        averaging[:] = np.where(number == 1, 1, 1 - self.settings.ema_momentum)
        feed.keep[:] = 1 - np.array(self.settings.dropout)
        feed.l2[...] = self.settings.l2

    def _layers(self, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each kernel and bias. The rows for padding columns are left out, and stay zero."""
        layers: list[tuple[np.ndarray, np.ndarray]] = []
        for start, inputs, outputs in self.shape.spans:
            matrix = weights[start : start + (inputs + 1) * outputs].reshape(-1, outputs)
            layers.append((matrix[: inputs if layers else self.columns], matrix[-1]))
        return layers
