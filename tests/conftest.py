import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SEARCH_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("fuzz", derandomize=False, deadline=2000, max_examples=20_000, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no process is left with one of them at the end."""
    items.sort(key=lambda item: (item.path.name != "test_cluster.py", "search" not in item.path.parts[-3:-1]))


@pytest.fixture(scope="session")
def data():
    """The folder of public tables."""
    if not DATA.is_dir():
        pytest.skip("the public tables are absent: set SEARCH_DATA to their folder")
    return DATA


class Command:
    """The real command line, in a process of its own."""

    def start(self, *args, env=None, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "search", *map(str, args)],
            env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
        )

    def __call__(self, *args, status=0, **options):
        with self.start(*args, **options) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        assert process.returncode == status, err
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(args, process.returncode, out, err)


@pytest.fixture(scope="session")
def cli():
    return Command()
