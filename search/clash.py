"""Our packages have plain names, which a user's own files may have too."""

from importlib.util import find_spec
from pathlib import Path

A_FILE_OF_OURS = {"spaces": "candidate.py", "objectives": "targets.py"}


def refuse_shadowed_packages() -> None:
    """Inside someone's program the import path is theirs, so we can only name the clash."""
    for package, file in A_FILE_OF_OURS.items():
        found = find_spec(package)
        if found and found.origin and not Path(found.origin).with_name(file).is_file():
            raise ImportError(
                f"{found.origin} hides foldsearch's own package '{package}'. "
                "Rename yours, or use the `foldsearch` command, which works beside it."
            )
