"""The commands around a search: how soon they answer, whether --time holds, and how they scale."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tomli_w
from sklearn.metrics import average_precision_score

from benchmarks.timing import search, timed

PLAIN_PREDICT = """
import sys, lightgbm, pandas
model = lightgbm.Booster(model_file=sys.argv[1])
pandas.DataFrame({"probability": model.predict(pandas.read_csv(sys.argv[2]).drop(columns="y"))}).to_csv(sys.argv[3])
"""
PEERS_AT_SCALE = """
import sys, flaml, lightgbm, pandas
from sklearn.metrics import average_precision_score
train, test = map(pandas.read_csv, sys.argv[1:3])
x, y = train.drop(columns="y"), train.y
automl = flaml.AutoML()
automl.fit(x, y, task="classification", metric="ap", time_budget=int(sys.argv[3]), seed=0, verbose=0)
for name, model in ("FLAML", automl), ("default LightGBM", lightgbm.LGBMClassifier(verbose=-1).fit(x, y)):
    print(name, round(average_precision_score(test.y, model.predict_proba(test.drop(columns="y"))[:, 1]), 4))
"""


def table(folder: Path, rows: int, seed: int = 0) -> Path:
    """30 columns, of which 12 matter, alone and in pairs, and 3% positives."""
    if not (path := folder / f"table-{rows}-{seed}.csv").exists():
        import pyarrow.csv

        random = np.random.default_rng(seed)
        x = random.normal(size=(rows, 30)).round(4)
        signal = x[:, :4] @ [1, -0.8, 0.5, 0.3] + x[:, 4] * x[:, 5] + np.sin(2 * x[:, 6]) + np.abs(x[:, 7])
        signal += (x[:, 8] > 1) * x[:, 9] * 1.5 - 0.5 * (x[:, 10] - x[:, 11]) ** 2 + random.logistic(size=rows) * 0.6
        frame = pd.DataFrame(x).add_prefix("x").assign(y=(signal > np.quantile(signal, 0.97)).astype(int))
        pyarrow.csv.write_csv(pyarrow.table(frame), path)
    return path


def lightgbm_grid(folder: Path, name: str, rows: int, *options: object, **params: object) -> Path:
    if not (run := folder / name).exists():
        (space := folder / f"{name}.toml").write_text(tomli_w.dumps({"family": "lightgbm", "params": params}))
        timed(search("run", table(folder, rows), "--target", "y", "--space", space, "--out", run, *options))
    return run


def show(what: str, argv: list[str]) -> None:
    print(f"{what}: {min(timed(argv).seconds for _ in range(3)):.2f} s", flush=True)


def answers(folder: Path) -> None:
    show("--help", search("--help"))
    show("spaces", search("spaces"))
    for rows in (569, 10_000):
        run = lightgbm_grid(folder, f"thousand-{rows}", rows, n_estimators=[*range(1, 101)], num_leaves=[*range(2, 12)])
        show(f"leaderboard, 1,000 candidates on {rows:,} rows", search("leaderboard", run))
        for metric in ("f1", "recall", "roc_auc"):
            show(f"  worked out again by {metric}", search("leaderboard", run, "--metric", metric))


def many(folder: Path) -> None:
    for recipes in (20, 200):
        grid = {
            "n_estimators": [*range(1, 501)],
            "num_leaves": 2,
            "learning_rate": np.linspace(0.01, 0.3, recipes).tolist(),
        }
        run = lightgbm_grid(folder, f"many-{recipes}", 500, "--folds", 2, **grid)
        print(f"leaderboard of {500 * recipes:,} candidates: {timed(search('leaderboard', run)).seconds:.2f} s")


def clock(folder: Path) -> None:
    for rows, seconds, *options in ((10_000, 30), (200_000, 15), (200_000, 6, "--space", "forest")):
        with tempfile.TemporaryDirectory() as out:
            argv = search("run", table(folder, rows), "--target", "y", "--time", seconds, "--out", out, *options)
            started, first, cpu = time.monotonic(), None, []
            with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
                for line in process.stderr:
                    first = first or (", best " in line and time.monotonic() - started)
                    if "2 Ray Tune workers" in line:
                        cpu.append((time.monotonic(), _trials_cpu(process.pid)))
            busy = f", workers {(cpu[-1][1] - cpu[0][1]) / (cpu[-1][0] - cpu[0][0]):.0%} busy" if len(cpu) > 1 else ""
            ended = f"exit {process.returncode} at {time.monotonic() - started:.1f} s"
            print(f"{rows:,} rows, --time {seconds}s", *options, f"{ended}, first row at {first or np.nan:.1f} s{busy}")


def _trials_cpu(pid: int) -> float:
    """The mean CPU seconds of the trials."""
    seconds = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            seconds += [sum(process.cpu_times()[:2])] * process.name().startswith("ray::Trial")
    return float(np.mean(seconds))


def predict(folder: Path) -> None:
    run, rows = lightgbm_grid(folder, "one", 10_000, n_estimators=100), table(folder, 1_000_000)
    ours = timed(search("predict", run, rows, "--out", folder / "ours.csv"))
    plain = timed(
        [sys.executable, "-c", PLAIN_PREDICT, next(run.glob("model/*/lightgbm.txt")), rows, folder / "plain.csv"]
    )
    print(f"predict: {ours.seconds:.1f} s, {ours.peak_mb:,.0f} MB; pandas and LightGBM: {plain.seconds:.1f} s")


def million(folder: Path) -> None:
    run, test = Path(tempfile.mkdtemp(dir=folder)), table(folder, 200_000, seed=1)
    options = ["--target", "y", "--metric", "average_precision", "--time", "5m", "--out", run]
    ours = timed(search("run", table(folder, 1_000_000), *options))
    timed(search("predict", run, test, "--out", folder / "ours.csv"))
    precision = average_precision_score(pd.read_csv(test).y, pd.read_csv(folder / "ours.csv").probability)
    print(f"ours {precision:.4f} in {ours.seconds:.0f} s and {ours.peak_mb:,.0f} MB")


def million_peers(folder: Path) -> None:
    print(
        timed(
            [sys.executable, "-c", PEERS_AT_SCALE, table(folder, 1_000_000), table(folder, 200_000, seed=1), 300]
        ).stdout
    )


def main() -> None:
    parts = {part.__name__: part for part in (answers, many, clock, predict, million, million_peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the tables and runs between calls")
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for name in arguments.parts or parts:
        parts[name](arguments.folder)


if __name__ == "__main__":
    main()
