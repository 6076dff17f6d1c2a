"""Searches inside someone's own program. Each program is a process of its own, as its state is what is tested."""

import subprocess
import sys

import pytest

START = """
import logging, os, random, signal, sys, warnings
import numpy as np, psutil
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
import search
from search.results.folder import RunFolder

x, y = make_classification(200, 6, random_state=0)
tree, depths = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3]}

def workers_of(result):
    with RunFolder(result.folder) as run:
        return {record.worker for record in run.store.records()}

def raylets():
    return [child.pid for child in psutil.Process().children(recursive=True) if child.name() == "raylet"]
"""


@pytest.fixture
def program(tmp_path, pytestconfig):
    def run(code):
        (file := tmp_path / "program.py").write_text(
            f"import sys; sys.path.append({str(pytestconfig.rootpath)!r}){START}{code}"
        )
        done = subprocess.run([sys.executable, file], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_nothing_of_the_program_is_changed_and_one_ray_serves_every_search(program):
    said = program("""
import optuna
def state():
    loggers = [logging.getLogger(name) for name in (None, "optuna")]
    return {
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)],
        "environment": dict(os.environ),
        "logging": [(logger.level, list(logger.handlers)) for logger in loggers],
        "random": (random.getstate(), repr(np.random.get_state())),
        "place": (os.getcwd(), list(sys.path)),
    }
before, started = state(), []
for seed in range(2):
    found = search.run(x, y, space="tree", strategy="tpe", candidates=12, folds=2, seed=seed, backend="ray", cpus=1)
    assert all(worker.startswith("ray/") for worker in workers_of(found))
    started.append(raylets())
on_ray = search.SearchCV(tree, depths, backend="ray").fit(x, y)
assert on_ray.best_score_ == search.SearchCV(tree, depths).fit(x, y).best_score_
assert len(started[0]) == 1 and started[0] == started[1] == raylets()
print([name for name, value in state().items() if value != before[name]], "ray" in sys.modules)
""")
    assert said == "[] False\n"


def test_a_ray_that_the_program_started_is_used_and_left_running(program):
    said = program("""
import secrets, tempfile
from unittest import mock
from search.backend.ray.private_ray import SETTINGS, UNWANTED_PROCESSES
search.SearchCV(tree, depths, n_jobs=2).fit(x, y)  # so that our workers' parent is older than Ray's token
os.environ.update(SETTINGS, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_AUTH_TOKEN=secrets.token_hex(32))
import ray
from ray._private.node import Node
offline = mock.patch.multiple(Node, **dict.fromkeys(UNWANTED_PROCESSES, lambda *args, **kwargs: None))
with offline, tempfile.TemporaryDirectory(dir="/tmp") as folder:
    ray.init("local", num_cpus=1, resources={"TPU": 0}, include_dashboard=False, _temp_dir=folder)
    own, node = raylets(), ray.get_runtime_context().get_node_id()
    found = search.run(x, y, space=search.Space("tree", depths), folds=2, backend="ray", progress=False)
    assert {worker.split("/")[1] for worker in workers_of(found)} == {node[:8]}
    def on_node(model, x, y):
        import ray
        return ray.is_initialized() and ray.get_runtime_context().get_node_id() == node
    assert search.SearchCV(tree, depths, scoring=on_node, backend="ray").fit(x, y).best_score_ == 1
    print(raylets() == own, ray.get(ray.remote(lambda: "alive").remote(), timeout=60))
    ray.shutdown()
""")
    assert said == "True alive\n"


def test_an_interrupt_keeps_what_had_finished_and_the_next_search_works(program):
    said = program("""
from search.console import Console
def interrupt_after_a_result(self, progress):
    if progress.finished:
        os.kill(os.getpid(), signal.SIGINT)
Console.progress = interrupt_after_a_result
try:
    search.run(x, y, space="tree", strategy="random", time="10m", backend="inline", out="run")
except KeyboardInterrupt as interrupt:
    print(*interrupt.__notes__)
kept = search.load("run", data=x, target=y)
print(len(kept.leaderboard) > 0, len(kept.predict(x)), search.SearchCV(tree, depths, n_jobs=2).fit(x, y).n_splits_)
""")
    assert said == "What had finished is kept: search.load('run')\nTrue 200 5\n"
