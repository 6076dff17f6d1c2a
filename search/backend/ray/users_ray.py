"""A Ray that the user's own program has started. It is joined as any cluster is, and so it is left running."""

import sys
from collections.abc import Callable, Iterable

from search.backend.pool import Pool
from search.backend.ray.joining import join_cluster


def users_ray() -> str | None:
    """Its address. Ray is not imported to ask: a program that has not imported it has started none."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized() or ray.util.client.ray.is_connected():
        return None
    return ray.get_runtime_context().gcs_address


def take_up_ray(
    pool: Pool, address: str | None, libraries: Iterable[str], most_workers: int | None, say: Callable[[str], None]
) -> None:
    """The cluster at the address, or else the user's own Ray, or else a private one."""
    if address := address or users_ray():
        join_cluster(address, libraries, say)
    pool.start_ray(address, most_workers)
