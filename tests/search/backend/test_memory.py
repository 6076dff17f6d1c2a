"""There are fewer workers than CPUs where memory is short, or where a cgroup allows less."""

import math
from types import SimpleNamespace

import pytest

from search.backend.local import cgroups, cpus

GB = 10**9
V2 = "30 23 0:26 / {0} rw,nosuid shared:4 - cgroup2 cgroup2 rw"
V1 = "31 23 0:27 {1} {0}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n32 23 0:28 {1} {0}/memory rw - cgroup cgroup rw,memory"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def machine(cgroup, mounts, files, root="/"):
        for name, content in {"cgroup": cgroup, "mountinfo": mounts.format(tmp_path, root), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    return machine


@pytest.mark.parametrize(("free", "limit", "workers"), [(8, "max", 3), (64, 5 * GB, 1), (1, "max", 1)])
def test_memory_limits_the_workers(monkeypatch, machine, free, limit, workers):
    monkeypatch.setattr(cpus.psutil, "virtual_memory", lambda: SimpleNamespace(available=free * GB))
    machine("0::/", V2, {"memory.max": limit})
    assert cpus.workers_in_memory(table_bytes=600_000_000, prediction_bytes=8_000_000) == workers


def test_a_limit_on_a_slurm_job_holds_for_its_step(machine, monkeypatch):
    job = {"job/cpu.max": "250000 100000", "job/memory.max": 4 * GB, "job/memory.stat": f"anon {GB}\nfile {2 * GB}"}
    machine("0::/job/step", V2, {**job, "job/step/cpu.max": "max 100000", "job/step/memory.max": "max"})
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    assert (cpus.granted_cpus(), cpus.granted_cpus(2), cgroups.free_memory()) == (3, 2, 3 * GB)


@pytest.mark.parametrize(("root", "folder"), [("/", "pods/ours/"), ("/pods/ours", "")])
def test_version_1_is_read_on_a_host_and_in_a_container(machine, root, folder):
    files = {f"cpu/{folder}cpu.cfs_quota_us": 50_000, f"cpu/{folder}cpu.cfs_period_us": 100_000}
    files |= {f"memory/{folder}memory.limit_in_bytes": 2 * GB, f"memory/{folder}memory.stat": f"total_rss {GB}"}
    files |= {"cpu/pods/cpu.cfs_quota_us": -1, "cpu/pods/cpu.cfs_period_us": 100_000}
    machine("4:cpu,cpuacct:/pods/ours\n3:memory:/pods/ours\n2:cpuset:/other\n0::/", V1, files, root)
    assert (cpus.granted_cpus(), cgroups.free_memory()) == (1, GB)


def test_there_is_no_limit_without_cgroups(machine):
    assert (cgroups.cpu_quota(), cgroups.free_memory()) == (math.inf, math.inf)
