"""What a job runs on the cluster's head: the ordinary command, and beside it a copy of its run that can be fetched.

The command is a process of its own, so what it stored is published even if it is killed.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil

from objectives.model.model import MANIFEST as MODEL_MANIFEST
from search.errors import RunError
from search.files import replacing
from search.jobs.archive import pack, unpack
from search.jobs.order import BEGINS, EARLIER_RUN, ORDER, Order, archive_name
from search.jobs.storage import Storage
from search.libraries import differences, library_versions
from search.observer import RELAYS_PROGRESS
from search.results.folder import MODEL, RunFolder
from spaces.errors import InputError

LEAST_PAUSE_SECONDS = 3.0
PAUSE_FACTOR = 20
"""Copying takes a twentieth of the time at most."""
JOB_SETTINGS = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def main() -> int:
    # Stopping a job signals all its processes. The command ends itself; this one still has to publish.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    order = Order(**json.loads(Path(ORDER).read_text()))
    logs = _log_folder()
    run, archive = logs / order.job, logs / archive_name(order.job)
    print(f"{BEGINS}{run}", flush=True)
    if differing := differences(library_versions(), order.libraries):
        print(f"Warning: the cluster's head differs from your machine: {differing}. Its models may not load there.")
    try:
        _unpack_large_files(order.parts)
        if order.storage:
            Storage(order.storage).check_writable(order.job)
    except InputError as error:
        print(f"Error: {error}")
        return 2
    command, pause = _start(order, run), LEAST_PAUSE_SECONDS
    while not _ends_within(command, pause):
        began = time.monotonic()
        with suppress(OSError, InputError, RunError):  # the next copy may fare better, and the last one says why not
            _publish(run, archive, order, finished=False)
        pause = max(LEAST_PAUSE_SECONDS, PAUSE_FACTOR * (time.monotonic() - began))
    try:
        _name_metric(run / MODEL / MODEL_MANIFEST, order.own_names.get("metric"))
        _publish(run, archive, order, finished=True)
    except (OSError, InputError, RunError) as error:
        print(f"Error: The run could not be copied ({error}). It is in {run.name}, in Ray's log folder on the head.")
        return 1
    if _has_begun(run):
        shutil.rmtree(run, ignore_errors=True)
    return command.returncode


def _log_folder() -> Path:
    """Ray sends a job's output to a file there."""
    return next(Path(file.path).parent for file in psutil.Process().open_files() if file.fd == sys.stdout.fileno())


def _unpack_large_files(parts: list[str]) -> None:
    if not parts:
        return
    from search.backend.ray.cluster_state import take_packages  # Importing Ray would delay every other job.

    with tempfile.TemporaryFile(dir=".") as whole:
        whole.writelines(take_packages(os.environ["RAY_ADDRESS"], parts))
        try:
            with zipfile.ZipFile(whole) as packed:
                packed.extractall()
        except (zipfile.BadZipFile, OSError) as error:
            raise InputError(f"The upload could not be unpacked on the head ({error}). Submit it again.") from None


def _start(order: Order, run: Path) -> subprocess.Popen:
    if Path(EARLIER_RUN).exists():
        unpack(Path(EARLIER_RUN), run)
        arguments = ["resume", str(run)]
    else:
        arguments = ["run", f"--out={run}"]
    # Workers would inherit the job's folder, and each node would download the table a second time with it.
    settings = json.dumps({**json.loads(os.environ[JOB_SETTINGS]), "runtime_env": {}})
    return subprocess.Popen(
        [sys.executable, "-m", "search", *arguments, f"--address={os.environ['RAY_ADDRESS']}", *order.arguments],
        env={**os.environ, JOB_SETTINGS: settings, RELAYS_PROGRESS: "1"},
        stdout=subprocess.DEVNULL,  # the leaderboard is shown from the fetched run
    )


def _ends_within(command: subprocess.Popen, seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        command.wait(seconds)
    return command.returncode is not None


def _name_metric(model: Path, own_name: str | None) -> None:
    """A metric's file from outside the user's folder has another name here, which `evaluate` could not find there."""
    if own_name and model.exists():
        manifest = json.loads(model.read_text())
        manifest["metric"]["name"] = own_name
        model.write_text(json.dumps(manifest, indent=1))


def _publish(run: Path, archive: Path, order: Order, finished: bool) -> None:
    if _has_begun(run):
        with replacing(archive) as draft:
            pack(run, draft, order.own_names, finished)
        if order.storage:
            Storage(order.storage).save(order.job, archive)


def _has_begun(run: Path) -> bool:
    with suppress(InputError), RunFolder(run) as folder:
        return folder.targets is not None
    return False


if __name__ == "__main__":
    sys.exit(main())
