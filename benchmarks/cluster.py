"""Real Ray clusters of several machines on this one. It needs root, for their namespaces.

python -m benchmarks.cluster scale        32 workers whose fits sleep: how busy they are, and the driver's cost
python -m benchmarks.cluster shares       three searches arrive on six CPUs, and one is killed
python -m benchmarks.cluster submitted    the same through `submit`
python -m benchmarks.cluster memory       a million rows on a node with four CPUs and memory for fewer workers
python -m benchmarks.cluster storage      a job keeps its run in S3 storage, and the head is lost; it needs minio
python -m benchmarks.cluster placement    memory, labels, a node with a GPU, one with a broken library, a large upload
python -m benchmarks.cluster large        a run of over 99 MiB is sent, resumed and fetched
python -m benchmarks.cluster ssh          `ray up` with examples/cluster-ssh.yaml; it needs sshd and rsync
python -m benchmarks.cluster peers        real fits against plain Ray Tune, on the same two nodes
python -m benchmarks.cluster faults       how long refusals take, and a lost node's work, and a lost head
python -m benchmarks.cluster autoscaler   Ray's autoscaler, from no CPUs, and after the search
"""

import argparse
import json
import sys
import time
from contextlib import closing

import psutil

from benchmarks.cluster_data import large, memory, placement, storage
from benchmarks.cluster_ssh import ssh
from benchmarks.sleeping import FOLDS, Sleeping
from search.results.store import Store
from tests.search.backend.machines import ROOT, Cluster, Machine, Network, finish, wait_until, why_not

WORKERS, WINDOW_SECONDS, PEER_SECONDS = 32, 20, 30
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
    idle = search.idle_cpu_share()
    search.end()
    fits = search.fits()
    asleep = sum(max(0.0, min(ended, fit.began + fit.seconds) - max(began, fit.began)) for fit in fits)
    units = sum(began <= fit.began < ended for fit in fits) / FOLDS  # here a unit is one candidate, or less
    driver, host = ((late - early) / units for early, late in zip(before, after, strict=True))
    print(f"{WORKERS} workers spent {asleep / (WORKERS * (ended - began)):.1%} of {ended - began:.0f} s inside fits")
    print(f"{units:.0f} units of {asleep / units:.2f} s; each cost the driver {driver * 1e3:.1f} ms of CPU", end="")
    print(f" and its Tune process {host * 1e3:.1f} ms")
    added = driver + host - idle * (ended - began) / units
    print(f"With no answers they use {idle:.1%} of a CPU, so each unit adds {added * 1e3:.1f} ms")
    print(f"Projection: with units of 1 s, 500 workers take {idle + 500 * added:.2f} of a CPU")


def shares(network: Network, cpus: int = 6, through_submit: bool = False) -> None:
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
        searches.append(Sleeping(cluster.head, 0.2, 0.3, name, cluster.jobs_url * through_submit))
        joined, settled = searches[-1].wait_until_joined(), settle()
        time.sleep(8)
        print(
            f"The {name} search joined after {joined - began:.1f} s and had its share {settled - joined:.1f} s later. "
            f"The cluster was {busy(joined, settled)} meanwhile, and then {busy(settled, time.time())}."
        )
    print(cluster.head.search("jobs", f"--jobs-url={cluster.jobs_url}").stdout, end="")
    first = searches.pop(0)
    drivers = (one for one in cluster.head.named("python") if one.cmdline()[1:4] == ["-m", "search", "run"])
    min(
        drivers if through_submit else psutil.Process(first.process.pid).children(), key=psutil.Process.create_time
    ).kill()
    killed = time.time()
    print(f"The others had a killed search's CPUs at work after {settle() - killed:.1f} s.")


def submitted(network: Network) -> None:
    shares(network, through_submit=True)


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
        added = len(machine.named("raylet")) - 1
        print(f"{search.workers()} at work, on {added} added nodes, after {time.monotonic() - began:.0f} s")
    search.end()
    began = time.monotonic()
    wait_until(lambda: len(machine.named("raylet")) == 1, "the nodes to go")
    print(f"They were gone {time.monotonic() - began:.0f} s after the search ended, with an idle limit of 6 s")


if __name__ == "__main__":
    every = (scale, shares, submitted, placement, memory, large, storage, ssh, peers, faults, autoscaler)
    scenarios = {scenario.__name__: scenario for scenario in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenario", choices=scenarios)
    chosen = scenarios[parser.parse_args().scenario]
    if reason := why_not():
        sys.exit(f"Cannot run here: {reason}.")
    with Network() as made:
        chosen(made)
