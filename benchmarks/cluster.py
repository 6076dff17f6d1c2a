"""Real Ray clusters of several machines on this one. It needs root, for their namespaces.

python -m benchmarks.cluster scale        32 workers whose fits sleep: how busy they are, and the driver's cost
python -m benchmarks.cluster shares       three searches arrive on six CPUs, and one is killed
python -m benchmarks.cluster placement    memory, labels, a node with a GPU, one with a broken library, a large upload
python -m benchmarks.cluster large        a run of over 99 MiB is sent, resumed and fetched
python -m benchmarks.cluster ssh          `ray up` with examples/cluster-ssh.yaml; it needs sshd and rsync
python -m benchmarks.cluster peers        real fits against plain Ray Tune, on the same two nodes
python -m benchmarks.cluster faults       how long refusals take, and a lost node's work, and a lost head
python -m benchmarks.cluster autoscaler   Ray's autoscaler, from no CPUs, and after the search
"""

import argparse
import json
import signal
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from benchmarks.cluster_ssh import ssh
from search.results.store import Store
from tests.search.backend.machines import ROOT, Cluster, Machine, Network, finish, wait_until, why_not

WORKERS, FOLDS, WINDOW_SECONDS, PEER_SECONDS = 32, 5, 20, 30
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
        time.sleep(self.seconds)
        return super().fit(x, y)

SPACE = Space(Sleeper(), dict(seconds=Range({low}, {high}, log=True)))
"""
GROWING = """
cluster_name: growing
max_workers: 3
idle_timeout_minutes: 0.1
provider:
  type: external
  module: ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider
  head_node_id: {head}
  launch_multiple: true
  disable_node_updaters: true
  disable_launch_config_check: true
head_node_type: ray.head.default
available_node_types:
  ray.head.default: {{resources: {{CPU: 0}}, node_config: {{}}, max_workers: 0}}
  worker: {{resources: {{CPU: 1, TPU: 0, object_store_memory: 100000000}}, node_config: {{}}, max_workers: 3}}
