"""Held-out error on the corpus: the default search beside AutoGluon and FLAML, each tool on one core.

    python -m benchmarks.corpus ours:60 ours:20
    python -m benchmarks.corpus autogluon:180 flaml:60 --python PEERS/bin/python
    python -m benchmarks.corpus ours:20:f1 --tables compas wilt      searches for another metric

Each result is added to benchmarks/results/corpus.jsonl as it ends, and is not measured again. Our seconds cover the
whole command; the peers' cover their `fit` alone. With no tool named, it only prints the summary.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_curve

from benchmarks import corpus_peers
from benchmarks.corpus_tables import METRICS, error, manifest, split
from benchmarks.saving import save_result, saved_results
from benchmarks.timing import search

RESULTS = Path(__file__).with_name("results") / "corpus.jsonl"
PEERS = ["autogluon:180", "flaml:60"]
THRESHOLD_METRICS = ("f1", "recall", "tpr@1%fpr")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def output(argv: list[str]) -> str:
    done = subprocess.run(argv, env=os.environ | ONE_THREAD, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{argv} exited {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def figures(task: str, y: pd.Series, scores: np.ndarray, flagged: np.ndarray | None) -> dict[str, float]:
    found = {"error": error(task, y.to_numpy(), scores)}
    if task == "binary":
        fpr, tpr, _ = roc_curve(y, scores, drop_intermediate=False)
        found |= {"f1": f1_score(y, flagged), "tpr@1%fpr": tpr[fpr <= 0.01].max(), "recall": tpr[fpr <= 0.1].max()}
        found["fpr"] = flagged[y == 0].mean()
    return found


def ours(task: str, metric: str, train: pd.DataFrame, test: pd.DataFrame, seconds: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(f"{folder}/train.parquet")
        test.to_parquet(f"{folder}/test.parquet")
        # The held-out rows are a random share, so shuffled folds are the ones that estimate their score.
        options = ["--target", "target", "--task", task, "--metric", metric, "--shuffle", "--time", seconds]
        started = time.monotonic()
        output(search("run", f"{folder}/train.parquet", *options, "--out", f"{folder}/run"))
        found = {"seconds": time.monotonic() - started}
        board = json.loads(output(search("leaderboard", f"{folder}/run", "--format", "json", "--top", 1)))
        found |= {"expected": board["expected"], "recommended": board["recommended"]}
        for model in ("winner", board["recommended"]):
            written = output(search("predict", f"{folder}/run", f"{folder}/test.parquet", "--model", model))
            predicted = pd.read_csv(io.StringIO(written))
            scores = predicted.iloc[:, 0] if task == "regression" else predicted.iloc[:, 1:].squeeze(axis=1)
            found |= figures(task, test.target, scores.to_numpy(), predicted.prediction.to_numpy())
            found.setdefault("winner_error", found["error"])
    return found


def metric_of(tool: str, table: str) -> str:
    """The one that the tool's name ends with, or else the usual one for the table's task."""
    named = tool.split(":")[2:]
    return named[0] if named else METRICS[manifest().task[table]]


def measure(tool: str, table: str) -> dict:
    task, (train, test) = manifest().task[table], split(table)
    (name, seconds), metric = tool.split(":")[:2], metric_of(tool, table)
    if name == "ours":
        return ours(task, metric, train, test, int(seconds))
    started = time.monotonic()
    scores, flagged = getattr(corpus_peers, name)(task, metric, train, test, int(seconds))
    return {"seconds": time.monotonic() - started, **figures(task, test.target, scores, flagged)}


def error_ratios(results: pd.DataFrame) -> pd.DataFrame:
    """Each tool's error over that of the better peer, on the tables that both peers have run."""
    errors = results.pivot_table("error", "table", "tool").reindex(columns=sorted({*results.tool, *PEERS}))
    errors = errors.dropna(subset=PEERS)
    ratios = errors.div(errors[PEERS].min(axis=1), axis=0)
    by_task = np.exp(np.log(ratios).groupby(manifest().task).mean())
    totals = {"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.max()}
    totals |= {"tables ahead": (ratios < 1).sum(), "tables": ratios.count()}
    return pd.concat([ratios, by_task, pd.DataFrame(totals).T])


def leads_at_a_threshold(results: pd.DataFrame) -> pd.DataFrame:
    """On the binary tables, how far each of our searches is ahead of each peer: the mean, and the number of tables."""
    found = {}
    for metric in THRESHOLD_METRICS:
        scores = results.pivot_table(metric, "table", "tool")
        for tool in (tool for tool in scores if tool.startswith("ours") and tool.split(":")[2:] in ([], [metric])):
            leads = scores[PEERS].rsub(scores[tool], axis=0).dropna()
            found[metric, tool] = {"tables": len(leads), **leads.mean(), **(leads > 0).sum().add_prefix("ahead of ")}
    return pd.DataFrame(found).T


def honesty(results: pd.DataFrame) -> pd.DataFrame:
    """`expected` against the held-out score. For a loss, the difference is a share of that score."""
    rows = []
    for run in results.dropna(subset="expected").to_dict("records"):
        metric = metric_of(run["tool"], run["table"])
        truth = 1 - run["error"] if metric == "roc_auc" else run.get(metric, run["error"])
        score, low, high = (run["expected"][name] for name in ("score", "low", "high"))
        unit = truth if metric in ("log_loss", "rmse") else 1
        rows.append({"metric": metric, "expected - truth": (score - truth) / unit, "covered": low <= truth <= high})
    by_metric = pd.DataFrame(rows).groupby("metric")
    return by_metric.mean().assign(runs=by_metric.size())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tools", nargs="*", metavar="TOOL:SECONDS[:METRIC]")
    parser.add_argument("--tables", nargs="+", help="default: the judge tables")
    parser.add_argument("--python", default=sys.executable, help="of the environment that has the peers")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {arguments.core})
    if arguments.one:
        print(json.dumps(measure(arguments.tools[0], arguments.tables[0])))
        return
    for table in arguments.tables or manifest().query("use == 'judge'").index:
        for tool in arguments.tools:
            if any((row["tool"], row["table"]) == (tool, table) for row in saved_results(arguments.results)):
                continue
            one = ["-m", __spec__.name, tool, "--one", "--tables", table, "--core", str(arguments.core)]
            found = json.loads(output([arguments.python, *one]).splitlines()[-1])
            save_result(arguments.results, {"tool": tool, "table": table, **found})
    results = pd.DataFrame(saved_results(arguments.results))
    print(*(part(results).round(3).to_string() for part in (error_ratios, leads_at_a_threshold, honesty)), sep="\n\n")


if __name__ == "__main__":
    main()
