"""The process that runs Ray Tune for a driver."""

import os
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from search.backend.job import import_all
from search.backend.local.launcher import ONE_THREAD, end_processes
from search.backend.messages import USER_KEY, Joined, Line, Needs, Problem
from search.backend.ray.joining import is_loopback, split_address, user_name
from search.backend.ray.private_ray import SETTINGS, start_private_ray
from search.errors import RunError
from spaces.errors import InputError

if TYPE_CHECKING:
    from search.backend.ray.nodes import Nodes

CLUSTER_SETTINGS = {"RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1", "RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}


def on_this_machine(driver: Connection, cpus: int, folder: Path) -> None:
    with _to_the_end(line := Line(driver)):
        start_private_ray(cpus, folder, driver.fileno())
        _run_tune(line, None, folder)


def on_cluster(driver: Connection, head: str, code: Path, needs: Needs, folder: Path, settings: dict[str, str]) -> None:
    with _to_the_end(line := Line(driver)):
        os.environ.update(settings)
        _join(head, code)
        from search.backend.ray.nodes import Nodes, watch_head

        _beside(line, lambda: watch_head(head))
        threading.Thread(target=import_all, args=(["ray.tune"],)).start()  # The check mostly waits for the nodes.
        (nodes := Nodes(needs, line.say)).check()
        line.send(Joined())
        _run_tune(line, nodes, folder)


def _run_tune(line: Line, nodes: "Nodes | None", folder: Path) -> None:
    from search.backend.ray.trials import TrialManager

    manager = TrialManager(line, nodes)
    _beside(line, manager.follow_driver)
    if nodes:
        _beside(line, lambda: nodes.watch(manager.give_up))
    manager.run_tune(folder)


def _join(head: str, code: Path) -> None:
    os.environ.update(SETTINGS | CLUSTER_SETTINGS)
    if is_loopback(split_address(head)[0]):  # or Ray looks for another address by routing towards a public one
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.chdir(code)  # workers import first from this path, so it must not be that of an older copy of the project
    import ray
    from ray.exceptions import AuthenticationError
    from ray.job_config import JobConfig

    environment = {"py_modules": sorted(map(str, code.iterdir())), "env_vars": ONE_THREAD | SETTINGS}
    job = JobConfig(metadata={USER_KEY: user_name()})
    try:
        ray.init(address=head, log_to_driver=False, runtime_env=environment, job_config=job)
    except AuthenticationError:
        raise InputError(
            f"The token for the cluster at {head} is missing or wrong. Put the cluster's token in RAY_AUTH_TOKEN "
            "or in ~/.ray/auth_token. If it was started without one, set RAY_AUTH_MODE=disabled."
        ) from None


def _beside(line: Line, duty: Callable[[], None]) -> None:
    threading.Thread(target=_to_the_end(line)(duty), daemon=True).start()


@contextmanager
def _to_the_end(line: Line) -> Iterator[None]:
    """However the block ends, this process does too. Our trials die with it, on a cluster as well."""
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        text = str(error) if isinstance(error, InputError | RunError) else f"Ray failed: {error!r}"
        with suppress(OSError):
            line.send(Problem(text, isinstance(error, InputError)))
    finally:
        end_processes(os.getpid())
        os._exit(0)
