"""Predictions with no skill."""

import numpy as np

from objectives.metrics.losses import Loss
from objectives.metrics.metric import Metric
from objectives.targets import Targets


def no_skill(targets: Targets, metric: Metric | None = None) -> np.ndarray:
    """Give every row the class shares, or the one value that does best by the metric, such as the median for mae."""
    y, weights = targets.y, np.ones(len(targets.y)) if targets.weights is None else targets.weights
    if targets.task == "multiclass":
        return np.broadcast_to(np.bincount(y.astype(int), weights, targets.classes) / weights.sum(), targets.shape)
    if targets.task == "regression" and isinstance(metric, Loss):
        return np.full(targets.shape, metric.best_constant(y[weights > 0], weights[weights > 0]))
    predictions = np.full(targets.shape, np.average(y, weights=weights), float)
    if targets.task == "binary":
        # Tied rows could only be flagged all together. Dealt evenly through each class, they give the ROC's diagonal.
        for split, held in enumerate(targets.held_rows):
            for rows in (held[y[held] == 0], held[y[held] == 1]):
                middles = np.cumsum(weights[rows]) - weights[rows] / 2
                predictions[split // targets.folds, rows] += 1e-9 * middles / (weights[rows].sum() or 1)
    return predictions
