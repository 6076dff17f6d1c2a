import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On tiny tables and busy machines, OpenMP's threads spend seconds waiting for each other."""
    with threadpool_limits(1):
        yield
