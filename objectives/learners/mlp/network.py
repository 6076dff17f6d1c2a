"""A trained network. It needs numpy alone, and its file holds only arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objectives.learners.arrays import softmax
from objectives.learners.base import Predictor
from objectives.learners.mlp.inputs import Inputs
from objectives.targets import Task

FILE = "network.npz"
BLOCK_ROWS = 2048


def sigmoid(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -z))


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda z: np.maximum(z, 0),
    "elu": lambda z: np.maximum(z, 0) + np.expm1(np.minimum(z, 0)),
    "silu": lambda z: z * sigmoid(z),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
    "softmax": softmax,
    "linear": lambda z: z,
}
OUTPUT_ACTIVATIONS = {"binary": "sigmoid", "multiclass": "softmax", "regression": "linear"}


@dataclass(frozen=True)
class Network(Predictor):
    matrices: tuple[np.ndarray, ...]
    """For each layer, its kernel with its bias as one more row."""
    activation: str
    task: Task
    inputs: Inputs | None = None

    @property
    def activations(self) -> list[str]:
        """Each layer's activation, under its name in Keras."""
        return [self.activation] * (len(self.matrices) - 1) + [OUTPUT_ACTIVATIONS[self.task]]

    def predict(self, x: np.ndarray) -> np.ndarray:
        # In blocks, so that a long table never needs all its hidden values at once.
        outputs = np.concatenate([self._forward(block) for block in np.array_split(x, len(x) // BLOCK_ROWS + 1)])
        return outputs if self.task == "multiclass" else outputs[:, 0]

    def _forward(self, values: np.ndarray) -> np.ndarray:
        if self.inputs:
            values = self.inputs(values)
        for matrix, activation in zip(self.matrices, self.activations, strict=True):
            values = ACTIVATIONS[activation](values @ matrix[:-1] + matrix[-1])
        return values

    def save(self, folder: Path) -> None:
        inputs = self.inputs._asdict() if self.inputs else {}
        np.savez(folder / FILE, *self.matrices, activation=self.activation, **inputs)

    @classmethod
    def load(cls, folder: Path, task: Task) -> "Network":
        with np.load(folder / FILE, allow_pickle=False) as saved:
            matrices = tuple(saved[name] for name in saved.files if name.startswith("arr_"))
            inputs = Inputs(*(saved[name] for name in Inputs._fields)) if "centre" in saved else None
            return cls(matrices, str(saved["activation"]), task, inputs)