file_mounts: {{}}
cluster_synced_files: []
initialization_commands: []
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands: []
worker_start_ray_commands: []
"""


class Fit(NamedTuple):
    host: str
    pid: int
    began: float
    seconds: float


class Sleeping:
    """A search with no end, through the real command. Only its fits are not real."""

    def __init__(self, machine: Machine, low: float, high: float, name: str = "sleeping") -> None:
        self.machine, self.log = machine, machine.network.folder / f"{name}.fits"
        self.log.write_text("")
        (machine.disk / f"{name}.py").write_text(SLEEPER.format(log=self.log, low=low, high=high))
        options = (f"--space={name}.py", "--strategy=random", "--time=1h", f"--folds={FOLDS}", f"--out={name}")
        self.process = machine.start_search("run", "--address=auto", *options)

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

    def end(self) -> None:
        psutil.Process(self.process.pid).children()[0].send_signal(signal.SIGINT)
        finish(self.process, status=130)


def two_nodes(cluster: Cluster, cpus: int) -> list[Machine]:
    machines = [cluster.add_worker(name, cpus, has_project=True) for name in ("first", "second")]
    cluster.wait()
    return machines


def scale(network: Network) -> None:
    two_nodes(cluster := Cluster(network), WORKERS // 2)
    search = Sleeping(cluster.head, 0.02, 1.0)
    wait_until(lambda: time.sleep(1) or search.workers() >= WORKERS, "every worker", seconds=600)
    time.sleep(3)
    began, before = time.time(), search.cpu_seconds()
    time.sleep(WINDOW_SECONDS)
    ended, after = time.time(), search.cpu_seconds()
    search.end()
    fits = search.fits()
    asleep = sum(max(0.0, min(ended, fit.began + fit.seconds) - max(began, fit.began)) for fit in fits)
    units = sum(began <= fit.began < ended for fit in fits) / FOLDS  # here a unit is one candidate, or less
    driver, host = ((late - early) / units for early, late in zip(before, after, strict=True))
    print(f"{WORKERS} workers spent {asleep / (WORKERS * (ended - began)):.1%} of {ended - began:.0f} s inside fits")
    print(f"{units:.0f} units of {asleep / units:.2f} s; each cost the driver {driver * 1e3:.1f} ms of CPU", end="")
    print(f" and its Tune process {host * 1e3:.1f} ms")
    for seconds in (0.25, 1.0):
        print(f"Projection: with units of {seconds} s, one core feeds {seconds / (driver + host):.0f} CPUs")


def shares(network: Network, cpus: int = 6) -> None:
    two_nodes(cluster := Cluster(network), cpus // 2)
    searches: list[Sleeping] = []

    def settle() -> float:
        share = cpus // len(searches)
        wait_until(lambda: time.sleep(0.2) or all(one.at_work() == share for one in searches), "equal shares", 300)
        return time.time()

    def busy(began: float, ended: float) -> str:
        fits = [fit for search in searches for fit in search.fits()]
        asleep = sum(max(0.0, min(ended, fit.began + fit.seconds) - max(began, fit.began)) for fit in fits)
        return f"{asleep / (cpus * (ended - began)):.1%} busy"

    for name in ("first", "second", "third"):
        began = time.time()
        searches.append(Sleeping(cluster.head, 0.2, 0.3, name))
        joined, settled = searches[-1].wait_until_joined(), settle()
        time.sleep(8)
        print(
            f"The {name} search joined after {joined - began:.1f} s and had its share {settled - joined:.1f} s later. "
            f"The cluster was {busy(joined, settled)} meanwhile, and then {busy(settled, time.time())}."
        )
    print(cluster.head.search("jobs", f"--jobs-url={cluster.jobs_url}").stdout, end="")
    psutil.Process(searches.pop(0).process.pid).children()[0].kill()
    killed = time.time()
    print(f"The others had a killed search's CPUs at work after {settle() - killed:.1f} s.")
    cost = [sum(searches[0].cpu_seconds()), len(searches[0].fits())]
    time.sleep(10)
    seconds, fits = sum(searches[0].cpu_seconds()) - cost[0], len(searches[0].fits()) - cost[1]
    print(f"Over 10 s and {fits} fits, a search's driver and Tune used {seconds:.2f} s of CPU.")


def placement(network: Network) -> None:
    """Ray is only told of the GPU and of the nodes' small memory."""
    cluster, laptop = Cluster(network), network.add("laptop")
    (broken := network.folder / "broken" / "lightgbm").mkdir(parents=True)
    (broken / "__init__.py").write_text("raise OSError('libgomp.so.1 is missing')")
    small = "--memory=350000000"
    cluster.add_worker("plain", 2, options=[small])
    cluster.add_worker("gpu", 1, options=[small, "--num-gpus=1", "--labels=kind=gpu"])
    cluster.add_worker("faulty", 1, options=[small], env={"PYTHONPATH": str(broken.parent)})
    cluster.wait()
    (cluster.head.disk / "lgb.toml").write_text('family = "lightgbm"\n[params]\nnum_leaves = [3, 4, 5, 6, 7, 8]\n')
    for name, options in (("any", ["--space=lgb.toml"]), ("labelled", ["--space=lgb.toml", "--node-label=kind=gpu"])):
        said = cluster.head.search("run", "--address=auto", "--folds=2", f"--out={name}", *options).stderr
        with closing(Store(cluster.head.disk / name / "results.sqlite")) as store:
            print(name, sorted({(record.status, record.worker) for record in store.records()}))
        print(*(line for line in said.splitlines() if line.startswith(("Cluster", "Warning: node"))), sep="\n")
    table = pd.DataFrame(np.random.default_rng(0).random((70_000, 200))).add_prefix("x")
    table.to_parquet(large := laptop.disk / "large.parquet", use_dictionary=False)
    submit = ("submit", f"--jobs-url={cluster.jobs_url}", large.name, "--target=x0", "--space=tree", "--shuffle")
    print(f"{large.stat().st_size / 2**20:.0f} MiB sent:", laptop.search(*submit, status=2).stderr.splitlines()[-1])


def large(network: Network) -> None:
    cluster, laptop = Cluster(network), network.add("laptop")
    cluster.add_worker("only", 1)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 3)), columns=["a", "b", "y"])
    table.assign(y=table.a + table.y).to_parquet(laptop.disk / "table.parquet")
    (laptop.disk / "ridge.toml").write_text(f'family = "logistic"\n[params]\nC = {list(range(1, 53))}\n')
    options = ("--target=y", "--space=ridge.toml", "--folds=2", "--shuffle", "--candidates=50", "--backend=inline")
    laptop.search("run", "table.parquet", *options, "--out=run")
    size = (laptop.disk / "run" / "results.sqlite").stat().st_size
    cluster.wait()
    laptop.search("submit", f"--jobs-url={cluster.jobs_url}", "--resume=run", "--candidates=52")
    with closing(Store(laptop.disk / "run" / "results.sqlite")) as store:
        workers = Counter(record.worker.partition("/")[0] for record in store.records())
    print(f"A run of {size / 2**20:.0f} MiB came back with these candidates, by where they were fitted: {workers}")


