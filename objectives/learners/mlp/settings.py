"""A recipe's parameters, complete and in one form."""

from dataclasses import dataclass

from spaces.annotations import Params, ParamValue
from spaces.families.mlp import CHECK, DEFAULTS, listed


@dataclass(frozen=True)
class Settings:
    layers: tuple[int, ...]
    dropout: tuple[float, ...]
    """One rate for each of the layers."""
    activation: str
    learning_rate: float
    l2: float
    batch_size: int
    ema_momentum: float
    beta_2: float
    decay_steps: int
    scale_rate: float
    clip: float
    bins: int

    @classmethod
    def of(cls, params: Params) -> "Settings":
        given: dict[str, ParamValue] = DEFAULTS | {name: value for name, value in params.items() if value is not None}
        for name, value in given.items():
            CHECK(name, value)
        layers = tuple(map(int, listed(given["layers"])))
        rates = listed(given["dropout"])
        return cls(
            layers,
            tuple(float(rates[min(layer, len(rates) - 1)] or 0) for layer in range(len(layers))),
            **{name: given[name] for name in DEFAULTS if name not in ("layers", "dropout")},
        )
