"""How many workers this machine can carry."""

import psutil

from spaces.errors import InputError

WORKER_BYTES = 300_000_000
COPIES_A_WORKER = 3


def granted_cpus(asked: int | None = None) -> int:
    from joblib import cpu_count  # it heeds affinity and a container's quota

    if asked is not None and asked < 1:
        raise InputError(f"--cpus {asked} leaves nothing to work with. Give 1 or more.")
    return min(asked or cpu_count(), cpu_count())


def workers_in_memory(table_bytes: int) -> int:
    """Fewer workers are better than running out of memory."""
    return max(1, psutil.virtual_memory().available // (WORKER_BYTES + COPIES_A_WORKER * table_bytes))
