"""Names for the few kinds of value whose type depends on a user's space or file, and is known only at run time."""

from collections.abc import Mapping
from typing import Any, Protocol

ParamValue = Any
"""Each parameter decides what it takes: a number, a word, a list, None or an object such as a loss function."""
Params = Mapping[str, ParamValue]

JsonObject = dict[str, Any]
"""This is an object as JSON or TOML holds it. The code that reads it knows its keys."""


class UserEstimator(Protocol):
    """This describes a scikit-learn estimator without importing scikit-learn."""

    def get_params(self, deep: bool = True) -> dict[str, ParamValue]: ...
