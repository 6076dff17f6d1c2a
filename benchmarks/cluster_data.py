"""The scenarios of `benchmarks.cluster` about where tables and runs go."""

import json
import secrets
import shutil
import time
from collections import Counter
from contextlib import closing

import numpy as np
import pandas as pd

from benchmarks.inputs import SHAPES, generate
from benchmarks.timing import megabytes
from search.results.store import Store
from tests.search.backend.machines import Cluster, Network, finish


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


def memory(network: Network, offered: int = 2_700_000_000) -> None:
    """The node only declares its limit, so the workers' real use is measured against it."""
    node = (cluster := Cluster(network)).add_worker("small", 4, options=[f"--memory={offered}"])
    generate(SHAPES["1,000,000 rows"]).to_parquet(cluster.head.disk / "table.parquet")
    for family, params in (("lightgbm", "n_estimators = 20"), ("xgboost", "n_estimators = 20"), ("logistic", "")):
        (cluster.head.disk / f"{family}.toml").write_text(f'family = "{family}"\n[params]\n{params}\n')
    cluster.wait()
    spaces = [f"--space={path.name}" for path in cluster.head.disk.glob("*.toml")]
    search = cluster.head.start_search("run", "table.parquet", "--target=y", *spaces, "--address=auto", "--folds=3")
    workers, peak = 0, 0.0
    while search.poll() is None:
        trials = node.named("ray::Trial")
        workers, peak = max(workers, len(trials)), max(peak, sum(megabytes(trial.pid) for trial in trials))
        time.sleep(0.2)
    print(*(line for line in finish(search).stderr.splitlines() if line.startswith("Cluster")))
    print(f"At most {workers} workers ran, and together they used {peak:,.0f} MB of the {offered / 1e6:,.0f} offered.")


def storage(network: Network) -> None:
    cluster_env = {"AWS_ACCESS_KEY_ID": "benchmark", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
    cluster_env["AWS_EC2_METADATA_DISABLED"] = "true"
    (store := network.add("store")).run("mkdir", "-p", "objects/bucket")
    server_env = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), cluster_env.values(), strict=False))
    store.start(shutil.which("minio"), "server", "--quiet", "objects", env=server_env | {"MINIO_UPDATE": "off"})
    place = f"--storage=s3://bucket/runs?endpoint_override={store.ip}:9000&scheme=http&region=us-east-1"
    cluster, laptop = Cluster(network, env=cluster_env), network.add("laptop")
    cluster.add_worker("only", 1)
    cluster.wait()
    options = ("--space=tree", "--candidates=5", "--out=sent", place)
    laptop.search("submit", f"--jobs-url={cluster.jobs_url}", *options)
    job = json.loads((laptop.disk / "sent" / "job.json").read_text())["job"]
    cluster.head.power_off()
    laptop.search("fetch", place, job, "--out=rescued", env=cluster_env)
    boards = [laptop.search("leaderboard", run, "--format=csv").stdout for run in ("sent", "rescued")]
    print(f"Without the head, {len(boards[1].splitlines()) - 1} rows came back. The same: {boards[0] == boards[1]}")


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
