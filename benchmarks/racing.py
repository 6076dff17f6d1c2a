"""Grids of over 100 candidates on large tables: the race beside its peers, and what widening a grid costs.

    python -m benchmarks.racing --families lightgbm xgboost forest
    python -m benchmarks.racing --replay --rows 20000 --families lightgbm-small

Every tool is a whole command on the same numbers and folds. Its lost score is how far its winner is behind the best in
our complete grid. --replay times nothing: it races the stored predictions of one complete grid under each metric.
Each result is added to a file in benchmarks/results as it ends, and is not measured again.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from sklearn.model_selection import PredefinedSplit, StratifiedKFold

from benchmarks.corpus_tables import CORPUS
from benchmarks.racing_peers import PEERS, Grid, estimator_of
from benchmarks.saving import save_result, saved_results
from benchmarks.timing import search, timed

RESULTS = Path(__file__).with_name("results")
TABLES = (
    "eu_lapse",
    "bank_full",
    "aloi",
    "unsw_backdoor",
    "pg15_injury",
    "eu_health_hospital",
    "ufrgs_gpa",
    "aus_auto",
)
METRICS = ("roc_auc", "f1", "tpr@1%fpr")
BOOSTING = {"n_estimators": [50, 100, 200, 400], "learning_rate": [0.03, 0.1, 0.3]}
GRIDS: dict[str, dict[str, list]] = {
    "xgboost": {"max_depth": [2, 3, 5, 7, 9], "min_child_weight": [1.0, 10.0], **BOOSTING},
    "lightgbm": {"num_leaves": [4, 8, 16, 48, 128], "min_child_samples": [10, 100], **BOOSTING},
    "forest": {
        "min_samples_leaf": [1, 3, 10, 30, 100],
        "max_features": [0.2, 0.5],
        "max_depth": [6, 12, 24],
        "n_estimators": [25, 50, 100, 200],
    },
    "lightgbm-small": {
        "num_leaves": [2, 4, 8, 16, 32],
        "min_child_samples": [10, 100],
        "learning_rate": [0.03, 0.1, 0.3],
        "n_estimators": [10, 20, 40, 80],
    },
    "lightgbm-smoke": {"num_leaves": [2, 3, 4, 8, 16], "n_estimators": [3, 10]},
}
"""A grid's name starts with its family. Its first list has five values, so the last of them widens it by a quarter."""


def write_table(name: str, rows: int | None, path: Path) -> None:
    """Categories become codes and gaps medians, so that every tool fits the same numbers."""
    frame = pd.read_parquet(CORPUS / f"{name}.parquet")
    frame = frame.sample(min(rows or len(frame), len(frame)), random_state=0).reset_index(drop=True)
    labels, x = frame.pop("target"), {}
    for position, (_, column) in enumerate(frame.items()):
        is_number = pd.api.types.is_numeric_dtype(column)
        numbers = (column if is_number else column.astype("category").cat.codes).astype(float)
        x[f"x{position}"] = numbers.fillna(numbers.median()) + 0.5  # No tool then takes a column for codes or ids.
    y, fold = (labels == labels.value_counts().index[-1]).astype(int), np.zeros(len(frame), int)
    for number, (_, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)):
        fold[test] = number
    pd.DataFrame(x).assign(y=y, fold=fold).to_parquet(path)


def run_ours(folder: Path, out: str, family: str, grid: Grid, *options: object) -> float:
    (space := folder / f"{out}.toml").write_text(tomli_w.dumps({"family": family, "params": grid}))
    table = (folder / "table.parquet", "--target", "y", "--fold-column", "fold", "--metric", "roc_auc")
    return timed(search("run", *table, "--space", space, "--out", folder / out, *options)).seconds


def candidates_of(run: Path) -> list[dict[str, Any]]:
    return json.loads(timed(search("leaderboard", run, "--format", "json")).stdout)["candidates"]


def timings(folder: Path, name: str, known: dict[str, dict]) -> Iterator[dict[str, Any]]:
    """`known` holds the results that are already saved, by tool."""
    family, grid = name.partition("-")[0], GRIDS[name]
    if "grid" not in known:
        seconds = run_ours(folder, "grid", family, grid)
        ranking = [[row["params"], row["score"], row["tied"]] for row in candidates_of(folder / "grid")]
        yield (whole := {"tool": "grid", "seconds": seconds, "lost": 0.0, "tied": True, "ranking": ranking})
        known = {**known, "grid": whole}
    ranking = known["grid"]["ranking"]

    def judged(tool: str, seconds: float, winner: dict[str, Any]) -> dict[str, Any]:
        _, score, tied = next(row for row in ranking if row[0] == winner)
        return {"tool": tool, "seconds": seconds, "lost": ranking[0][1] - score, "tied": tied}

    if "race" not in known:
        seconds = run_ours(folder, "race", family, grid, "--strategy", "race")
        yield judged("race", seconds, candidates_of(folder / "race")[0]["params"])
    if "widened" not in known:
        first, values = next(iter(grid.items()))
        before = run_ours(folder, "narrow", family, {**grid, first: values[:-1]})
        seconds = run_ours(folder, "widened", family, grid, "--from", folder / "narrow")
        found = [[row["params"], row["score"], row["tied"]] for row in candidates_of(folder / "widened")]
        yield judged("widened", seconds, found[0][0]) | {"share": seconds / before, "is_whole": found == ranking}
    for peer in (peer for peer in PEERS if peer not in known):
        timing = timed([sys.executable, "-m", "benchmarks.racing", "--families", name, "--peer", peer, folder])
        yield judged(peer, timing.seconds, json.loads(timing.stdout.splitlines()[-1]))


