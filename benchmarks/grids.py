"""Whole commands against GridSearchCV at its best, on the same cores and folds.

At its best means one process for each core, each with its own slices of the grid and single-threaded fits. One
GridSearchCV(n_jobs=-1) call over thousands of small fits is far slower, as its workers wait on pickles.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from benchmarks.timing import search, timed
from spaces.loading import built_in


class Case(NamedTuple):
    space: str
    table: str | None
    """None for the bundled one."""
    folds: int
    target: float
    narrowed: dict[str, list[Any]] | None = None


XGBOOST_SLICE = {"subsample": [0.5], "colsample_bytree": [0.8, 1.0], "colsample_bylevel": [0.5], "gamma": [0.05, 0.15]}
CASES = {
    "article": Case("xgboost-grid", None, 10, 4),
    "article-magic04": Case("xgboost-grid", "magic04", 5, 1.7, {**XGBOOST_SLICE, "subsample": [0.4, 0.6]}),
    "forest-small": Case("forest-grid", None, 5, 2),
    "forest-large": Case("forest-grid", "credit", 3, 1.7, {"n_estimators": [50, 100, 200], "max_features": ["sqrt"]}),
    "boosting-small": Case("boosting-grid", None, 5, 3),
    "boosting-large": Case("boosting-grid", "credit", 5, 3),
}


def grid_of(case: Case) -> tuple[str, dict[str, list[Any]]]:
    saved = built_in()[case.space][0].to_json()
    return saved["family"], saved["values"] | (case.narrowed or {})


def peer(case: Case, table: str) -> None:
    """Print each candidate's parameters and log loss."""
    import joblib
    import pandas as pd
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold

    if case.table:
        frame = pd.read_csv(table)
        x, y = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    else:
        x, benign = load_breast_cancer(return_X_y=True)
        y = 1 - benign
    family, grid = grid_of(case)
    folds = StratifiedKFold(case.folds, shuffle=True, random_state=0)

    def one_slice(candidates: list[dict[str, Any]]) -> list[tuple[dict[str, Any], float]]:
        listed = [{name: [value] for name, value in params.items()} for params in candidates]
        found = GridSearchCV(estimator(family), listed, scoring="neg_log_loss", cv=folds, refit=False).fit(x, y)
        return list(zip(candidates, (-found.cv_results_["mean_test_score"]).tolist(), strict=True))

    candidates = list(ParameterGrid(grid))
    count = min(len(candidates), 9 * joblib.cpu_count() + 1)
    slices = joblib.Parallel(-1)(joblib.delayed(one_slice)(candidates[start::count]) for start in range(count))
    losses = [pair for own in slices for pair in own]
    estimator(family).set_params(**min(losses, key=lambda pair: pair[1])[0]).fit(x, y)
    print(json.dumps(losses))


def estimator(family: str) -> Any:
    if family == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(random_state=0, n_jobs=1)
    if family == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(random_state=0, n_jobs=1, subsample_freq=1, force_col_wise=True, verbose=-1)
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=0)


def compare(name: str, folder: Path, cache: Path | None) -> None:
    from benchmarks import tables

    case, table, space = CASES[name], folder / "table.csv", folder / "space.toml"
    family, grid = grid_of(case)
    params = {key: ["none" if value is None else value for value in values] for key, values in grid.items()}
    space.write_text(tomli_w.dumps({"family": family, "params": params}))
    if case.table:
        tables.load(case.table).to_csv(table, index=False)
    saved = (cache or folder) / f"{name}.json"
    if not saved.exists():
        saved.write_text(json.dumps(timed([sys.executable, "-m", "benchmarks.grids", name, "--peer", table])))
    their_seconds, _, their_output = json.loads(saved.read_text())

    data = [table, "--target", "y", "--positive", "1"] if case.table else []
    ours = timed(search("run", *data, "--space", space, "--folds", case.folds, "--out", folder / "run"))
    ranked = timed(search("leaderboard", folder / "run", "--metric", "log_loss", "--format", "json"))
    losses = {
        json.dumps(row["params"], sort_keys=True): row["score"] for row in json.loads(ranked.stdout)["candidates"]
    }
    gap = max(abs(losses[json.dumps(params, sort_keys=True)] - loss) for params, loss in json.loads(their_output))
    print(
        f"| {name} | {len(losses)} x {case.folds} | {their_seconds:.1f} s | {ours.seconds:.1f} s "
        f"| {their_seconds / ours.seconds:.1f}x | {case.target}x | {ours.peak_mb:,.0f} MB | {gap:.0e} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="|".join(CASES))
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peer's timings between calls")
    parser.add_argument("--peer", metavar="TABLE", help="be the peer's command")
    arguments = parser.parse_args()
    if arguments.peer:
        return peer(CASES[arguments.cases[0]], arguments.peer)
    print("| case | candidates x folds | GridSearchCV | ours | ratio | target | our memory | largest log loss gap |")
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder), arguments.cache)


if __name__ == "__main__":
    main()
