"""How many held-out rows a 90% interval covers on the corpus's regression tables: `python -m benchmarks.intervals`."""

import tempfile
from pathlib import Path

import pandas as pd

import search
from benchmarks.corpus_tables import manifest, split

MOST_ROWS = 10_000
SPACE = search.Space("lightgbm", {"n_estimators": [80], "num_leaves": [15], "learning_rate": [0.1]})


def coverage(name: str) -> tuple[int, float, list[float]]:
    """Return the number of held-out rows, the share that is covered, and that share in each fifth by prediction."""
    searched, held = split(name)
    with tempfile.TemporaryDirectory() as scratch:
        options = {"task": "regression", "space": SPACE, "cpus": 1, "backend": "inline", "out": Path(scratch, "run")}
        found = search.run(searched[:MOST_ROWS], "target", progress=False, **options).predict(held, interval="90%")
    covered = held.target.between(found.low, found.high)
    fifths = covered.groupby(pd.qcut(found.prediction.rank(method="first"), 5)).mean()
    return len(held), covered.mean(), fifths.tolist()


if __name__ == "__main__":
    for name, use in manifest().query("task == 'regression'").use.items():
        rows, overall, fifths = coverage(name)
        print(
            f"{name:18} {use:5} {rows:6,} rows  {overall:.1%}  by fifth:", *(f"{own:.0%}" for own in fifths), flush=True
        )
