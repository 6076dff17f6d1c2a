"""Labels that stand in candidates for values that JSON cannot hold, such as a loss function."""

import functools
import inspect
import itertools
import re
from types import FunctionType

LONGEST_SHOWN = 60


def label_of(value: object, objects: dict[str, object]) -> str:
    """Return the value's label, and keep the value in `objects`. A different value of the same name gets a number."""
    name = _describe(value)
    labels = itertools.chain([f"<{name}>"], (f"<{name} #{number}>" for number in itertools.count(2)))
    return next(label for label in labels if is_same(objects.setdefault(label, value), value))


def is_same(one: object, other: object) -> bool:
    """Names and printed forms can hide a difference, so this compares what would be sent to a worker."""
    if one is other:
        return True
    import cloudpickle

    return cloudpickle.dumps(one) == cloudpickle.dumps(other)


def _describe(value: object) -> str:
    """A name that is the same in every process. A function that another made also shows the settings that it holds."""
    if isinstance(value, functools.partial):
        settings = [*map(_shown, value.args), *(f"{name}={_shown(own)}" for name, own in value.keywords.items())]
        return f"{_describe(value.func)}({', '.join(settings)})"
    if inspect.isfunction(value) and (held := _held_settings(value)):
        return f"{value.__qualname__}({', '.join(f'{name}={_shown(own)}' for name, own in held.items())})"
    return getattr(value, "__qualname__", None) or " ".join(re.sub(r" at 0x\w+", "", repr(value)).split())


def _held_settings(function: FunctionType) -> dict[str, object]:
    if "<" not in function.__qualname__:  # a function at the top of its file is known by its name
        return {}
    parameters = inspect.signature(function).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    return {**inspect.getclosurevars(function).nonlocals, **defaults}


def _shown(value: object) -> str:
    is_plain = value is None or isinstance(value, str | int | float)
    return repr(value)[:LONGEST_SHOWN] if is_plain else "..."
