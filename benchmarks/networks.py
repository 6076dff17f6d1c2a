"""`mlp-grid` against a Keras loop, and a worker's memory over many networks.

    python -m benchmarks.networks small|large|memory

The Keras loop is an expert's: one single-threaded process a core, one fit for all the epoch counts of a recipe, and
whichever of WAYS is quickest for each shape. The whole loop takes too long to run, so its total is extrapolated from
the first epochs of one fit of each shape, timed with every core busy.
"""

import argparse
import json
import multiprocessing
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import tomli_w
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from benchmarks import tables
from benchmarks.timing import search, timed
from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from spaces import Space
from spaces.families import FAMILIES
from spaces.families.mlp import DEFAULTS, GRID

FOLDS = 5
CORES = len(os.sched_getaffinity(0))
LEARNER = learner_for(FAMILIES["mlp"])
WAYS = {"graph": {"steps_per_execution": 64}, "xla": {"steps_per_execution": 64, "jit_compile": True}}
# table: (the grid's epochs, how many of them a sampled Keras fit runs)
EPOCHS = {"small": (GRID["epochs"], 21), "large": ([5, 10], 4)}


def first_fold(table: str) -> Fold:
    if table == "small":
        x, y = load_breast_cancer(return_X_y=True)
        y = 1 - y
    else:
        frame = tables.load("credit")
        x, y = frame.drop(columns="y").to_numpy(float), frame.y.to_numpy()
    train, held = next(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(x, y))
    scale = StandardScaler().fit(x[train]).transform
    return Fold("binary", 2, scale(x[train]), y[train], None, scale(x[held]), (0,) * x.shape[1])


def keras_fit(fold: Fold, layers: list[int], way: str, epochs: int) -> tuple[float, float]:
    """Seconds to the end of the first epoch, and for each later one. Scoring is left out, in Keras's favour."""
    import keras

    ends = [time.perf_counter()]
    names: dict[str, Any] = {}
    exec(LEARNER.plain_code({"layers": layers, "dropout": [0.2, 0.1]}, "binary", 0), names)
    model = names["model"]
    model.compile(model.optimizer, model.loss, **WAYS[way])
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(fold.x.astype("float32"), fold.y, DEFAULTS["batch_size"], epochs, verbose=0, callbacks=[clock])
    return ends[1] - ends[0], float(np.median(np.diff(ends[1:])))


def keras_share(table: str) -> float:
    """The extrapolated seconds of one process of the Keras loop."""
    fold, (stops, sampled) = first_fold(table), EPOCHS[table]
    started = time.perf_counter()
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras_fit(first_fold("small"), [2], "graph", 3)  # what only a process's first fit pays is counted once
    seconds = time.perf_counter() - started
    fits_of_a_shape = FOLDS * Space("mlp", {**GRID, "epochs": 1, "layers": 1}).size
    for layers in GRID["layers"]:
        costs = {way: keras_fit(fold, layers, way, sampled) for way in WAYS}
        print(f"  Keras {layers}:", *(f"{way} {a:.2f} s + {b:.4f} s an epoch;" for way, (a, b) in costs.items()))
        seconds += min(first + later * (stops[-1] - 1) for first, later in costs.values()) * fits_of_a_shape / CORES
    return seconds


def whole_command(table: str, folder: Path) -> float:
    arguments: list[Any] = ["--space", "mlp-grid"]
    if table == "large":
        data, space = folder / "credit.csv", folder / "grid.toml"
        tables.load("credit").to_csv(data, index=False)
        space.write_text(tomli_w.dumps({"family": "mlp", "params": {**GRID, "epochs": EPOCHS[table][0]}}))
        arguments = [data, "--target", "y", "--space", space]
    timing = timed(search("run", *arguments, "--folds", FOLDS, "--out", folder / "run"))
    board = json.loads(timed(search("leaderboard", folder / "run", "--all", "--format", "json")).stdout)
    counts, last = board["counts"], EPOCHS[table][0][-1]
    assert counts["finished"] == Space("mlp", {**GRID, "epochs": EPOCHS[table][0]}).size, counts
    print(f"search run: {counts['finished']} candidates in {timing.seconds:.1f} s, {timing.peak_mb:.0f} MB at most")
    longest = [candidate for candidate in board["candidates"] if candidate["params"]["epochs"] == last]
    for layers in GRID["layers"]:
        seconds = np.mean([candidate["seconds"] for candidate in longest if candidate["params"]["layers"] == layers])
        print(f"  {layers}: {seconds / FOLDS / last:.5f} s an epoch")
    return timing.seconds


def compare(table: str) -> None:
    print(f"{table} table, {FOLDS} folds, {CORES} cores, epochs {EPOCHS[table][0]}")
    with tempfile.TemporaryDirectory() as folder:
        ours = whole_command(table, Path(folder))
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        theirs = np.mean(list(pool.map(keras_share, [table] * CORES)))
    print(f"Keras loop: {theirs:.0f} s (extrapolated), {theirs / ours:.1f} times as long")


def memory(networks: int = 2000, of_a_shape: int = 20) -> None:
    """Draw from far more shapes than a worker keeps compiled, so that nearly every call compiles another."""
    fold, draw = first_fold("small"), random.Random(0)
    for done in range(of_a_shape, networks + 1, of_a_shape):
        layers = [draw.randrange(4, 129, 4) for _ in range(draw.randint(1, 3))]
        fits = [Fit({"layers": layers, "dropout": draw.random() / 2}, (1, 2), fold, seed) for seed in range(of_a_shape)]
        LEARNER.train(fits)
        assert not any(fit.failure for fit in fits)
        if done % (networks // 10) == 0:
            print(f"{done:5} networks: {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*EPOCHS, "memory"])
    what = parser.parse_args().what
    memory() if what == "memory" else compare(what)
