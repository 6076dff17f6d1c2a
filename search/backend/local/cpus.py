"""How many workers this machine can carry."""

import math

import psutil

from search.backend.local import cgroups

WORKER_BYTES = 300_000_000
COPIES_OF_THE_TABLE = 3
COPIES_OF_PREDICTIONS = 32
"""A fit's stops, by fold and then joined."""


def granted_cpus(asked: int | None = None) -> int:
    from joblib import cpu_count  # It heeds affinity, and so a cpuset, but only the outermost cgroup's quota.

    cpus = math.ceil(min(cpu_count(), cgroups.cpu_quota()))
    return min(asked or cpus, cpus)


def worker_bytes(table_bytes: int, prediction_bytes: int) -> int:
    return WORKER_BYTES + COPIES_OF_THE_TABLE * table_bytes + COPIES_OF_PREDICTIONS * prediction_bytes


def workers_in_memory(table_bytes: int, prediction_bytes: int) -> int:
    """Fewer workers are better than running out of memory."""
    free = min(psutil.virtual_memory().available, cgroups.free_memory() - table_bytes)
    return max(1, int(free // worker_bytes(table_bytes, prediction_bytes)))
