"""The local Ray keeps to itself."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_two_runs_at_once_stay_on_loopback_and_leave_nothing(cli, ranking, space_file, tmp_path):
    (home := tmp_path / "home").mkdir()
    env = {"HOME": str(home), "RAY_ADDRESS": "127.0.0.1:1", "PYTHONPATH": str(Path(__file__).parents[3])}
    args = ["run", "--space", space_file("xgboost", n_estimators=[5, 10]), "--backend", "ray", "--cpus", "1", "--out"]
    strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto,sendmmsg,execve",
        "-o",
        tmp_path / "calls",
    ]
    with cli.start(*args, tmp_path / "first", env=env) as first:
        # strace itself ends only when every process that it follows has.
        command = [*strace, sys.executable, "-m", "search", *args, tmp_path / "second"]
        subprocess.run(command, env=os.environ | env, check=True, timeout=200, capture_output=True)
        first.communicate()
    assert first.returncode == 0 and ranking(tmp_path / "first") == ranking(tmp_path / "second")

    calls = (tmp_path / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert "raylet" in calls and addresses and addresses <= set(LOOPBACK)
    assert "htons(53)" not in calls
    assert not list(home.iterdir())
    assert not Path(re.search(r'sun_path="(/\S*?/search-\w+)', calls)[1]).exists()
