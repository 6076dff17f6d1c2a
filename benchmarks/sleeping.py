"""A search whose fits only sleep, so that a few cores can stand in for a cluster."""

import signal
import sys
import time
from typing import NamedTuple

import psutil

from tests.search.backend.machines import Machine, finish

FOLDS = 5
PAUSE = 8
"""Seconds for which every fit is held, to measure what the driver spends with nothing to hand out."""
SLEEPER = """
import os, socket, time
from sklearn.dummy import DummyClassifier
from spaces import Range, Space

class Sleeper(DummyClassifier):
    def __init__(self, seconds=0.0):
        super().__init__()
        self.seconds = seconds

    def fit(self, x, y):
        with open("{log}", "a") as log:
            print(socket.gethostname(), os.getpid(), time.time(), self.seconds, file=log)
        time.sleep(self.seconds + os.path.exists("{log}.pause") * {pause})
        return super().fit(x, y)

SPACE = Space(Sleeper(), dict(seconds=Range({low}, {high}, log=True)))
"""


class Fit(NamedTuple):
    host: str
    pid: int
    began: float
    seconds: float


class Sleeping:
    """A search with no end, through the real command. Only its fits are not real."""

    def __init__(self, machine: Machine, low: float, high: float, name: str = "sleeping", url: str = "") -> None:
        """With the `url` of Ray Jobs, it is submitted."""
        self.machine, self.log = machine, machine.network.folder / f"{name}.fits"
        self.log.write_text("")
        (machine.disk / f"{name}.py").write_text(SLEEPER.format(log=self.log, low=low, high=high, pause=PAUSE))
        options = (f"--space={name}.py", "--strategy=random", "--time=1h", f"--folds={FOLDS}", f"--out={name}")
        command = ("submit", f"--jobs-url={url}") if url else ("run", "--address=auto")
        self.process = machine.start_search(*command, *options)

    def fits(self) -> list[Fit]:
        rows = (line.split() for line in self.log.read_text().split("\n")[:-1])
        return [Fit(host, int(pid), float(began), float(seconds)) for host, pid, began, seconds in rows]

    def workers(self) -> int:
        if self.process.poll() is not None:
            sys.exit(self.process.communicate()[1])
        return len({fit[:2] for fit in self.fits()})

    def at_work(self) -> int:
        """The workers that began a fit in the last second."""
        return self.workers() and len({fit[:2] for fit in self.fits() if fit.began > time.time() - 1})

    def wait_until_joined(self) -> float:
        """Returns the time at which it had read its table and joined the cluster."""
        next(line for line in self.process.stderr if line.startswith("Folder:"))
        return time.time()

    def cpu_seconds(self) -> tuple[float, float]:
        """Of the driver, and of the process that runs Tune and relays for it."""
        (driver,) = psutil.Process(self.process.pid).children()
        (host,) = driver.children()[0].children()
        return sum(driver.cpu_times()[:2]), sum(host.cpu_times()[:2])

    def idle_cpu_share(self) -> float:
        """The share of a CPU that the driver and Tune use while no worker answers."""
        self.log.with_suffix(".fits.pause").touch()
        time.sleep(2)
        before = sum(self.cpu_seconds())
        time.sleep(PAUSE - 3)
        return (sum(self.cpu_seconds()) - before) / (PAUSE - 3)

    def end(self) -> None:
        psutil.Process(self.process.pid).children()[0].send_signal(signal.SIGINT)
        finish(self.process, status=130)
