"""How wrong a blend would be with one more share of each leader."""

from collections.abc import Callable, Sequence

import numpy as np

from objectives.metrics.losses import Loss
from objectives.targets import Targets

Errors = Callable[[np.ndarray], np.ndarray]
"""Given how many shares each leader has, this returns the blend's error with one more share of each in turn."""
MOST_CELLS = 200_000
"""Each step of a search for a blend looks at this many predictions at the most."""


class SquaredErrors:
    """A blend's squared error is a quadratic form in its members' errors, so trying one costs nothing for each row."""

    def __init__(self, targets: Targets, stack: np.ndarray) -> None:
        self.targets, self.stack = targets, stack
        self.products: dict[int, np.ndarray] = {}

    def on(self, splits: Sequence[int]) -> Errors:
        for split in set(splits) - self.products.keys():
            own = _errors(self.targets, self.stack, split)
            self.products[split] = own @ own.T
        products = sum((self.products[split] for split in splits), np.zeros((len(self.stack), len(self.stack))))

        def errors(shares: np.ndarray) -> np.ndarray:
            return (shares @ products @ shares + 2 * products @ shares + products.diagonal()) / (shares.sum() + 1) ** 2

        return errors


def squared_errors(targets: Targets, stack: np.ndarray) -> np.ndarray:
    """Of each model alone, as (models, splits)."""
    return np.column_stack([(_errors(targets, stack, split) ** 2).sum(axis=1) for split in range(targets.splits)])


def _errors(targets: Targets, stack: np.ndarray, split: int) -> np.ndarray:
    repeat, rows = targets.cells(split)
    target = np.eye(targets.classes)[targets.y[rows].astype(int)] if targets.task == "multiclass" else targets.y[rows]
    errors = (stack[:, repeat, rows] - target.astype(float)).reshape(len(stack), len(rows), -1)
    if targets.weights is not None:
        errors *= np.sqrt(targets.weights[rows])[:, None]
    return errors.reshape(len(stack), -1)


class RowLosses:
    def __init__(self, targets: Targets, stack: np.ndarray, loss: Loss) -> None:
        self.loss, random = loss, np.random.default_rng(0)
        weights = np.ones(len(targets.y)) if targets.weights is None else targets.weights
        most = max(1, MOST_CELLS // len(stack) // targets.splits)
        held = [random.permutation(rows[weights[rows] > 0])[:most] for rows in targets.held_rows]
        self.split = np.repeat(np.arange(targets.splits), [len(rows) for rows in held])
        rows, repeats = np.concatenate(held), self.split // targets.folds
        self.y, self.weights = targets.y[rows], weights[rows]
        if targets.task == "multiclass":  # the log loss looks only at the probability of the true class
            self.scores, self.y = stack[:, repeats, rows, self.y.astype(int)], np.ones(len(rows))
        else:
            self.scores = stack[:, repeats, rows]

    def on(self, splits: Sequence[int]) -> Errors:
        rows = np.isin(self.split, splits)
        y, weights, scores = self.y[rows], self.weights[rows], np.ascontiguousarray(self.scores[:, rows], float)

        def errors(shares: np.ndarray) -> np.ndarray:
            return self.loss.losses(y, (shares @ scores + scores) / (shares.sum() + 1)) @ weights

        return errors
