"""One module per model library, each imported when a fit first needs it."""

import sys
from importlib import import_module
from pkgutil import resolve_name

from objectives.learners.base import Learner
from spaces.errors import InputError
from spaces.family import Family

PACKAGES = {"sklearn": "scikit-learn"}
"""This gives pip's name for a library, where that is not the name of its module."""
OPENMP_ON_LINUX = "Install OpenMP: apt-get install libgomp1, or dnf install libgomp."
OPENMP_ON_MACOS = "Install OpenMP: brew install libomp."


def learner_for(family: Family) -> Learner:
    import_for(family.libraries[0], family.modules[0])
    return resolve_name(family.learner)(family)


def import_for(library: str, *modules: str) -> None:
    """Import modules that need a library. If it cannot load, say what to install."""
    try:
        for module in modules:
            import_module(module)
    except Exception as error:  # A shared library that fails raises OSError, or an error of the library's own.
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{library} cannot be loaded. {_remedy(library, error)} The cause: {cause}") from None


def _remedy(library: str, error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        missing = error.name.partition(".")[0]
        return f"Install what is missing: pip install {PACKAGES.get(missing, missing)}."
    if "libgomp" in str(error) or "libomp" in str(error):
        return OPENMP_ON_MACOS if sys.platform == "darwin" else OPENMP_ON_LINUX
    return f"Install it again: pip install --force-reinstall {PACKAGES.get(library, library)}."
