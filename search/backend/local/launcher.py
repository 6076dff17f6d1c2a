"""The clean process that local workers and Ray are forked from.

It imports the model libraries once, while the driver reads the table, so a worker starts in milliseconds. It keeps
thread limits and Ray's settings out of the user's process. And when the driver ends, however it ends, it removes
every process and temporary file of the search.
"""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name

import psutil

from search.backend.channels import hand_over, take_over
from search.backend.job import import_all

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
MACOS_FORKS = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
"""Without this, macOS aborts a forked worker that is the first to use one of its system frameworks."""
LONGEST_TEMP_PATH = 20
"""Ray's sockets lie deep in our folder, and a socket's path is limited to about 104 bytes."""


class Launcher:
    def __init__(self) -> None:
        base = tempfile.gettempdir()
        self.folder = Path(tempfile.mkdtemp(prefix="search-", dir=base if len(base) <= LONGEST_TEMP_PATH else "/tmp"))
        self.owner, self.lock = os.getpid(), threading.Lock()
        self.resting: dict[tuple[str, str | int | None], Connection] = {}
        """What one search leaves running for the next."""
        self.control, theirs = Pipe()
        path = os.pathsep.join([str(Path(__file__).parents[3]), *filter(None, sys.path)])
        with theirs, (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(self.folder)],
                env={**os.environ, **ONE_THREAD, **MACOS_FORKS, "PYTHONPATH": path, "TMPDIR": str(self.folder)},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        atexit.register(self.close)

    def preload(self, modules: Iterable[str]) -> None:
        with self.lock:
            self.control.send((None, list(modules)))

    def fork(self, target: str, *arguments: object) -> Connection:
        """Call module:function in a new process, with the other end of the connection returned and the arguments."""
        ours, theirs = Pipe()
        with self.lock:
            hand_over(self.control, (target, (os.getcwd(), sys.path, arguments)), theirs)
        return ours

    @property
    def alive(self) -> bool:
        return self.owner == os.getpid() and self.process.poll() is None

    def log_tail(self) -> str:
        return (self.folder / "log").read_text(errors="replace")[-1000:].strip()

    def close(self) -> None:
        if self.owner == os.getpid() and not self.control.closed:
            end_processes(self.process.pid)
            self.process.kill()
            self.process.wait()
            self.control.close()
            shutil.rmtree(self.folder, ignore_errors=True)


_current: list[Launcher] = []
_starting = threading.Lock()


def launcher() -> Launcher:
    """One serves every search of this process."""
    with _starting:
        if not _current or not _current[0].alive:
            close_launcher()
            _current.append(Launcher())
        return _current[0]


def close_launcher() -> None:
    while _current:
        _current.pop().close()


def end_processes(leader: int) -> None:
    """Kill all that the leader started, orphans in its session included, until none is left to start more."""
    while started := _started_by(leader):
        for process in started:
            with suppress(psutil.Error):
                process.kill()


def _started_by(leader: int) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    with suppress(psutil.Error):
        found.update(psutil.Process(leader).children(recursive=True))
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if pid != leader and os.getsid(pid) == leader:
                found.add(psutil.Process(pid))
    return {process for process in found if _running(process)}


def _running(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _serve(control: Connection, folder: str) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # children are reaped for us
    try:
        while True:
            target, details = control.recv()
            if target is None:
                import_all(details)
                continue
            with take_over(control) as connection:
                if not os.fork():
                    control.close()
                    _become(target, connection, *details)
    except (EOFError, OSError):
        end_processes(os.getpid())
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _become(target: str, connection: Connection, folder: str, path: list[str], arguments: tuple) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.chdir(folder)
        sys.path += [entry for entry in path if entry not in sys.path]
        resolve_name(target)(connection, *arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    _serve(Connection(int(sys.argv[1])), sys.argv[2])
