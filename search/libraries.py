"""The versions of what a fit depends on."""

import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from objectives.learners import PACKAGES
from search.version import VERSION

LIBRARIES = ("numpy", "sklearn", "xgboost", "lightgbm", "tensorflow", "optuna", "ray")


def library_versions() -> dict[str, str]:
    found = {PACKAGES.get(module, module): version_of(module) for module in LIBRARIES}
    installed = {name: version for name, version in found.items() if version}
    return {"python": platform.python_version(), "foldsearch": VERSION, **installed}


def version_of(module: str) -> str | None:
    """Return the version that `import module` gives, or None if it gives none.

    Importing can take seconds, so the record beside the module's files is believed if there is only one. There are
    two where a CPU build and an ordinary one were installed over each other.
    """
    if version := getattr(sys.modules.get(module), "__version__", None):
        return str(version)
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        return None
    package, folder = (
        PACKAGES.get(module, module),
        str(Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]),
    )
    names = (package, f"{package}-cpu")
    versions = {found.version for name in names for found in metadata.distributions(name=name, path=[folder])}
    if len(versions) == 1:
        return versions.pop()
    with suppress(Exception):  # The fit that needs it will say what is wrong.
        return str(import_module(module).__version__)
    return None


def differences(versions: Mapping[str, str], usual: Mapping[str, str]) -> str:
    """In words, for the libraries that both have. Empty if there are none."""
    return "; ".join(
        f"{name} {version}, not {usual[name]}"
        for name, version in versions.items()
        if usual.get(name, version) != version
    )
