"""The wheel, installed outside the checkout. Its environment borrows this one's libraries, which are large."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from search.results.folder import RunFolder
from search.version import VERSION

ROOT = Path(__file__).parents[1]
PACKAGES = ("search", "objectives", "spaces")
NOT_OURS = "raise SystemExit('a file of the user was imported')"


def call(*command, cwd, status=0, **env):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=inherited | env, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(file, source)
    call(sys.executable, "-c", "from setuptools import build_meta; build_meta.build_wheel('dist')", cwd=source)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    venv.create(home := tmp_path_factory.mktemp("environment"), symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", home / "bin/python", "--disable-pip-version-check")
    call(*pip, "install", "--no-deps", "--no-index", wheel, cwd=home)
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin"


@pytest.fixture
def users_folder(tmp_path):
    for package in ("spaces", "objectives"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text(NOT_OURS)
    return tmp_path


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*") if "__pycache__" not in file.parts)
    ours = {file.relative_to(ROOT).as_posix() for file in files if file.is_file()}
    assert {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name} == ours | {"foldsearch.py"}
    assert {f"{package}/py.typed" for package in PACKAGES} <= ours


def test_the_console_script_searches_on_ray_beside_files_with_our_names(programs, users_folder):
    (users_folder / "search.py").write_text(NOT_OURS)
    (users_folder / "spaces/mine.toml").write_text('family = "lightgbm"\n[params]\nn_estimators = [5, 10]')
    load_breast_cancer(as_frame=True).frame.to_csv(users_folder / "rows.csv", index=False)

    def foldsearch(arguments):
        return call(programs / "foldsearch", *arguments.split(), cwd=users_folder, PYTHONPATH=".").stdout

    assert foldsearch("--version") == f"foldsearch {VERSION}\n"
    foldsearch("run rows.csv --target target --space spaces/mine.toml --backend ray --cpus 1 --out run")
    with RunFolder(users_folder / "run") as run:
        records = run.store.records()
    assert [record.worker[:4] for record in records] == ["ray/", "ray/"]
    assert records[0].candidate.id[:8] in (users_folder / "run/report.html").read_text()
    foldsearch("predict run rows.csv --out predicted.csv")
    assert (pd.read_csv(users_folder / "predicted.csv").prediction == load_breast_cancer().target).mean() > 0.9


def test_python_names_a_package_that_hides_ours(programs, users_folder):
    assert "xgboost-grid" in call(programs / "python", "-m", "search", "spaces", cwd=users_folder).stdout
    refused = call(programs / "python", "-c", "import search; search.run", cwd=users_folder, status=1)
    assert f"{users_folder}/spaces/__init__.py hides foldsearch's own package" in refused.stderr
