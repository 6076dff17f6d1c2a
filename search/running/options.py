"""A run's options, the same from the command line, a config file or Python."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any

from objectives.table import limits
from objectives.table.options import TableOptions
from spaces.annotations import JsonObject
from spaces.errors import InputError, nearest
from spaces.loading import read_toml
from spaces.space import Space

GRIDS = ("grid", "race")
STRATEGIES = ("auto", *GRIDS, "random", "tpe", "coordinate")
BACKENDS = ("auto", "ray", "inline")
UNITS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
DURATIONS = ("time", "fit_timeout")
WHOLE_NUMBERS = {"folds": 2, "repeats": 1, "seed": 0, "candidates": 1, "cpus": 1, "disk": 1}
"""This gives the least value of each."""
MOST = {"folds": limits.FOLDS, "repeats": limits.REPEATS}
PATHS = ("data", "out", "holdout", "space", "baseline", "from_run")
OF_AN_EARLIER_RUN = (*(field.name for field in fields(TableOptions)), "data", "lower_is_better", "cut", "monotone")

OptionValues = Mapping[str, Any]
"""These are options by name, as a user or a run's folder gave them. `Options.of` checks them."""


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    data: str | None = None
    lower_is_better: bool | None = None
    cut: float | None = None
    space: tuple[str | Space, ...] = ()
    baseline: str | Space | None = None
    from_run: str | None = None
    """This is `--from`, which Python cannot spell."""
    monotone: tuple[str, ...] = ()
    """Each is COL=up or COL=down."""
    strategy: str | None = None
    time: float | None = None
    candidates: int | None = None
    backend: str = "auto"
    cpus: int | None = None
    address: str | None = None
    node_label: tuple[str, ...] = ()
    """Each is KEY=VALUE or KEY=!VALUE."""
    out: str | None = None
    fit_timeout: float | None = None
    disk: int = 1000
    """Megabytes for stored predictions."""
    sample_rows: bool = True
    """Whether the run's folder and report may hold a sample of the table's rows."""

    @classmethod
    def of(cls, given: OptionValues) -> "Options":
        """Checks the values. None means not given; `config` names a file whose options the others override."""
        given = {_field(name): value for name, value in given.items() if value is not None}
        if "config" in given:
            given = read_config(Path(given.pop("config"))) | given
        if "from_run" in given and "target" not in given:
            given = _options_of_run(Path(_text("from_run", given["from_run"])), given) | given
        options = cls(**{name: _checked(name, value) for name, value in given.items()})
        if options.address and options.backend == "inline":
            raise InputError("--address runs on a cluster and --backend inline on this machine. Leave one out.")
        _check_labels(options.node_label)
        return options

    def to_plain(self) -> JsonObject:
        """For JSON or TOML, with files under absolute paths. A space built in Python has no place in either."""
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        plain["space"] = [space for space in self.space if isinstance(space, str)]
        plain["cv"] = self.cv if isinstance(self.cv, int | str | None) else type(self.cv).__name__
        plain["baseline"] = self.baseline.name if isinstance(self.baseline, Space) else self.baseline
        plain = {name: list(value) if name in LISTS else value for name, value in plain.items()}
        return _from_folder(Path.cwd(), {name: value for name, value in plain.items() if value not in (None, [])})


LISTS = {field.name for field in fields(Options) if field.default == ()}


def parse_duration(text: object, name: str = "time") -> float:
    whole = "".join(str(text).lower().split())[:60]
    part = r"(\d+(?:\.\d*)?|\.\d+)(sec|min|s|m|h|d|$)"
    parts = list(re.finditer(part, whole))
    seconds = sum(float(match[1]) * UNITS[match[2]] for match in parts)
    if "".join(match[0] for match in parts) != whole or not 0 < seconds < 1e9:
        raise InputError(
            f"{flag_of(name)} {str(text)[:60]} is not a length of time. Write it as 90s, 10m, 2h or 1h30m."
        )
    return seconds


