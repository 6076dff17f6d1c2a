"""Dense networks trained by Adam, with the meanings and defaults that Keras gives these parameters.

`layers` holds the hidden widths. `dropout` is one rate, or a rate per hidden layer: a short list repeats its last
rate and a long one is cut, so any `dropout` goes with any `layers`. `l2` penalises every kernel and no bias.
With `ema_momentum` the network predicts with a moving average of its weights, as under Adam's `use_ema`.

The built-in ranges add the parts of RealMLP (Holzmüller et al., "Better by Default") that pay on one core: `clip`,
`scale_rate`, `beta_2` and `decay_steps`. `bins` takes the place of its periodic embeddings. All are off by default.
"""

from spaces.annotations import ParamValue
from spaces.family import Family, names
from spaces.rules import POSITIVE, at_least, checking, rule, words
from spaces.values import Range, is_number

ACTIVATIONS = names("relu elu silu tanh sigmoid")
MAX_LAYERS = 32
MAX_WIDTH = 4096
MAX_BINS = 32

DEFAULTS = {
    "layers": [32, 16],
    "dropout": 0.0,
    "activation": "relu",
    "learning_rate": 0.001,
    "l2": 0.0,
    "batch_size": 32,
    "ema_momentum": 0.0,
    "beta_2": 0.999,
    "decay_steps": 0,
    "scale_rate": 0.0,
    "clip": 0.0,
    "bins": 0,
}
# Each mix of layers and bins is compiled once in every worker, so there are few of them.
RANGES = {
    "epochs": Range(3, 400, log=True),
    "layers": [[128, 128], [128, 128, 128]],
    "bins": [4, 0],
    "clip": [10.0, 0.0],
    "batch_size": 256,
    "dropout": Range(0, 0.3),
    "learning_rate": Range(0.005, 0.04, log=True),
    "l2": Range(1e-6, 0.001, log=True),
    "scale_rate": Range(1, 10, log=True),
    "ema_momentum": 0.98,
    "beta_2": 0.95,
    "decay_steps": 300,
}
GRID = {
    "epochs": [25, 50, 100, 200, 400],
    "layers": [[8], [32, 16], [64, 64, 32, 32]],
    "dropout": [0.0, 0.1, [0.2, 0.1], 0.3, 0.5],
    "l2": [0.0, 0.001],
}


def listed(value: ParamValue) -> list[ParamValue]:
    return value if isinstance(value, list) else [value]


def _is_rate(value: object) -> bool:
    return value is None or (is_number(value) and 0 <= value < 1)


def _is_width(value: object) -> bool:
    return is_number(value) and value % 1 == 0 and 1 <= value <= MAX_WIDTH


CHECK = checking(
    activation=words(" ".join(ACTIVATIONS)),
    layers=rule(
        lambda value: len(listed(value)) <= MAX_LAYERS and all(map(_is_width, listed(value))),
        f"a list of up to {MAX_LAYERS} whole widths from 1 to {MAX_WIDTH}, as in layers = [[32, 16], [64]]",
    ),
    dropout=rule(
        lambda value: value != [] and all(map(_is_rate, listed(value))),
        "a rate from 0 to below 1, or one for each layer, as in dropout = [[0.2, 0.1]]",
    ),
    ema_momentum=rule(_is_rate, "a number from 0 to below 1"),
    beta_2=rule(_is_rate, "a number from 0 to below 1"),
    decay_steps=at_least(0),
    scale_rate=at_least(0),
    clip=at_least(0),
    bins=rule(lambda value: is_number(value) and 0 <= value <= MAX_BINS, f"a whole number from 0 to {MAX_BINS}"),
    learning_rate=POSITIVE,
    l2=at_least(0),
    batch_size=at_least(1),
)

FAMILIES = [
    Family(
        "mlp",
        learner="objectives.learners.mlp:Mlp",
        libraries=("tensorflow",),
        preload=("objectives.learners.mlp.loop",),
        cost=lambda rows, columns: 0.05 + rows * (130 + columns / 2 + 2 * min(columns, 64)) * 1e-6,
        stretch=0.2,
        integers=names("epochs batch_size decay_steps bins"),
        reals=names("learning_rate l2 ema_momentum beta_2 scale_rate clip"),
        others=names("layers dropout activation"),
        check=CHECK,
        stop="epochs",
        default_stop=100,
        prepare={"scale": True},
        takes_missing=False,
        spaces={"mlp": RANGES, "mlp-grid": GRID},
        warm_up=4.0,
    )
]
