"""Choosing and fitting the inputs of [prepare]'s `derive`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from objectives.prepare.categories import Lookup
from objectives.prepare.derived import OPERATORS, Cross, Derived, Pair, cross_codes
from objectives.prepare.means import outputs_of, target_means
from objectives.prepare.training import Training, evenly

PAIRED_NUMBERS = 6
CROSSED_COLUMNS = 5
FEW_VALUES = 100
ROWS_A_VALUE = 20
"""A number with fewer rows than this for each of its values is too fine to cross."""
MOST_COLUMNS = 200
MOST_CELLS = 60_000_000
MOST_MEANS = 8
SAMPLE_ROWS = 5000
SAMPLE_CELLS = 250_000
RANKING_TREES = 40
RANKING_CLASSES = 10
TAIL = 0.002
LARGEST = float(np.finfo(np.float32).max)


def derive(
    how: str,
    training: Training,
    encoded: np.ndarray,
    sources: Sequence[int],
    averaged: Collection[int],
    barred: Collection[int],
) -> tuple[Derived, list[np.ndarray]]:
    """The inputs, and their columns for the training rows.

    `encoded` are those rows as numbers, from the columns `sources`. The encodings of the columns `averaged` already
    hold the target's means. No input is made from the columns `barred`.
    """
    if how == "none":
        return Derived(), []
    room = min(MOST_COLUMNS, MOST_CELLS // len(training.y))
    categories = [column for column, levels in enumerate(training.levels) if levels > 2 and column not in barred]
    pairs: list[Pair] = []
    crossed: list[tuple[int, ...]] = []
    if how == "all" or 2 * len(categories) > room:
        useful = [column for column in _by_use(training, encoded, sources) if column not in barred]
        categories = [column for column in useful if column in categories]
        if how == "all":
            pairs = _pairs(training, useful)[: room // 2]
            crossed = _crossed(training, useful)
    room -= len(pairs)
    groups = [*crossed[: room // 4], *((column,) for column in categories)][: room // 2]
    outputs = outputs_of(training, min(MOST_MEANS, room // max(1, len(groups)) - 1))
    fitted = [
        _cross(training, columns, outputs[:0] if len(columns) == 1 and columns[0] in averaged else outputs)
        for columns in groups
    ]
    derived = Derived(tuple(pairs), tuple(cross for cross, _ in fitted))
    return derived, [*(pair(training.x) for pair in pairs), *(own for _, own in fitted)]


def _by_use(training: Training, encoded: np.ndarray, sources: Sequence[int]) -> list[int]:
    """The table's columns that a small LightGBM on a sample of the rows splits on, the most used first."""
    import lightgbm

    count = min(len(encoded), SAMPLE_ROWS, max(500, SAMPLE_CELLS // len(sources)))
    rows = np.random.default_rng(training.seed).choice(len(encoded), count, replace=False)
    y, classes = training.y[rows], 1
    if training.task == "multiclass":  # each class costs a tree a round, so the rarest are taken as one
        by_size = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
        y = np.minimum(by_size[y], RANKING_CLASSES - 1)
        classes = max(2, y.max() + 1)
    elif training.task == "regression":
        y = (y - y.mean()) / (y.std() or 1)
    params = {
        "objective": training.task,
        "num_class": classes,
        "num_leaves": 16,
        "max_bin": 63,
        "min_data_in_leaf": min(20, max(1, count // 20)),
        "learning_rate": 0.2,
        "seed": training.seed,
        "num_threads": 1,
        "force_col_wise": True,
        "verbose": -1,
    }
    booster = lightgbm.train(params, lightgbm.Dataset(encoded[rows], y), max(6, RANKING_TREES // classes))
    gains = np.bincount(sources, booster.feature_importance("gain"))
    return np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)].tolist()


def _pairs(training: Training, useful: Sequence[int]) -> list[Pair]:
    """Those of the most useful numbers come first."""
    sample = training.x[evenly(len(training.y), SAMPLE_ROWS)]
    numbers = [column for column in useful if not training.levels[column]][:PAIRED_NUMBERS]
    pairs = []
    for place, second in enumerate(numbers):
        for pair in (Pair((first, second), operator) for first in numbers[:place] for operator in OPERATORS):
            values = pair(sample)
            if len(known := values[~np.isnan(values)]):
                low, high = np.quantile(known, [TAIL, 1 - TAIL]).clip(-LARGEST, LARGEST).tolist()
                pairs += [replace(pair, low=low, high=high)] if low < high else []
    return pairs


def _crossed(training: Training, useful: Sequence[int]) -> list[tuple[int, ...]]:
    few: list[int] = []
    for column in useful:
        most = FEW_VALUES if training.levels[column] else min(FEW_VALUES, len(training.y) // ROWS_A_VALUE)
        cells = training.x[:, column]
        # The sample rules out most numbers without sorting all their rows.
        if len(_values(cells[evenly(len(cells), 1000)])) <= most and len(_values(cells)) <= most:
            few.append(column)
        if len(few) == CROSSED_COLUMNS:
            break
    return list(combinations(few, 2))


def _cross(training: Training, columns: tuple[int, ...], outputs: np.ndarray) -> tuple[Cross, np.ndarray]:
    values = tuple(_values(training.x[:, column]) for column in columns)
    codes = cross_codes(training.x, columns, values)
    counts = np.bincount(codes, minlength=math.prod(len(own) + 1 for own in values))
    # Only the combinations that occur get a row. The last row serves the rest, each counted as itself alone.
    seen = np.flatnonzero(counts)
    row_of = np.full(len(counts), len(seen))
    row_of[seen] = np.arange(len(seen))
    means, own_means = target_means(training, row_of[codes], len(seen) + 1, outputs)
    lookup = Lookup(row_of, np.column_stack([means, np.append(counts[seen], 1)]))
    return Cross(columns, values, lookup), np.column_stack([own_means, counts[codes]])


def _values(cells: np.ndarray) -> np.ndarray:
    return np.unique(cells[~np.isnan(cells)])
