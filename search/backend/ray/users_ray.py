"""A Ray that the user's own program has started. It is joined as any cluster is, and so it is left running."""

import sys
from collections.abc import Callable

from search.backend.messages import Needs
from search.backend.pool import Pool
from search.backend.ray.joining import join_cluster

RAY_ABOVE_SECONDS = 10.0
"""Ray's start costs several seconds, so a shorter search ends sooner without it."""
PRIVATE_RAY_ABOVE_SECONDS = 30.0
"""A private Ray brings no more CPUs, so it waits for a search in which its start is a small part."""
SECONDS_A_WARM_UP_SECOND = 5


def worth_ray(seconds_left: float, warm_up: float = 0.0) -> bool:
    """Its workers must also repeat any warm-up that local ones do."""
    least = RAY_ABOVE_SECONDS if users_ray() else PRIVATE_RAY_ABOVE_SECONDS
    return seconds_left > least + SECONDS_A_WARM_UP_SECOND * warm_up


def users_ray() -> str | None:
    """Its address. Ray is not imported to ask: a program that has not imported it has started none."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized() or ray.util.client.ray.is_connected():
        return None
    return ray.get_runtime_context().gcs_address


def take_up_ray(
    pool: Pool, address: str | None, needs: Needs, most_workers: int | None, say: Callable[[str], None]
) -> None:
    """The cluster at the address, or else the user's own Ray, or else a private one."""
    if address := address or users_ray():
        join_cluster(address, needs, say)
    pool.start_ray(address, most_workers)