def read_config(path: Path) -> JsonObject:
    document = {_field(name.replace("-", "_")): value for name, value in read_toml(path).items()}
    try:
        checked = {name: _checked(name, value) for name, value in document.items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return _from_folder(path.absolute().parent, checked)


def _options_of_run(path: Path, given: OptionValues) -> JsonObject:
    """Return what an earlier run was told about its table, its folds and its metric."""
    from search.results.folder import RunFolder  # It is slow to import, and `--help` does without it.

    options = {name: value for name, value in RunFolder(path).options.items() if name in OF_AN_EARLIER_RUN}
    if "metric" in given:
        return {name: value for name, value in options.items() if name not in ("cut", "lower_is_better")}
    from objectives.metrics.names import is_own

    if is_own(options.get("metric")):
        raise InputError(
            f"{path} was ranked by a function, and a folder's code is not run unasked. "
            f"Add --metric {options['metric']}{' --lower-is-better' * bool(options.get('lower_is_better'))}."
        )
    return options


def _field(name: str) -> str:
    return "from_run" if name == "from" else name


def _from_folder(folder: Path, options: JsonObject) -> JsonObject:
    """With the names of files taken as relative to a folder. Built-in spaces and shares of rows are not files."""

    def placed(name: str, value: str) -> str:
        is_file = "://" not in value and (name in ("data", "out", "from_run") or os.path.isfile(folder / value))
        return os.path.abspath(folder / os.path.expanduser(value)) if is_file else value

    for name in options.keys() & PATHS:
        value = options[name]
        options[name] = [placed(name, item) for item in value] if name in LISTS else placed(name, value)
    return options


def flag_of(name: str) -> str:
    return "--" + name.removesuffix("_run").replace("_", "-")


def _checked(name: str, value: object) -> Any:
    known = [field.name for field in fields(Options)]
    if name not in known:
        raise InputError(f"There is no option '{name}'. {nearest(name, known)}")
    if name == "monotone" and isinstance(value, Mapping):
        value = [f"{column}={direction}" for column, direction in value.items()]
    if name in LISTS:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(item if isinstance(item, Space) else _text(name, item) for item in items)
    if name == "baseline" and isinstance(value, Space):
        return value
    if name == "cv":
        return _splits(value)
    if name in DURATIONS:
        return parse_duration(value, name)
    if name in WHOLE_NUMBERS:
        return _whole_number(name, value)
    if name == "cut":
        return parse_cut(value)
    if name in ("sample_rows", "shuffle", "lower_is_better"):
        if not isinstance(value, bool):
            raise InputError(f"{name} is true or false, not {value!r}.")
        return value
    choices = {"strategy": STRATEGIES, "backend": BACKENDS}.get(name)
    if choices and value not in choices:
        raise InputError(f"There is no {name} '{value}'. {nearest(str(value), choices)}")
    return _text(name, value)


def _splits(value: object) -> object:
    if isinstance(value, Integral):
        return _whole_number("folds", value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    if not hasattr(value, "split"):
        raise InputError(f"cv takes a scikit-learn splitter, a list of splits or a number, not {value!r}.")
    return value


def _check_labels(labels: tuple[str, ...]) -> None:
    word = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
    for label in labels:
        if not re.fullmatch(f"({word}/)?{word}=!?{word}", label):
            raise InputError(f"--node-label {label[:80]} is not a label. Write it as KEY=VALUE or KEY=!VALUE.")
    if len({label.partition("=")[0] for label in labels}) < len(set(labels)):
        raise InputError("--node-label names one key twice, and a node has one value for each. Give each key once.")


def parse_cut(value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        if 0 <= float(value) <= 1:
            return float(value)
    raise InputError(f"--cut {value} is not a probability. Give a number from 0 to 1.")


def _whole_number(name: str, value: Any) -> int:
    is_whole = (isinstance(value, Integral) and not isinstance(value, bool)) or re.fullmatch(r"-?\d{1,12}", str(value))
    least, most = WHOLE_NUMBERS[name], MOST.get(name, 2**31 - 1)
    if not is_whole or not least <= int(value) <= most:
        has_end = name in MOST or (is_whole and int(value) > most)
        allowed = f"from {least} to {most:,}" if has_end else f"of {least} or more"
        raise InputError(f"{flag_of(name)} {value} cannot work. Give a whole number {allowed}.")
    return int(value)


def _text(name: str, value: object) -> str:
    if isinstance(value, list | tuple | dict) or "\0" in str(value):
        raise InputError(f"{flag_of(name)} takes one word or number, not {value!r}.")
    return str(value)
