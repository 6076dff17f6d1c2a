"""Predictions with no skill."""

import numpy as np

from objectives.targets import Targets


def no_skill(targets: Targets) -> np.ndarray:
    """The class shares, or the mean, for every row."""
    if targets.task == "multiclass":
        return np.broadcast_to(
            np.bincount(targets.y.astype(int), minlength=targets.classes) / len(targets.y), targets.shape
        )
    predictions = np.full(targets.shape, targets.y.mean(), float)
    if targets.task == "binary":
        # Tied rows could only be flagged all together. Dealt evenly through each class, they give the ROC's diagonal.
        for split, held in enumerate(targets.held_rows):
            for rows in (held[targets.y[held] == 0], held[targets.y[held] == 1]):
                predictions[split // targets.folds, rows] += 1e-9 * (np.arange(len(rows)) + 0.5) / max(len(rows), 1)
    return predictions