def peers(network: Network) -> None:
    two_nodes(cluster := Cluster(network), cpus=1)

    def ours(out: str, *options: str) -> tuple[float, list]:
        began = time.monotonic()
        cluster.head.search("run", "--address=auto", "--folds=10", "--metric=roc_auc", f"--out={out}", *options)
        with closing(Store(cluster.head.disk / out / "results.sqlite")) as store:
            return time.monotonic() - began, [record for record in store.records() if record.status == "finished"]

    def theirs(kind: str, seconds: int) -> list[float]:
        peer = (sys.executable, "-m", "benchmarks.plain_tune", kind, seconds, cluster.address, time.time())
        out = cluster.head.start(*peer, env={"PYTHONPATH": str(ROOT)}).communicate()[0]
        return json.loads(out.splitlines()[-1])

    seconds, grid = ours("grid", "--space=xgboost-grid")
    ends = theirs("grid", 20)
    # The first quarter is left out of its pace, as its workers were still starting.
    skipped = len(ends) // 4
    whole = ends[-1] + (len(grid) - len(ends)) * (ends[-1] - ends[skipped]) / (len(ends) - 1 - skipped)
    print(f"Grid of {len(grid)}, 10 folds: {seconds:.1f} s. Plain Tune did {len(ends)} in {ends[-1]:.1f} s,")
    print(f"  which projects to {whole:.0f} s: {whole / seconds:.1f} times ours")

    _, tpe = ours("tpe", "--space=xgboost", "--strategy=tpe", f"--time={PEER_SECONDS}s")
    count, recipes = len(theirs("optuna", PEER_SECONDS)), len({record.recipe for record in tpe})
    print(f"In {PEER_SECONDS} s, tpe finished {len(tpe)} candidates of {recipes} recipes, and OptunaSearch {count}:")
    print(f"  {len(tpe) / count:.1f} times the candidates, {recipes / count:.1f} times the recipes")


def faults(network: Network) -> None:
    cluster, laptop = Cluster(network), network.add("laptop")
    run, submit = ("run", f"--address={cluster.address}"), ("submit", f"--jobs-url={cluster.jobs_url}")
    wrong = {"RAY_AUTH_TOKEN": "wrong"}
    for case, machine, command, env in [
        ("run, no CPUs", cluster.head, run, {}),
        ("run, wrong token", cluster.head, run, wrong),
        ("run, not on a node", laptop, run, {}),
        ("submit, no CPUs", laptop, submit, {}),
        ("submit, wrong token", laptop, submit, wrong),
    ]:
        began = time.monotonic()
        said = machine.search(*command, env=env, status=2).stderr.splitlines()[-1]
        print(f"{case}: {time.monotonic() - began:.1f} s. {said}")

    lost, kept = two_nodes(cluster, cpus=1)
    search = Sleeping(kept, 0.1, 0.3)
    wait_until(lambda: search.workers() == 2, "both nodes")
    cut = time.time()
    lost.power_off()
    stranded = [fit for fit in search.fits() if fit.host == lost.host][-1]
    again = wait_until(lambda: [fit for fit in search.fits() if fit.began > cut and fit[3] == stranded[3]], "its work")
    print(f"A lost node's fit began again on {again[-1].host} after {again[-1].began - cut:.1f} s")
    cut = time.time()
    cluster.head.power_off()
    said = finish(search.process, status=1).stderr.splitlines()[-1]
    print(f"A lost head ended the run after {time.time() - cut:.1f} s. {said}")


def autoscaler(network: Network) -> None:
    """Ray's provider for tests starts each node as processes of one machine, on its loopback."""
    machine = network.add("only")
    head = "f" * 51 + "00000"  # the id that this provider expects
    (machine.disk / "growing.yaml").write_text(GROWING.format(head=head))
    env = {"RAY_FAKE_CLUSTER": "1", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_enable_autoscaler_v2": "1"}
    env |= {
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": head,
        "RAY_CLOUD_INSTANCE_ID": head,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    }
    options = (
        "--head",
        "--node-ip-address=127.0.0.1",
        "--include-dashboard=false",
        "--autoscaling-config=growing.yaml",
    )
    starting = machine.start_ray(*options, cpus=0, env=env)
    assert starting.wait() == 0, (machine.disk / "ray.log").read_text()

    began, search = time.monotonic(), Sleeping(machine, 0.1, 0.3)
    for count in (1, 3):
        wait_until(lambda count=count: search.workers() >= count, "the autoscaler", 180)
        print(
            f"{search.workers()} at work, on {raylets(machine) - 1} added nodes, after {time.monotonic() - began:.0f} s"
        )
    search.end()
    began = time.monotonic()
    wait_until(lambda: raylets(machine) == 1, "the nodes to go")
    print(f"They were gone {time.monotonic() - began:.0f} s after the search ended, with an idle limit of 6 s")


def raylets(machine: Machine) -> int:
    count = 0
    for process in machine.processes():
        with suppress(psutil.Error):
            count += process.name() == "raylet" and process.status() != psutil.STATUS_ZOMBIE
    return count


if __name__ == "__main__":
    every = (scale, shares, placement, large, ssh, peers, faults, autoscaler)
    scenarios = {scenario.__name__: scenario for scenario in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenario", choices=scenarios)
    chosen = scenarios[parser.parse_args().scenario]
    if reason := why_not():
        sys.exit(f"Cannot run here: {reason}.")
    with Network() as made:
        chosen(made)
