"""What a compiled loop is specific to. Row counts and every real-valued setting are left out, as its inputs."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.learners.mlp.settings import Settings
from objectives.targets import Task

COLUMN_STEP = 8
MAX_WEIGHTS = 10_000_000
MAX_BATCH_VALUES = 50_000_000
FEED_VALUES = 1_000_000
MAX_FEED_STEPS = 1024


def padded(columns: int) -> int:
    """Folds whose one-hot columns differ by a rare category or two mostly come to the same number."""
    return -(-columns // COLUMN_STEP) * COLUMN_STEP


def output_count(fold: Fold) -> int:
    return fold.classes if fold.task == "multiclass" else 1


@dataclass(frozen=True)
class Shape:
    sizes: tuple[int, ...]
    """The widths from input to output."""
    batch: int
    activation: str
    task: Task
    scales: int = 0
    """This many learnt scales end the vector of weights: one for each input, or none."""

    def __post_init__(self) -> None:
        if self.weights > MAX_WEIGHTS:
            raise ValueError(f"The network has over {MAX_WEIGHTS:,} weights. Use narrower layers or fewer columns.")
        if self.batch * sum(self.sizes) > MAX_BATCH_VALUES:
            raise ValueError(f"A batch needs over {MAX_BATCH_VALUES:,} values in memory. Lower batch_size.")

    @classmethod
    def of(cls, settings: Settings, fold: Fold, inputs: int) -> "Shape":
        # A batch larger than the table is the table. A power of two keeps the folds in one shape.
        batch = min(settings.batch_size, 1 << (len(fold.x) - 1).bit_length())
        sizes = (padded(inputs), *settings.layers, output_count(fold))
        return cls(sizes, batch, settings.activation, fold.task, sizes[0] if settings.scale_rate else 0)

    @cached_property
    def spans(self) -> list[tuple[int, int, int]]:
        """Each layer's (start, inputs, outputs) in the one vector of a network's weights: kernel, then bias."""
        spans, start = [], 0
        for inputs, outputs in pairwise(self.sizes):
            spans.append((start, inputs, outputs))
            start += (inputs + 1) * outputs
        return spans

    @property
    def weights(self) -> int:
        return sum((inputs + 1) * outputs for _, inputs, outputs in self.spans) + self.scales

    @property
    def row(self) -> int:
        """The length of a training row: inputs, targets and its weight."""
        return self.sizes[0] + self.sizes[-1] + 1

    @property
    def steps(self) -> int:
        """How many batches the loop is fed at a time: enough to hide the cost of a call."""
        return min(max(FEED_VALUES // (self.batch * self.row), 1), MAX_FEED_STEPS)


class Feed(NamedTuple):
    """The loop's inputs for one call."""

    rows: np.ndarray
    """(steps, batch, row)"""
    schedule: np.ndarray
    """(steps, 3): one over the batch's rows, Adam's step size, and the moving average's."""
    keys: np.ndarray
    """The seed of each step's dropout masks."""
    keep: np.ndarray
    """For each hidden layer, one minus its dropout rate."""
    l2: np.ndarray
    forgetting: np.ndarray
    """One minus `beta_2`."""
    scale_rate: np.ndarray

    @classmethod
    def blank(cls, shape: Shape) -> "Feed":
        return cls(
            _aligned_zeros(shape.steps, shape.batch, shape.row),
            np.zeros((shape.steps, 3), np.float32),
            np.zeros(shape.steps, np.uint32),
            np.ones(len(shape.sizes) - 2, np.float32),
            np.zeros((), np.float32),
            np.zeros((), np.float32),
            np.zeros((), np.float32),
        )


def _aligned_zeros(*axes: int) -> np.ndarray:
    """TensorFlow copies any input that does not start on a 64-byte boundary."""
    spare = np.zeros(math.prod(axes) + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: math.prod(axes)].reshape(axes)
