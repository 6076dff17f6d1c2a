"""A run from Python."""

import sys
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import TypedDict, TypeGuard, Unpack

from numpy.typing import ArrayLike

from objectives.table.options import Splits
from search.api.columns import with_columns
from search.api.progress import observer_for_here
from search.api.result import Result, concluded
from search.backend.ray.users_ray import users_ray
from search.running.commands import start_run
from search.running.options import LISTS, Options
from spaces.errors import InputError
from spaces.space import Space

Column = str | int
File = str | PathLike[str]
BY_ROW = ("target", "group", "order_by", "fold_column", "weight")
"""Options that name a column or, from Python, give its values."""


class RunOptions(TypedDict, total=False):
    """The options of `python -m search run`, with underscores for dashes."""

    positive: str | float | bool | None
    task: str | None
    metric: str | Callable[..., float] | None
    lower_is_better: bool
    cut: float | None
    space: File | Space | Iterable[File | Space]
    monotone: str | Iterable[str] | Mapping[Column, str]
    baseline: File | Space | None
    from_run: File | Result | None
    strategy: str | None
    time: float | str | None
    candidates: int | None
    folds: int
    repeats: int
    seed: int
    shuffle: bool
    group: Column | ArrayLike | None
    order_by: Column | ArrayLike | None
    gap: str | int | None
    fold_column: Column | ArrayLike | None
    cv: Splits | None
    weight: Column | ArrayLike | None
    holdout: float | File | None
    drop: Column | Iterable[Column]
    categorical: Column | Iterable[Column]
    numeric: Column | Iterable[Column]
    text: Column | Iterable[Column]
    by: Column | Iterable[Column]
    na: str | Iterable[str]
    decimal: str | None
    date_order: str | None
    encoding: str | None
    header: int | str | None
    sheet: str | None
    backend: str
    cpus: int | None
    address: str | None
    node_label: str | Iterable[str]
    fit_timeout: float | str | None
    disk: int
    sample_rows: bool
    config: File | None
    out: File | None


def run(
    table: object = None,
    target: Column | ArrayLike | None = None,
    *,
    progress: bool = True,
    **options: Unpack[RunOptions],
) -> Result:
    """Search for the best model of a table, as `python -m search run` does, and keep the run in a folder.

    `table` is a DataFrame, a 2-D array or a file. `target`, `group`, `order_by`, `fold_column` and `weight` each name
    a column or give a value for every row. Bad input raises `InputError`. After a KeyboardInterrupt, `load` opens what
    had finished.
    """
    given: dict[str, object] = {"target": target, **options}
    if "data" in given:
        raise InputError("There is no option 'data' here. Give the table as the first argument.")
    in_memory = table is not None and not isinstance(table, str | PathLike)
    if by_row := {name: given[name] for name in BY_ROW if _is_several(given.get(name))}:
        table, names = with_columns(table, by_row)
        given |= names
    given = {name: _as_option(name, value) for name, value in given.items()}
    if given.get("backend") == "ray" and not given.get("address"):
        given["address"] = users_ray()
    checked, data = Options.of(given if in_memory else {"data": table, **given}), table if in_memory else None
    with observer_for_here(progress) as observer:
        return concluded(start_run(checked, observer, data), data, trust=True)


def _is_several(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _as_option(name: str, value: object) -> object:
    if name == "metric" and callable(value):
        return _importable_name(value)
    if isinstance(value, Result):
        return value.folder
    if name in ("space", "baseline") and isinstance(value, Mapping):
        raise InputError('A space needs a family as well as its parameters. Give Space("xgboost", {...}).')
    if name == "cv" or (name == "monotone" and isinstance(value, Mapping)):
        return value
    if name in LISTS:
        return list(value) if _is_several(value) else value
    if _is_several(value):
        kinds = "a share of the rows or a file" if name == "holdout" else "one word or number"
        raise InputError(f"{name} takes {kinds}, not this {type(value).__name__}.")
    return value


def _importable_name(function: object) -> str:
    """A run's folder names its metric, so that it can be resumed."""
    module, name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    if getattr(sys.modules.get(module), name, None) is not function:
        raise InputError("A metric of your own needs a name. Define it with `def`, outside any function or class.")
    return f"{module}:{name}"
