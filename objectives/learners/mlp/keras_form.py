"""The same networks as ordinary Keras models."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from objectives.learners.mlp.inputs import LEAST_BIN_WIDTH, MOST_BINNED, TAIL, Inputs
from objectives.learners.mlp.network import OUTPUT_ACTIVATIONS, Network
from objectives.learners.mlp.settings import Settings
from objectives.learners.mlp.trainee import FIRST_BIN_SCALE, WARM_UP_SHARE
from objectives.targets import Task
from spaces.families.mlp import DEFAULTS

if TYPE_CHECKING:
    from keras import KerasTensor, Layer

KERAS_FILE = "model.keras"
LOSSES = {"binary": "binary_crossentropy", "multiclass": "sparse_categorical_crossentropy", "regression": "mse"}
TARGETS = {
    "binary": "y is 1 for the positive class and 0 for the other",
    "multiclass": "y holds class numbers from 0",
    "regression": "y is scaled to mean 0 and standard deviation 1",
}
INPUTS_CODE = """
import numpy as np

def inputs(rows, clip={clip}, bins={bins}):
    # Everything is learnt from the training rows, x.
    distinct = np.array([len(np.unique(column)) for column in x.T])
    low, high = np.quantile(x, [{tail}, 1 - {tail}], axis=0)
    spread = np.where(high > low, (high - low) / 3, x.std(axis=0))
    spread = np.where(distinct > 2, spread, np.ptp(x, axis=0) + (distinct == 1))
    scaled = (np.vstack([x, rows]) - x.clip(low, high).mean(axis=0)) / spread
    known, scaled = np.split(scaled / np.hypot(1, scaled / (clip or np.inf)), [len(x)])
    numbers = sorted(column for column in np.argsort(-distinct, kind="stable")[:{most}] if distinct[column] > 2)
    edges = np.quantile(known, np.linspace(0, 1, bins + 1), axis=0)[:, numbers]
    filled = [(scaled[:, numbers] - start) / np.maximum(end - start, {width}) for start, end in zip(edges, edges[1:])]
    return np.hstack([scaled, *(2 * share.clip(0, 1) - 1 for share in filled)])
"""
SCALES_CODE = """
class Scales(keras.Layer):
    def build(self, shape):
        self.first = keras.ops.convert_to_tensor([1.0] * x.shape[1] + [{first}] * (shape[-1] - x.shape[1]))
        self.change = self.add_weight(shape=(shape[-1],), initializer="zeros")

    def call(self, inputs):
        return inputs * (self.first + {rate} * self.change)
"""
SCHEDULE_CODE = """
class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        progress = keras.ops.cast(step + 1, "float32") / {steps}
        return {rate} * keras.ops.minimum(progress / {warm_up}, 1) / keras.ops.sqrt(1 + progress)
"""


def save_as_keras(network: Network, path: Path) -> None:
    """The model takes prepared columns and answers in the target's own units."""
    import_module("objectives.learners.mlp.runtime")  # or Keras would import TensorFlow with its log on
    import keras

    layers = [
        keras.layers.Dense(matrix.shape[1], activation)
        for matrix, activation in zip(network.matrices, network.activations, strict=True)
    ]
    dense = keras.Sequential([keras.Input((len(network.matrices[0]) - 1,)), *layers])
    dense.set_weights([part for matrix in network.matrices for part in (matrix[:-1], matrix[-1])])
    if not network.inputs:
        dense.save(path)
        return
    columns = keras.Input((len(network.inputs.centre),))
    keras.Model(columns, dense(_through(network.inputs, columns))).save(path)


def _through(inputs: Inputs, columns: "KerasTensor") -> "KerasTensor":
    """Only Keras's own layers and operations are used, so that the file opens without any code of ours."""
    import keras

    scaled = _rescaling(1 / inputs.spread, -inputs.centre / inputs.spread)(columns)
    if np.isfinite(inputs.clip):
        scaled = scaled / keras.ops.sqrt(1 + keras.ops.square(scaled / float(inputs.clip)))
    if not len(inputs.binned):
        return scaled
    binned = keras.ops.take(scaled, inputs.binned.tolist(), axis=1)
    rising = _rescaling(2 / inputs.widths, -2 * inputs.starts / inputs.widths - 1)(binned)
    return keras.layers.Concatenate()([scaled, keras.ops.clip(rising, -1.0, 1.0)])


def _rescaling(scale: np.ndarray, offset: np.ndarray) -> "Layer":
    import keras

    return keras.layers.Rescaling(scale.tolist(), offset.tolist())


def opening_code(task: Task) -> str:
    column = "" if task == "multiclass" else "[:, 0]"
    return (
        "import keras\n\n"
        f'network = keras.saving.load_model(folder / "{KERAS_FILE}")\n'
        f"return lambda x: network.predict(x, batch_size=2048, verbose=0){column}\n"
    )


def keras_code(settings: Settings, epochs: int, task: Task, seed: int) -> str:
    penalty = f", kernel_regularizer=keras.regularizers.L2({settings.l2})" if settings.l2 else ""
    average = f", use_ema=True, ema_momentum={settings.ema_momentum}" if settings.ema_momentum else ""
    beta_2 = f", beta_2={settings.beta_2}" if settings.beta_2 != DEFAULTS["beta_2"] else ""
    learning_rate = "Schedule()" if settings.decay_steps else settings.learning_rate
    inputs = "inputs(x)" if settings.clip or settings.bins else "x"
    layers = []
    for width, rate in zip(settings.layers, settings.dropout, strict=True):
        layers.append(f'Dense({width}, "{settings.activation}"{penalty})')
        layers += [f"Dropout({rate})"] if rate else []
    outputs = "int(max(y)) + 1" if task == "multiclass" else 1
    layers.append(f'Dense({outputs}, "{OUTPUT_ACTIVATIONS[task]}"{penalty})')
    lines = [
        "import keras",
        *_definitions(settings),
        "",
        f"keras.utils.set_random_seed({seed})",
        "model = keras.Sequential([",
        *(["    Scales(),"] if settings.scale_rate else []),
        *(f"    keras.layers.{layer}," for layer in layers),
        "])",
        f'model.compile(keras.optimizers.Adam({learning_rate}{beta_2}{average}), "{LOSSES[task]}")',
        f"# {TARGETS[task]}. Keras draws other random numbers, so expect equal quality, not equal predictions.",
        f"# model.fit({inputs}, y, epochs={epochs}, batch_size={settings.batch_size})",
    ]
    return "\n".join(lines) + "\n"


def _definitions(settings: Settings) -> list[str]:
    """Return the code for the parts that Keras has no layer or schedule for."""
    code = []
    if settings.clip or settings.bins:
        code.append(
            INPUTS_CODE.format(
                clip=settings.clip, bins=settings.bins, tail=TAIL, most=MOST_BINNED, width=LEAST_BIN_WIDTH
            )
        )
    if settings.scale_rate:
        code.append(SCALES_CODE.format(first=FIRST_BIN_SCALE, rate=settings.scale_rate))
    if settings.decay_steps:
        code.append(
            SCHEDULE_CODE.format(steps=settings.decay_steps, rate=settings.learning_rate, warm_up=WARM_UP_SHARE)
        )
    return code
