"""The mean of the target for each value of a category, made for a training row without that row's inner fold."""

import numpy as np

from objectives.prepare.training import Training

PRIOR_ROWS = (0.1, 100.0)
"""The least and the most rows' worth of the overall mean that a value's own mean is mixed with."""


def outputs_of(training: Training, most: int) -> np.ndarray:
    """What to average, as (outputs, rows): the value, or a mark for each class.

    Past `most` classes, each class gets a random code of that length, so that all still differ.
    """
    if training.task != "multiclass":
        return training.y[None].astype(float)
    classes = training.y.max() + 1
    if classes <= most:
        return np.eye(classes)[:, training.y]
    return np.random.default_rng(training.seed).normal(size=(most, classes))[:, training.y]


def target_means(
    training: Training, codes: np.ndarray, size: int, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The means for new rows as (size, outputs), and the training rows' own as (rows, outputs)."""
    counts, own_counts = training.totals(codes, size)
    table, own = np.empty((size, len(outputs))), np.empty((len(codes), len(outputs)))
    for number, output in enumerate(outputs):
        overall = output.mean()
        centred = output - overall
        sums, own_sums = training.totals(codes, size, centred)
        prior_rows = _prior_rows(counts, sums, float(np.square(centred).sum()))
        table[:, number] = overall + sums / (counts + prior_rows)
        own[:, number] = overall + own_sums / (own_counts + prior_rows)
    return table, own


def _prior_rows(counts: np.ndarray, sums: np.ndarray, squares: float) -> float:
    """The variance within values over that between them, as a one-way analysis of variance estimates it."""
    rows, values = counts.sum(), np.count_nonzero(counts)
    if values in (1, rows):
        return PRIOR_ROWS[1]
    explained = (np.square(sums) / np.maximum(counts, 1)).sum()
    within = (squares - explained) / (rows - values)
    between = (explained - (values - 1) * within) / (rows - np.square(counts).sum() / rows)
    return float(np.clip(within / between, *PRIOR_ROWS)) if between > 0 else PRIOR_ROWS[1]
