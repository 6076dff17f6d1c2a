"""Drawing a table's rows again, to see how far scores move."""

import math
from collections.abc import Sequence

import numpy as np

from objectives.metrics.metric import Draws, Metric, Resampled
from objectives.metrics.sample import samples
from objectives.metrics.scoring import batches
from objectives.targets import Targets

DRAWS = 240
BLOCKS = 50
TIME_BLOCKS = 20


def draw_blocks(targets: Targets) -> Draws:
    """Rows are drawn in blocks, which keeps groups and stretches of time whole and makes a draw cheap on any table."""
    random = np.random.default_rng(0)
    if targets.clusters is None:
        shuffled = random.permutation(len(targets.y))
        dealt = shuffled[np.argsort(targets.y[shuffled], kind="stable")] if targets.classes else shuffled
        block = np.empty(len(dealt), int)
        block[dealt] = np.arange(len(dealt)) % BLOCKS
    elif targets.ordered:
        edges = np.quantile(
            targets.clusters[targets.fold_of[0] >= 0], np.arange(1, TIME_BLOCKS) / TIME_BLOCKS, method="lower"
        )
        block = np.searchsorted(edges, targets.clusters)
    else:
        block = (random.permutation(targets.clusters.max() + 1) % BLOCKS)[targets.clusters]
    return draws_over(np.unique(block, return_inverse=True)[1])


def draws_over(block: np.ndarray) -> Draws:
    blocks = int(block.max()) + 1
    return Draws(block, np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), DRAWS))


def widening(blocks: int) -> float:
    """Student's t over the normal quantile, and Bessel's correction: few blocks understate the spread."""
    freedom = max(blocks - 1, 1)
    return (1 + 1.22 / freedom + 1.8 / freedom**2) * math.sqrt(blocks / freedom)


def resample(metric: Metric, targets: Targets, predictions: Sequence[np.ndarray], draws: Draws) -> Resampled:
    """Every repeat is drawn with the same weights, and the repeats are averaged."""
    parts = []
    for batch in batches(predictions, most=24):
        repeats = [
            metric.resample(sample, Draws(draws.block[rows], draws.weights)) for sample, rows in samples(targets, batch)
        ]
        parts.append([np.mean(figures, axis=0) for figures in zip(*repeats, strict=True)])
    return Resampled(*(np.concatenate(figures, axis=-1) for figures in zip(*parts, strict=True)))


def resample_folds(by_fold: np.ndarray, draws: Draws) -> Resampled:
    """For a metric of which only each fold's score is known. `by_fold` is (folds, candidates)."""
    known = ~np.isnan(by_fold)
    totals, counts = draws.add_up(np.where(known, by_fold, 0)), draws.add_up(known.astype(float))
    return Resampled(*(total / np.where(count > 0, count, np.nan) for total, count in zip(totals, counts, strict=True)))
