"""What a cluster's head keeps, where Ray has no public call for it. The pin on Ray's version covers these names."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from ray._private import state, worker
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.experimental import internal_kv

from search.backend.ray.shares import Room

NAMESPACE = b"foldsearch-claims"


def publish(key: str, value: bytes) -> None:
    internal_kv._internal_kv_put(key, value, namespace=NAMESPACE)


def withdraw(key: str) -> None:
    internal_kv._internal_kv_del(key, namespace=NAMESPACE)


def published() -> dict[str, bytes]:
    keys = internal_kv._internal_kv_list(b"", namespace=NAMESPACE)
    values = {key.decode(): internal_kv._internal_kv_get(key, namespace=NAMESPACE) for key in keys}
    return {key: value for key, value in values.items() if value}


def unused_room() -> dict[str, Room]:
    by_node = state.available_resources_per_node()
    return {node: Room(unused.get("CPU", 0), unused.get("memory", 0)) for node, unused in by_node.items()}


def memory_of_node_types() -> list[float]:
    """Of the nodes with CPUs that an autoscaler could add. A type that does not say may have any amount."""
    config = state.state.get_cluster_config()
    types = [dict(group.resources) for group in config.node_group_configs if group.max_count] if config else []
    return [resources.get("memory", math.inf) for resources in types if resources.get("CPU")]


def log_folder() -> Path:
    """This node's. It is the only folder that Ray serves over HTTP."""
    return Path(worker._global_node.get_logs_dir_path())


def take_packages(head: str, names: Iterable[str]) -> Iterator[bytes]:
    """What was uploaded through the Jobs API. Each is deleted once it is read, since it fills the head's memory."""
    client = GcsClient(address=head)
    for name in names:
        key = f"gcs://{name}".encode()
        yield client.internal_kv_get(key) or b""
        client.internal_kv_del(key, False)
