"""Our packages have plain names, which a user's own files may have too."""

from importlib.machinery import PathFinder
from importlib.util import find_spec

A_MODULE_OF_OURS = {"spaces": "candidate", "objectives": "targets"}


def refuse_shadowed_packages() -> None:
    """Inside someone's program the import path is theirs, so we can only name the clash."""
    for package, module in A_MODULE_OF_OURS.items():
        found = find_spec(package)
        if found and found.origin and not PathFinder.find_spec(module, found.submodule_search_locations or []):
            raise ImportError(
                f"{found.origin} hides foldsearch's own package '{package}'. "
                "Rename yours, or use the `foldsearch` command, which works beside it."
            )
