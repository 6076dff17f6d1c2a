"""Predictions with no skill."""

import numpy as np

from objectives.targets import Truth


def no_skill(truth: Truth) -> np.ndarray:
    """The class shares, or the mean, for every row."""
    if truth.task == "multiclass":
        return np.broadcast_to(np.bincount(truth.y.astype(int), minlength=truth.classes) / len(truth.y), truth.shape)
    predictions = np.full(truth.shape, truth.y.mean(), float)
    if truth.task == "binary":
        # Tied rows could only be flagged all together. Dealt evenly through each class, they give the ROC's diagonal.
        for split, held in enumerate(truth.held_rows):
            for rows in (held[truth.y[held] == 0], held[truth.y[held] == 1]):
                predictions[split // truth.folds, rows] += 1e-9 * (np.arange(len(rows)) + 0.5) / max(len(rows), 1)
    return predictions
