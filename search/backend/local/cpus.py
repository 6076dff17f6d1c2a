"""How many workers this machine can carry."""

from contextlib import suppress
from pathlib import Path

import psutil

WORKER_BYTES = 300_000_000
COPIES_OF_THE_TABLE = 3
COPIES_OF_PREDICTIONS = 32
"""A fit's stops, by fold and then joined."""
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def granted_cpus(asked: int | None = None) -> int:
    from joblib import cpu_count  # it heeds affinity and a container's quota

    return min(asked or cpu_count(), cpu_count())


def workers_in_memory(table_bytes: int, prediction_bytes: int) -> int:
    """Fewer workers are better than running out of memory."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # there is no container, or it has no limit
        free = min(free, int(CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss - table_bytes)
    each = WORKER_BYTES + COPIES_OF_THE_TABLE * table_bytes + COPIES_OF_PREDICTIONS * prediction_bytes
    return max(1, free // each)
