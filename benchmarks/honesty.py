"""Is `expected` true? Search on small draws of a table, then judge the model on thousands of its other rows.

One search serves every metric: each is a re-ranking, with its own recommended model, final fits and saved cut.
Each result is added to benchmarks/results/honesty.jsonl as it ends, and is not measured again.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.saving import save_result, saved_results
from objectives.metrics.names import parse_metric
from objectives.model.verdict import verdict
from objectives.table.new_rows import read_rows
from search.models.choosing import ModelChoice, open_model
from search.observer import Observer
from search.results.folder import RunFolder
from search.results.leaderboard import leaderboard
from search.running.commands import start_run
from search.running.options import Options
from spaces import Space

RESULTS = Path(__file__).with_name("results") / "honesty.jsonl"
TABLES = ("magic04", "spambase", "phoneme", "shuffled-magic04")
METRICS = ("tpr@1%fpr", "f1", "recall", "roc_auc")
ROWS = 600
FIRST_SEED = 120
"""The estimate's constants were set on lower ones."""
GRID = {
    "n_estimators": [20, 40, 60, 100],
    "num_leaves": [4, 8, 16],
    "learning_rate": [0.05, 0.2],
    "min_child_samples": [5, 20],
    "colsample_bytree": [0.5, 1.0],
}
STRATEGIES = {
    "grid": {"space": Space("lightgbm", GRID)},
    "auto": {"space": ["lightgbm", "xgboost", "extra-trees", "logistic"], "candidates": 24},
}


def one_draw(folder: Path, table: str, strategy: str, seed: int) -> list[dict]:
    train, test = tables.split(table.removeprefix("shuffled-"), seed, train_size=ROWS)
    if table.startswith("shuffled-"):
        train, test = (rows.assign(y=np.random.default_rng(seed).permutation(rows.y)) for rows in (train, test))
    options = {"target": "y", "positive": "1", "metric": METRICS[0], "seed": seed, "backend": "inline", "out": folder}
    start_run(Options.of(options | STRATEGIES[strategy]), Observer(), train)
    found = []
    for name in METRICS:
        with RunFolder(folder) as run:
            board = leaderboard([run], name)
        model = open_model(folder, ModelChoice(metric=name, data=train))
        scores = np.concatenate([model.scores(chunk.x) for chunk in read_rows(test, model.schema)])
        truth = verdict(parse_metric(name, "binary"), model, test.y.to_numpy(), scores)
        about = {"metric": name, "recommended": board.recommended, "naive": board.candidates[0].score}
        found.append({**about, **board.expected, "truth": truth["score"], "fpr": truth["metrics"]["fpr"]})
    return found


def summary(draws: pd.DataFrame) -> pd.Series:
    error = draws.score - draws.truth
    return pd.Series(
        {
            "draws": len(draws),
            "truth": draws.truth.mean(),
            "naive - truth": (draws.naive - draws.truth).mean(),
            "expected - truth": error.mean(),
            "coverage": draws.truth.between(draws.low, draws.high).mean(),
            "width": (draws.high - draws.low).mean(),
            "3.92 x error's sd": 3.92 * error.std(),
            "FPR at the saved cut": draws.fpr.mean(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    arguments = parser.parse_args()
    cases = [(table, FIRST_SEED + draw) for table in arguments.tables for draw in range(arguments.draws)]
    done = {(row["table"], row["strategy"], row["seed"]) for row in saved_results(arguments.results)}
    for table, seed in sorted(cases, key=lambda case: case[1]):
        for strategy in STRATEGIES:
            if (table, strategy, seed) not in done:
                with tempfile.TemporaryDirectory() as folder:
                    judged = one_draw(Path(folder), table, strategy, seed)
                save_result(arguments.results, {"table": table, "strategy": strategy, "seed": seed, "judged": judged})
    found = pd.json_normalize(saved_results(arguments.results), "judged", ["table", "strategy"])
    print(found.groupby(["metric", "table", "strategy"]).apply(summary).round(4).to_string())


if __name__ == "__main__":
    main()
