"""The process that runs Ray Tune for a driver."""

import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from search.backend.launcher import end_processes
from search.backend.messages import Problem
from search.backend.private_ray import SETTINGS, start_private_ray
from spaces.errors import InputError


def main(driver: Connection, address: str | None, cpus: int, folder: Path) -> None:
    try:
        if address is None:
            start_private_ray(cpus, folder)
        else:
            _join(address)
        from search.backend.trials import Crew

        crew = Crew(driver, local=address is None)
        threading.Thread(target=_follow, args=(crew.follow_driver,), daemon=True).start()
        crew.run_tune(folder)
    except Exception as error:
        traceback.print_exc()
        bad_input = isinstance(error, InputError)
        with suppress(OSError):
            driver.send(Problem(str(error) if bad_input else f"Ray failed: {error!r}", bad_input))
    finally:
        _leave()


def _join(address: str) -> None:
    os.environ.update(SETTINGS)
    import ray

    ray.init(address=address, log_to_driver=False)


def _follow(until_driver_leaves: Callable[[], None]) -> None:
    try:
        until_driver_leaves()
    finally:
        _leave()


def _leave() -> None:
    """Our trials die with us, on a cluster too."""
    end_processes(os.getpid())
    os._exit(0)
