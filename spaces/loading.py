"""Finding a space by its name or file."""

import copy
import hashlib
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from spaces.annotations import JsonObject, UserEstimator
from spaces.errors import InputError, nearest
from spaces.families import FAMILIES
from spaces.labels import is_same
from spaces.space import Space
from spaces.values import Choice

MAX_FILE_BYTES = 1_000_000
SECTIONS = ("family", "params", "prepare", "name")


def built_in() -> dict[str, list[Space]]:
    named = {
        name: [Space.from_flat(family.name, params, name)]
        for family in FAMILIES.values()
        for name, params in family.spaces.items()
    }
    return {**named, "defaults": [Space(name) for name in FAMILIES]}


def load_spaces(sources: Iterable[str | Path | Space], baseline: str | Space | None = None) -> list[Space]:
    """The spaces asked for; with none, the ranges of every family that `auto` searches. The baseline comes last."""
    known = {name: [_open_to_the_table(space) for space in spaces] for name, spaces in built_in().items()}
    spaces: list[Space] = []
    for source in list(sources) or [name for name, family in FAMILIES.items() if family.in_auto]:
        spaces += [source] if isinstance(source, Space) else known.get(str(source)) or _from_file(Path(source), known)
    spaces += [] if baseline is None else [_baseline(baseline)]
    estimators: dict[str, UserEstimator | None] = {}
    for space in spaces:
        if not is_same(estimators.setdefault(space.family.name, space.family.estimator), space.family.estimator):
            raise InputError(f"Two different estimators are called {space.family.name}. Give each Space a name=.")
    objects: dict[str, object] = {}
    return [space.labelled_among(objects) if space.objects else space for space in spaces]


def _baseline(source: str | Space) -> Space:
    """A family's name stands for its library's defaults."""
    space, *others = [Space(source)] if source in FAMILIES else load_spaces([source])
    if others:
        raise InputError(f"--baseline takes one candidate, but {source} holds {1 + len(others)} spaces. Keep one.")
    if varied := [name for name, values in space.params.items() if values.size > 1]:
        raise InputError(
            f"--baseline takes one candidate, but '{varied[0]}' in {space.name} has several values. Give it one."
        )
    space = copy.copy(space)
    space.is_baseline = True
    return space


def _open_to_the_table(space: Space) -> Space:
    """A built-in space of ranges leaves the target's form and the loss to the run. A grid stays as it is written."""
    if space.is_grid:
        return space
    space = space.with_values("log_target", Choice(("auto",)))
    return space.with_values("objective", Choice(("auto",))) if space.family.objectives else space


def read_toml(path: Path) -> JsonObject:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is over {MAX_FILE_BYTES:,} bytes, the limit for a TOML file. Is it the right file?"
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires. Save it again as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} nests its lists too deeply. Flatten them.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from None


def run_file(path: Path) -> ModuleType:
    """Run a user's Python file as a module that no import can find, so that its code travels to workers by value."""
    source = path.read_bytes()
    module = ModuleType(f"user_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up while they are defined
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} failed when it was run: {type(error).__name__}: {error}. Correct the file."
        ) from error
    finally:
        del sys.modules[module.__name__]
    return module


def _from_file(path: Path, known: Iterable[str]) -> list[Space]:
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no space file {path}. Check the path.")
        raise InputError(f"There is no space '{path}'. {nearest(str(path), known)}")
    if path.suffix.lower() == ".py":
        found = [value for value in vars(run_file(path)).values() if isinstance(value, Space)]
        if not found:
            raise InputError(f"{path} defines no space. Add: SPACE = spaces.Space(estimator, {{...}})")
        return found
    document = read_toml(path)
    try:
        if unknown := [key for key in document if key not in SECTIONS]:
            raise InputError(f"'{unknown[0]}' is out of place. A space has family, [params] and [prepare].")
        if not isinstance(document.get("family"), str):
            raise InputError('No family is named. Start the file with a line such as: family = "xgboost"')
        return [Space(**{**document, "name": str(document.get("name", path.stem))})]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
