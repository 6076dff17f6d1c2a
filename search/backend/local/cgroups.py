"""The limits that Linux's control groups put on this process, as under Docker, Kubernetes and Slurm.

A limit may be set on the process's own group or on any above it, in version 1 or 2. The tightest one counts.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def cpu_quota() -> float:
    """Return how many CPUs' time the process may use. This is infinite where there is no limit."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        words = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():  # "max" and "-1" mean that there is no limit.
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


def free_memory() -> float:
    """Return how many more bytes the process may take. Cached files do not count as used, since they give way."""
    free = [math.inf]
    for group in _groups("memory"):
        words = _words(group / "memory.stat")
        statistics = dict(zip(words[::2], words[1::2], strict=False))
        used = int(statistics.get("anon") or statistics.get("total_rss") or 0)
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            free += [int(limit) - used for limit in _words(group / name) if limit.isdecimal()]
    return min(free)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of the process's own group, and of each one above it that is mounted here."""
    own = {}
    for line in _text(PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for fields in map(str.split, _text(PROCESS / "mountinfo").splitlines()):
        root, mount_point, kind, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
        if kind in own and (kind == "cgroup2" or controller in options):
            # A container may have only its own part of the tree mounted.
            below = own[kind].relative_to(root) if own[kind].is_relative_to(root) else PurePosixPath()
            yield from (Path(mount_point, folder) for folder in (below, *below.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
