"""The versions of what a fit depends on."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata

from search.version import VERSION

LIBRARIES = (
    "numpy",
    "scikit-learn",
    "xgboost",
    "xgboost-cpu",
    "lightgbm",
    "tensorflow",
    "tensorflow-cpu",
    "optuna",
    "ray",
)


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "foldsearch": VERSION}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name.removesuffix("-cpu")] = metadata.version(name)
    return versions


def differences(versions: Mapping[str, str], usual: Mapping[str, str]) -> str:
    """In words, for the libraries that both have. Empty if there are none."""
    return "; ".join(
        f"{name} {version}, not {usual[name]}"
        for name, version in versions.items()
        if usual.get(name, version) != version
    )
