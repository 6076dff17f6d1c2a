"""Keeping only some of a large table's rows."""

import numpy as np

from objectives.targets import Targets


def in_proportion(targets: Targets, rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Evenly through each class, or through the range of a number, so that each keeps its share."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    by_label = shuffled[np.argsort(targets.y[shuffled], kind="stable")]
    return np.unique(by_label[np.linspace(0, len(rows) - 1, count).astype(int)])


def keeping_rare_classes(targets: Targets, rows: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class gives rows by the square root of its size. Weights, with a mean of 1, restore the classes' shares."""
    sizes = np.bincount(targets.y[rows])
    taken = np.zeros_like(sizes)
    for label in np.flatnonzero(sizes)[np.argsort(sizes[sizes > 0], kind="stable")]:
        fair = (count - taken.sum()) * np.sqrt(sizes[label]) / np.sqrt(sizes[taken == 0]).sum()
        taken[label] = np.clip(round(fair), 1, sizes[label])
    shuffled = np.random.default_rng(seed).permutation(rows)
    labels = targets.y[shuffled]
    kept = np.sort(np.concatenate([shuffled[labels == label][:own] for label, own in enumerate(taken)]))
    return kept, sizes[targets.y[kept]] / taken[targets.y[kept]] * len(kept) / len(rows)
