"""There are fewer workers than CPUs where memory is short."""

from types import SimpleNamespace

import pytest

from search.backend.local import cpus


@pytest.mark.parametrize(
    ("free", "limit", "workers"), [(8, None, 3), (8, "max", 3), (64, "5000000000", 1), (1, None, 1)]
)
def test_memory_limits_the_workers(monkeypatch, tmp_path, free, limit, workers):
    monkeypatch.setattr(cpus.psutil, "virtual_memory", lambda: SimpleNamespace(available=free * 10**9))
    monkeypatch.setattr(cpus, "CONTAINER_LIMIT", tmp_path / "memory.max")
    if limit:
        cpus.CONTAINER_LIMIT.write_text(limit)
    assert cpus.workers_in_memory(table_bytes=600_000_000, prediction_bytes=8_000_000) == workers
