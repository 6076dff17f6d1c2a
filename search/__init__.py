"""Hyperparameter search on Ray Tune. Each name is imported when it is first used, so importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from search.version import VERSION as __version__

if TYPE_CHECKING:
    from search.api.model import FittedModel
    from search.api.result import Result, load
    from search.api.starting import run
    from search.cv.estimator import SearchCV
    from search.cv.scorers import scorer
    from search.errors import RunError
    from spaces import InputError, Range, Space

__all__ = [
    "FittedModel",
    "InputError",
    "Range",
    "Result",
    "RunError",
    "SearchCV",
    "Space",
    "__version__",
    "load",
    "run",
    "scorer",
]

_HOMES = {
    "search.api.model": ("FittedModel",),
    "search.api.result": ("Result", "load"),
    "search.api.starting": ("run",),
    "search.cv.estimator": ("SearchCV",),
    "search.cv.scorers": ("scorer",),
    "search.errors": ("RunError",),
    "spaces": ("InputError", "Range", "Space"),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                import_module("search.clash").refuse_shadowed_packages()
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'search' has no attribute '{name}'")
