"""Models saved as plain arrays: quick to load, and opening one runs no code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from objectives.learners.base import describe
from objectives.targets import Task
from spaces.errors import InputError

FILE = "arrays.npz"


def save_arrays(folder: Path, arrays: Mapping[str, Any]) -> None:
    np.savez(folder / FILE, allow_pickle=False, **arrays)


@contextmanager
def saved_arrays(folder: Path) -> Iterator[dict[str, Any]]:
    """Build the model inside the block: whatever breaks there is the file's fault."""
    try:
        with np.load(folder / FILE, allow_pickle=False) as saved:
            yield dict(saved)
    except Exception as error:
        raise InputError(
            f"The model in {folder} is damaged ({describe(error)}). Copy the folder again, or export it from its run."
        ) from None


def as_scores(outputs: np.ndarray, present: np.ndarray, task: Task, classes: int) -> np.ndarray:
    """From one column for each class that training saw (or one for a value) to what `Fit.reach` takes."""
    if task == "regression":
        return outputs[:, 0]
    probabilities = np.zeros((len(outputs), classes))
    probabilities[:, present] = outputs
    return probabilities[:, 1].copy() if task == "binary" else probabilities


def softmax(logits: np.ndarray) -> np.ndarray:
    """A single column is the log-odds of the second of two classes."""
    if logits.shape[1] == 1:
        logits = np.column_stack([np.zeros(len(logits)), logits])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
