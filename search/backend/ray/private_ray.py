"""Starting a Ray that listens on loopback only and contacts nobody. It uses private names, so Ray is pinned."""

import os
import secrets
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

from search.backend.ray import fork_server

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "10000",
}
"""For any Ray that we drive. Set them before importing it."""

# The dashboard asks cloud metadata addresses what it runs on, whatever the settings.
UNWANTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")
# Its agents serve only metrics and runtime environments, and are three quarters of its start. The raylet insists on a
# process for each: `cat` ends when it does. A port of -1 means that there is no such service.
NO_AGENTS = [
    *(f"--{agent}_agent_command=cat" for agent in ("dashboard", "runtime_env")),
    *(
        f"--{name}_port=-1"
        for name in ("metrics_agent", "metrics_export", "dashboard_agent_listen", "runtime_env_agent")
    ),
]


def start_private_ray(cpus: int, folder: Path, own_descriptor: int) -> None:
    """Workers will not inherit `own_descriptor`."""
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        del os.environ[name]  # they describe some other Ray
    # Without the first, Ray finds its own address by routing towards a public one. The token keeps other users out.
    os.environ.update(SETTINGS, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_AUTH_TOKEN=secrets.token_hex(32))
    import ray.tune
    from ray._private import ray_constants, services
    from ray._private.node import Node

    fork_server.start_fork_server(folder, own_descriptor)
    ray_constants.SETUP_WORKER_FILENAME = fork_server.__file__
    skipped: dict[str, Any] = dict.fromkeys(UNWANTED_PROCESSES, lambda *args, **kwargs: None)
    start = partial(_without_agents, services.start_ray_process)
    with mock.patch.multiple(Node, **skipped), mock.patch.object(services, "start_ray_process", start):
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            log_to_driver=False,
            _temp_dir=str(folder),
        )
    _use_idle_workers()


def _without_agents(start: Callable[..., object], command: list[str], kind: str, **options: object) -> object:
    return start(command + NO_AGENTS if kind == "raylet" else command, kind, **options)


def _use_idle_workers() -> None:
    """Tune gives its trials a runtime environment, which makes Ray start new processes for them."""
    import ray
    from ray.tune.execution.class_cache import _ActorClassCache

    _ActorClassCache.get = staticmethod(cache(ray.remote))
