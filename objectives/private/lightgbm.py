"""LightGBM's private names."""

import lightgbm
from lightgbm.basic import _ConfigAliases

from spaces.annotations import Params


def names_for(*parameters: str) -> set[str]:
    """Return these parameters' main names with all their aliases."""
    return _ConfigAliases.get(*parameters)


def second_copy(model: "lightgbm.LGBMModel", params: Params) -> dict[str, dict[str, object]]:
    """The wrapper keeps a second copy of whatever was given to `set_params`. Return that attribute, updated."""
    return {"_other_params": {name: params.get(name, value) for name, value in model._other_params.items()}}


def start_booster(model: "lightgbm.LGBMModel", data: lightgbm.Dataset) -> lightgbm.Booster:
    """Give the wrapper a new booster without trees, set up as its own `fit` would set it up."""
    model._Booster = lightgbm.Booster(model._process_params(stage="fit"), data)
    return model._Booster
