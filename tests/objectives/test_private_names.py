"""The libraries' private names stay in objectives/private, under upper pins."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from sklearn.model_selection import GridSearchCV

from objectives.private import sklearn as private

ROOT = Path(__file__).parents[2]
LIBRARIES = ("sklearn", "xgboost", "lightgbm")
HOLD_LIBRARY_OBJECTS = ("objectives/learners", "objectives/sklearn", "search/cv")
OF_NAMED_TUPLES = {"_asdict", "_fields", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def nodes_in(*folders):
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        if file.parent.name != "private":
            yield from ((file.relative_to(ROOT), node) for node in ast.walk(ast.parse(file.read_text())))


def test_no_other_module_imports_a_private_name():
    found = []
    for file, node in nodes_in("objectives", "search"):
        if isinstance(node, ast.Import | ast.ImportFrom):
            paths = [f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".") for alias in node.names]
            found += [(file, path) for path in paths if path[0] in LIBRARIES and any(map(is_private, path))]
    assert not found


def test_no_other_module_uses_a_private_attribute():
    ours, used = {*private.HOOKS, *OF_NAMED_TUPLES}, []
    for file, node in nodes_in(*HOLD_LIBRARY_OBJECTS):
        if isinstance(node, ast.FunctionDef):
            ours.add(node.name)
        elif isinstance(node, ast.Attribute) and is_private(node.attr):
            if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
                ours.add(node.attr)
            used.append((file, node.attr))
    assert used and not [(file, name) for file, name in used if name not in ours]


def test_every_private_name_of_scikit_learn_exists():
    assert all(getattr(private, name) is not None for name in private.LOCATIONS)
    assert all(hasattr(GridSearchCV, name) for name in private.HOOKS)


@pytest.mark.parametrize("package", ["scikit-learn", "lightgbm", "xgboost"])
def test_each_library_has_an_upper_pin(package):
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert any(re.match(rf"{package}>=[\d.]+,<\d", line) for line in dependencies)


def test_scikit_learns_names_are_imported_only_when_asked_for():
    program = "import sys, objectives.private.sklearn; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
