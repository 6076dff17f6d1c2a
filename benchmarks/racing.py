"""Grids of over 100 candidates on large tables: the race beside its peers, and what widening a grid costs.

    python -m benchmarks.racing DIR
    python -m benchmarks.racing DIR --cases aloi:forest --tools race gridsearchcv

Every tool is a whole command on the same numbers and folds, and searches for ROC AUC unless its name says otherwise.
Its lost score is how far its winner is behind the best of our complete grid. Each result is added to
benchmarks/results/racing.jsonl as it ends, and is not measured again.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from sklearn.model_selection import StratifiedKFold

from benchmarks.corpus_tables import CORPUS
from benchmarks.racing_peers import PEERS, Grid
from benchmarks.saving import save_result, saved_results
from benchmarks.timing import search, timed

RESULTS = Path(__file__).with_name("results") / "racing.jsonl"
CASES = (
    "eu_lapse:lightgbm",
    "bank_full:xgboost",
    "ufrgs_gpa:forest",
    "aloi:lightgbm",
    "pg15_injury:xgboost",
    "aus_auto:forest",
    "unsw_backdoor:lightgbm",
    "eu_health_hospital:xgboost",
)
ROWS = 20_000
RACES = {"race": "roc_auc", "race for f1": "f1", "race for tpr@1%fpr": "tpr@1%fpr"}
TOOLS = ("grid", *RACES, "widened", *PEERS)
BOOSTING = {"n_estimators": [25, 50, 100, 200], "learning_rate": [0.05, 0.1, 0.3]}
GRIDS: dict[str, dict[str, list]] = {
    "xgboost": {"max_depth": [2, 3, 5, 7, 9], "min_child_weight": [1.0, 10.0], **BOOSTING},
    "lightgbm": {"num_leaves": [4, 8, 16, 48, 128], "min_child_samples": [10, 100], **BOOSTING},
    "forest": {
        "min_samples_leaf": [1, 3, 10, 30, 100],
        "max_features": [0.2, 0.5],
        "max_depth": [6, 12, 24],
        "n_estimators": [10, 20, 40, 80],
    },
}
"""Each first list has five values, so adding its fourth, of about the average cost, widens a grid by a quarter."""


def write_table(name: str, rows: int, path: Path) -> None:
    """Categories become codes and gaps medians, so that every tool fits the same numbers."""
    frame = pd.read_parquet(CORPUS / f"{name}.parquet")
    frame = frame.sample(min(rows, len(frame)), random_state=0).reset_index(drop=True)
    labels, x = frame.pop("target"), {}
    for position, (_, column) in enumerate(frame.items()):
        is_number = pd.api.types.is_numeric_dtype(column)
        numbers = (column if is_number else column.astype("category").cat.codes).astype(float)
        x[f"x{position}"] = numbers.fillna(numbers.median()) + 0.5  # No tool then takes a column for codes or ids.
    y, fold = (labels == labels.value_counts().index[-1]).astype(int), np.zeros(len(frame), int)
    for number, (_, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)):
        fold[test] = number
    pd.DataFrame(x).assign(y=y, fold=fold).to_parquet(path)


class Case:
    """One family's grid on one table."""

    def __init__(self, folder: Path, family: str) -> None:
        self.folder, self.family, self.grid = folder, family, GRIDS[family]

    def measure(self, tool: str) -> dict[str, Any]:
        metric, found = RACES.get(tool, "roc_auc"), {}
        if tool in PEERS:
            self._write_space(self.grid)
            timing = timed([sys.executable, "-m", "benchmarks.racing_peers", tool, self.folder])
            seconds, winner = timing.seconds, json.loads(timing.stdout.splitlines()[-1])
        else:
            if tool == "widened":
                first, values = next(iter(self.grid.items()))
                before = self._run("narrow", {**self.grid, first: values[:3] + values[4:]}, metric)
                seconds = self._run(tool, self.grid, metric, "--from", self.folder / "narrow")
                found = {"share": seconds / before, "is_whole": self._ranking(tool) == self._ranking("grid")}
            else:
                seconds = self._run(tool, self.grid, metric, "--strategy", "race" if tool in RACES else "grid")
            winner = self._ranking(tool, metric)[0][0]
        ranking = self._ranking("grid", metric)
        _, score, tied = next(row for row in ranking if row[0] == winner)
        return {"seconds": seconds, "lost": ranking[0][1] - score, "tied": tied, **found}

    def _write_space(self, grid: Grid) -> Path:
        (space := self.folder / "space.toml").write_text(tomli_w.dumps({"family": self.family, "params": grid}))
        return space

    def _run(self, out: str, grid: Grid, metric: str, *options: object) -> float:
        shutil.rmtree(self.folder / out, ignore_errors=True)
        space = self._write_space(grid)
        table = (self.folder / "table.parquet", "--target", "y", "--fold-column", "fold", "--metric", metric)
        return timed(search("run", *table, "--space", space, "--out", self.folder / out, *options)).seconds

    def _ranking(self, out: str, metric: str = "roc_auc") -> list[tuple[dict[str, Any], float, bool]]:
        if not (self.folder / out).exists():
            self._run(out, self.grid, metric)
        printed = timed(search("leaderboard", self.folder / out, "--metric", metric, "--format", "json")).stdout
        return [(row["params"], row["score"], row["tied"]) for row in json.loads(printed)["candidates"]]


def summary(results: list[dict[str, Any]]) -> str:
    frame = pd.DataFrame(results).set_index(["case", "rows", "tool"]).sort_index()
    slow = frame.seconds.where(frame.index.get_level_values("tool") == "gridsearchcv")
    frame["sooner"] = slow.groupby(level=["case", "rows"]).transform("max") / frame.seconds
    return frame.round(4).to_string()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="keeps the tables and the runs")
    parser.add_argument("--cases", nargs="+", metavar="TABLE:FAMILY", default=CASES)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--rows", type=int, default=ROWS, help="cut each table to this many")
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    for name in arguments.cases:
        table, family = name.split(":")
        (folder := arguments.folder / f"{table}-{family}-{arguments.rows}").mkdir(parents=True, exist_ok=True)
        write_table(table, arguments.rows, folder / "table.parquet")
        for tool in arguments.tools:
            key = {"case": name, "rows": arguments.rows, "tool": tool}
            if not any(key.items() <= row.items() for row in saved_results(arguments.results)):
                save_result(arguments.results, key | Case(folder, family).measure(tool))
    print(summary(saved_results(arguments.results)))


if __name__ == "__main__":
    main()