def run_peer(peer: str, name: str, folder: Path) -> dict[str, Any]:
    frame = pd.read_parquet(folder / "table.parquet")
    y, splits = frame.pop("y").to_numpy(), list(PredefinedSplit(frame.pop("fold")).split())
    return PEERS[peer](estimator_of(name.partition("-")[0]), GRIDS[name], frame.to_numpy(), y, splits)


def replays(folder: Path, name: str, known: dict[str, dict]) -> Iterator[dict[str, Any]]:
    if wanted := [metric for metric in METRICS if metric not in known]:
        run_ours(folder, "grid", name.partition("-")[0], GRIDS[name], "--backend", "inline")
        yield from (replay(folder / "grid", metric) for metric in wanted)


def replay(path: Path, metric_name: str) -> dict[str, Any]:
    """A fit is counted as one, and then by its trees, so neither figure depends on the machine."""
    from search.results.folder import RunFolder
    from search.results.leaderboard import chosen_metric, leaderboard
    from search.results.results import Results
    from search.strategies.base import plan
    from search.strategies.history import History
    from search.strategies.replay import share_saved
    from spaces.families import FAMILIES

    with RunFolder(path) as run:
        results, metric, saved = Results([run]), chosen_metric(run, metric_name), {}
        history, rows = (
            History(results.records.values(), results.predictions),
            leaderboard([run], metric_name).candidates,
        )
        requests = plan((record.candidate for record in results.records.values()), FAMILIES[rows[0].family])
        for unit in ("fits", "trees"):
            recipes = [history.fitted(request, run.targets) for request in requests]
            for fitted in recipes:
                costs = {stop: 1.0 if unit == "fits" else float(stop) for stop in fitted.stops}
                fitted.seconds = dict.fromkeys(fitted.seconds, costs)
            saved[f"{unit}_saved"] = share_saved(metric, run.targets, recipes)
    finished = {one.candidates[stop].id for one, fitted in zip(requests, recipes, strict=True) for stop in fitted.stops}
    winner = next(row for row in rows if row.id in finished)
    about = {"finished": len(finished), "of": len(rows), "rank": winner.rank, "tied": winner.tied}
    return {"tool": metric_name, **saved, **about, "lost": rows[0].score - winner.score}


def summary(results: list[dict[str, Any]]) -> str:
    frame = pd.DataFrame(results).drop(columns="ranking", errors="ignore").set_index(["table", "rows", "grid", "tool"])
    if "seconds" in frame:
        slow = frame.seconds.where(frame.index.get_level_values("tool") == "gridsearchcv")
        frame["sooner"] = slow.groupby(level=["table", "rows", "grid"]).transform("max") / frame.seconds
    return frame.round(4).to_string()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--families", nargs="+", choices=GRIDS, default=["lightgbm", "xgboost", "forest"])
    parser.add_argument("--rows", type=int, help="cut each table to this many")
    parser.add_argument("--replay", action="store_true")
    parser.add_argument("--results", type=Path, help="default: racing.jsonl or racing-replay.jsonl")
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        print(json.dumps(run_peer(arguments.peer[0], arguments.families[0], Path(arguments.peer[1]))))
        return
    path = arguments.results or RESULTS / f"racing{'-replay' * arguments.replay}.jsonl"
    path.parent.mkdir(exist_ok=True)
    results = saved_results(path)
    for table in arguments.tables:
        for name in arguments.families:
            case = {"table": table, "rows": arguments.rows or "all", "grid": name}
            known = {row["tool"]: row for row in results if case.items() <= row.items()}
            with tempfile.TemporaryDirectory() as folder:
                write_table(table, arguments.rows, Path(folder, "table.parquet"))
                for found in (replays if arguments.replay else timings)(Path(folder), name, known):
                    results.append(case | found)
                    save_result(path, results[-1])
    print(summary(results))


if __name__ == "__main__":
    main()
