"""Held-out quality against seconds: `run` with no options but a time limit, beside FLAML, Optuna and AutoGluon.

Every tool searches for ROC AUC on 60% of a table's rows and is judged on the rest, on one core, with the cores
working on different tables. F1 is at a cut tuned on out-of-fold predictions. The peers' time covers their search
alone; ours covers the whole command.
"""

import argparse
import io
import json
import os
import queue
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

from benchmarks import tables, tuners
from benchmarks.timing import search

TUNED_ON = ("telco", "spambase", "mammography", "adult")
"""Our settings were chosen on these alone."""
CHECKPOINTS = (10, 20, 60)
METRICS = ["roc_auc", "f1", "tpr@1%fpr"]


def peer(tool: str, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> list[dict]:
    x, found = train.drop(columns="y"), []
    for seconds, fit in getattr(tuners, tool)(x, train.y, seed, CHECKPOINTS).items():
        scores = fit(x, train.y).predict_proba(test.drop(columns="y"))[:, 1]
        found.append({"tool": tool, "seconds": seconds, **tuners.ranking_scores(test.y, scores)})
        if seconds == CHECKPOINTS[-1]:
            found[-1]["f1"] = f1_score(test.y, scores >= tuners.tuned_cut(fit, x, train.y, seed))
    return found


def autogluon(train: pd.DataFrame, test: pd.DataFrame) -> list[dict]:
    scores, cut = tuners.autogluon(train, test, CHECKPOINTS[-1])
    figures = {"f1": f1_score(test.y, scores >= cut), **tuners.ranking_scores(test.y, scores)}
    return [{"tool": "autogluon", "seconds": CHECKPOINTS[-1], **figures}]


def ours(seconds: int, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> list[dict]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        options = ["--target", "y", "--positive", 1, "--metric", "roc_auc", "--seed", seed, "--time", seconds]
        output(search("run", f"{folder}/train.csv", *options, "--out", f"{folder}/run"))
        for model in ("winner", "blend"):
            written = output(search("predict", f"{folder}/run", f"{folder}/test.csv", "--model", model))
            predicted = pd.read_csv(io.StringIO(written))
            scores = {
                "f1": f1_score(test.y, predicted.prediction),
                **tuners.ranking_scores(test.y, predicted.probability),
            }
            found.append({"tool": f"our {model}", "seconds": seconds, **scores})
    return found


def output(argv: list[str]) -> str:
    env = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(argv, env=env, check=True, capture_output=True, text=True).stdout


def one(tool: str, table: str, seed: str, core: str) -> None:
    os.sched_setaffinity(0, {int(core)})
    train, test = tables.split(table, int(seed))
    if tool == "autogluon":
        rows = autogluon(train, test)
    else:
        rows = ours(int(tool), train, test, int(seed)) if tool.isdigit() else peer(tool, train, test, int(seed))
    print(json.dumps([{"table": table, "seed": int(seed), **row} for row in rows]))


def measure(folder: Path, cases: list[tuple[str, str, int]], autogluon_python: str | None) -> None:
    cores: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def run(case: tuple[str, str, int]) -> None:
        if not (saved := folder / ("-".join(map(str, case)) + ".json")).exists():
            core, python = cores.get(), autogluon_python if case[0] == "autogluon" else sys.executable
            try:
                printed = output([python, "-m", "benchmarks.quality", str(folder), "--one", *map(str, (*case, core))])
                saved.write_text(printed.splitlines()[-1])
            finally:
                cores.put(core)

    with ThreadPoolExecutor(cores.qsize()) as pool:
        list(pool.map(run, cases))


def plot(results: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for panel, (half, own) in zip(panels, results.groupby("half"), strict=True):
        for marker, (tool, curve) in zip("vsD^o", own.groupby("tool"), strict=False):
            style = marker + ("-" if tool.startswith("our") else "--")
            panel.plot(curve.groupby("seconds").roc_auc.mean(), style, label=tool)
        panel.set(
            title=f"Tables {half}", xlabel="seconds on one core", ylabel="mean held-out ROC AUC", xticks=CHECKPOINTS
        )
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps each result, so that a second call goes on")
    parser.add_argument(
        "--tools",
        nargs="*",
        default=["flaml", "optuna", *map(str, CHECKPOINTS)],
        help="a number is ours, with those seconds",
    )
    parser.add_argument("--autogluon", metavar="PYTHON", help="run it too, with the Python of its own environment")
    parser.add_argument("--tables", nargs="+", default=list(tables.TABLES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--one", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        return one(*arguments.one)
    arguments.folder.mkdir(exist_ok=True)
    seeds = range(arguments.seeds)
    tools = arguments.tools + ["autogluon"] * bool(arguments.autogluon)
    cases = [(tool, table, seed) for seed in seeds for tool in tools for table in arguments.tables]
    measure(arguments.folder, cases, arguments.autogluon)
    results = pd.DataFrame(row for file in arguments.folder.glob("*.json") for row in json.loads(file.read_text()))
    results = results[results.table.isin(arguments.tables) & results.seed.isin(seeds)]
    results["half"] = results.table.isin(TUNED_ON).map({True: "tuned on", False: "not tuned on"})
    print(results.pivot_table("roc_auc", ["tool", "seconds"], "table").round(4).to_string())
    print(
        results.groupby(["half", "tool", "seconds"])
        .agg({**dict.fromkeys(METRICS, "mean"), "seed": "size"})
        .round(4)
        .to_string()
    )
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
