"""Libraries that are installed twice, or that cannot load."""

import sys

import pytest

from search.libraries import version_of


def test_the_version_is_that_of_the_files_where_two_builds_claim_them(tmp_path, monkeypatch):
    (tmp_path / "booster").mkdir()
    (tmp_path / "booster/__init__.py").write_text("__version__ = '2.0'")
    monkeypatch.syspath_prepend(tmp_path)
    for name, version, is_imported in (("booster", "2.0", False), ("booster_cpu", "1.0", True)):
        (record := tmp_path / f"{name}-{version}.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        assert version_of("booster") == "2.0"
        assert (sys.modules.pop("booster", None) is not None) == is_imported


@pytest.mark.skipif(sys.platform != "linux", reason="the remedy is Linux's")
def test_a_library_that_cannot_load_says_what_to_install_and_the_others_go_on(cli, churn, space_file, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    spaces = ("--space", space_file("lightgbm", n_estimators=5), "--space", space_file("tree", max_depth=2))
    options = ("--target", "status", "--cpus", 1, "--backend", "inline", "--out", tmp_path / "run")
    done = cli("run", churn / "train.csv", *spaces, *options, cwd=tmp_path, env={"PYTHONSAFEPATH": ""})
    assert "1 finished, 1 failed" in done.stdout and "apt-get install libgomp1" in done.stdout
