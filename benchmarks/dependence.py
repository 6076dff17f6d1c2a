"""Is `expected` true when rows depend on each other? Search simulated tables, then score on truly new rows.

Each table is searched with no option about its split, so the run must find the dependence by itself.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import search
from spaces import Space

SPACE = Space("lightgbm", {"n_estimators": [20, 60], "num_leaves": [4, 16], "min_child_samples": [5]})
FIRST_SEED = 100
"""The rules and constants were set on lower ones."""

Tables = tuple[pd.DataFrame, pd.DataFrame]


def drift(random: np.random.Generator, trend: float, walk: float) -> Tables:
    """500 days, and the 100 that follow."""
    z = random.normal(size=600)
    y = np.cumsum(random.normal(trend, walk, 600)) + 2 * z + random.normal(size=600)
    table = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=600), "z": z, "y": y})
    return table[:500], table[500:]


def subjects(random: np.random.Generator, signal: float) -> Tables:
    """60 subjects with one label and 8 rows each, and 1,000 new subjects."""
    traits = random.normal(size=(1_060, 3))
    labels = signal * traits[:, 0] + random.normal(size=1_060) > 0
    who = np.repeat(np.arange(1_060), 8)
    x = traits[who] + 0.15 * random.normal(size=(len(who), 3))
    table = pd.DataFrame(x, columns=list("abc")).assign(k=who, y=labels[who].astype(int))
    return table[:480].sample(frac=1, random_state=0), table[480:]


def copies(random: np.random.Generator, noise: float) -> Tables:
    """400 rows whose positives were copied four times, and 5,000 new rows."""
    x = random.normal(size=(5_400, 4))
    y = (0.7 * x[:, 0] + random.normal(size=5_400) > 1).astype(int)
    rows = random.permutation(np.repeat(np.arange(400), 1 + 4 * y[:400]))
    known = pd.DataFrame(x[rows] + noise * random.normal(size=(len(rows), 4)), columns=list("abcd"))
    return known.assign(y=y[rows]), pd.DataFrame(x[400:], columns=list("abcd")).assign(y=y[400:])


CASES: dict[str, tuple[Callable[[np.random.Generator], Tables], str]] = {
    "random walk": (partial(drift, trend=0, walk=0.5), "rmse"),
    "trend": (partial(drift, trend=0.03, walk=0), "rmse"),
    "subjects, random labels": (partial(subjects, signal=0), "roc_auc"),
    "subjects, with signal": (partial(subjects, signal=1), "roc_auc"),
    "copies": (partial(copies, noise=0), "roc_auc"),
    "near copies": (partial(copies, noise=0.01), "roc_auc"),
}


def one_draw(case: str, seed: int, shuffle: bool) -> dict[str, object]:
    make, metric = CASES[case]
    known, new = make(np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        result = search.run(
            known,
            "y",
            metric=metric,
            space=SPACE,
            shuffle=shuffle,
            backend="inline",
            cpus=1,
            out=folder,
            progress=False,
        )
        truth, expected = result.evaluate(new)["score"], result.expected
    return {
        "case": case,
        "not shuffled": result.summary.split["kind"] != "shuffled",
        "truth": truth,
        "expected": expected.score,
        "low": expected.low,
        "high": expected.high,
        "coverage": expected.low <= truth <= expected.high,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--shuffle", action="store_true", help="show what shuffled folds would have promised")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.draws)
    draws = pd.DataFrame([one_draw(case, seed, arguments.shuffle) for case in arguments.cases for seed in seeds])
    print(draws.groupby("case", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
