"""The tables that the cases run on, as CSV files whose target is `y`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import load_breast_cancer

from benchmarks import tables

TEST_ROWS = 200_000
TERMS = 12
SEED = 7
"""Change it after tuning anything on these tables."""


class Shape(NamedTuple):
    rows: int
    columns: int = 30
    positives: float = 0.2
    classes: int = 2
    levels: int = 0
    """Of one more column, which holds a category."""


SHAPES = {
    "500 rows": Shape(500, 20),
    "10,000 rows": Shape(10_000),
    "50,000 rows": Shape(50_000),
    "100,000 rows": Shape(100_000, positives=0.03),
    "1,000,000 rows": Shape(1_000_000, positives=0.03),
    "2,000 columns": Shape(2_000, 2_000),
    "10,000 categories": Shape(50_000, 10, levels=10_000),
    "0.1% positives": Shape(200_000, positives=0.001),
    "20 classes": Shape(10_000, classes=20),
}


def training_file(name: str, folder: Path) -> Path:
    """`name` is one of SHAPES, a public table, or breast-cancer."""
    return _files(name, folder)[0]


def test_file(name: str, folder: Path) -> Path:
    """More rows of one of SHAPES."""
    return _files(name, folder)[1]


def _files(name: str, folder: Path) -> tuple[Path, Path]:
    train, test = (folder / f"{''.join(filter(str.isalnum, name))}-{part}.csv" for part in ("train", "test"))
    if train.exists():
        return train, test
    if shape := SHAPES.get(name):
        frame = generate(shape._replace(rows=shape.rows + min(TEST_ROWS, max(shape.rows, 5000))), SEED)
        pyarrow.csv.write_csv(pa.table(frame[shape.rows :].reset_index(drop=True)), test)
        frame = frame[: shape.rows]
    elif name == "breast-cancer":
        x, benign = load_breast_cancer(return_X_y=True, as_frame=True)
        frame = x.assign(y=1 - benign)
    else:
        frame = tables.load(name)
    pyarrow.csv.write_csv(pa.table(frame), train)
    return train, test


def generate(shape: Shape, seed: int = 0) -> pd.DataFrame:
    """Correlated columns, a third of them skewed. The labels follow slopes, steps and products of some, with noise."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(shape.rows, shape.columns)) + 0.5 * random.normal(size=(shape.rows, 1))
    first, second = (x[:, random.integers(min(shape.columns, 20), size=TERMS)] for _ in range(2))
    terms = np.hstack([first, 2 * (first > random.normal(size=TERMS)), first * (second > 0.5), np.tanh(first * second)])
    weights = random.laplace(size=(terms.shape[1], shape.classes)) * (random.random((terms.shape[1], 1)) < 0.5)
    merits = (terms - terms.mean(axis=0)) @ weights
    merits = 2.5 * merits / merits.std(axis=0) + random.gumbel(size=merits.shape)
    x[:, ::3] = np.exp(x[:, ::3])
    frame = pd.DataFrame(x.round(4)).add_prefix("x")
    if shape.levels:
        level = random.integers(shape.levels, size=shape.rows) * (random.random(shape.rows) < 0.5)
        level += (level == 0) * random.integers(100, size=shape.rows)  # half of the rows share the commonest 100
        frame["kind"] = np.char.add("k", level.astype(str))
        merits[:, 1] += 2 * random.normal(size=shape.levels)[level]
    lead = merits[:, 1] - merits[:, 0]
    y = lead > np.quantile(lead, 1 - shape.positives) if shape.classes == 2 else merits.argmax(axis=1)
    return frame.assign(y=y.astype(int))
