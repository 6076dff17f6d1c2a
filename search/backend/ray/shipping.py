"""The code that a cluster needs and cannot be expected to have."""

import site
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[3]
PACKAGES = ("search", "objectives", "spaces")


def code_files() -> dict[str, Path]:
    """By their place on the import path: this project, and what the user's code has imported from their folder."""
    ours = {
        path.relative_to(ROOT).as_posix(): path
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    return _imported_from(Path.cwd()) | ours


def _imported_from(folder: Path) -> dict[str, Path]:
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    found = {}
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        for place in (name.replace(".", "/") + end for end in (".py", "/__init__.py")):
            if file == str(folder / place) and not file.startswith(tuple(installed)):
                found[place] = Path(file)
    return found
