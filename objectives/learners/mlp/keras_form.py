"""The same networks as ordinary Keras models."""

from importlib import import_module
from pathlib import Path

from objectives.learners.mlp.network import OUTPUT_ACTIVATIONS, Network
from objectives.learners.mlp.settings import Settings
from objectives.targets import Task

KERAS_FILE = "model.keras"
LOSSES = {"binary": "binary_crossentropy", "multiclass": "sparse_categorical_crossentropy", "regression": "mse"}
TARGETS = {
    "binary": "y is 1 for the positive class and 0 for the other",
    "multiclass": "y holds class numbers from 0",
    "regression": "y is scaled to mean 0 and standard deviation 1",
}


def save_as_keras(network: Network, path: Path) -> None:
    """The model takes prepared columns and answers in the target's own units."""
    import_module("objectives.learners.mlp.runtime")  # or Keras would import TensorFlow with its log on
    import keras

    layers = [
        keras.layers.Dense(matrix.shape[1], activation)
        for matrix, activation in zip(network.matrices, network.activations, strict=True)
    ]
    model = keras.Sequential([keras.Input((len(network.matrices[0]) - 1,)), *layers])
    model.set_weights([part for matrix in network.matrices for part in (matrix[:-1], matrix[-1])])
    model.save(path)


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
    layers = []
    for width, rate in zip(settings.layers, settings.dropout, strict=True):
        layers.append(f'Dense({width}, "{settings.activation}"{penalty})')
        layers += [f"Dropout({rate})"] if rate else []
    outputs = "int(max(y)) + 1" if task == "multiclass" else 1
    layers.append(f'Dense({outputs}, "{OUTPUT_ACTIVATIONS[task]}"{penalty})')
    lines = [
        "import keras",
        "",
        f"keras.utils.set_random_seed({seed})",
        "model = keras.Sequential([",
        *(f"    keras.layers.{layer}," for layer in layers),
        "])",
        f'model.compile(keras.optimizers.Adam({settings.learning_rate}{average}), "{LOSSES[task]}")',
        f"# {TARGETS[task]}. Keras draws other random numbers, so expect equal quality, not equal predictions.",
        f"# model.fit(x, y, epochs={epochs}, batch_size={settings.batch_size})",
    ]
    return "\n".join(lines) + "\n"
