"""A quick ridge regression, on a bounded number of rows and columns."""

import numpy as np

from objectives.prepare.training import evenly

MOST_ROWS = 10_000
MOST_COLUMNS = 40
ROWS_A_COLUMN = 10


class Ridge:
    """It keeps the columns that go most with `y`, standardised once for any number of fits."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        rows = evenly(len(y), MOST_ROWS)
        sample = x[rows]
        known = np.maximum(np.count_nonzero(~np.isnan(sample), axis=0), 1)
        centre = np.nansum(sample, axis=0) / known
        spread = np.sqrt(np.nansum(np.square(sample - centre), axis=0) / known)
        spread[spread == 0] = 1
        products = (y[rows] - y[rows].mean()) @ _standardised(sample.copy(), centre, spread)
        self.columns = np.argsort(-np.abs(products), kind="stable")[: min(MOST_COLUMNS, len(y) // ROWS_A_COLUMN)]
        self.inputs = _standardised(x.take(self.columns, axis=1), centre[self.columns], spread[self.columns])

    def effects(self, y: np.ndarray, rows: np.ndarray | None = None, without: int | None = None) -> np.ndarray:
        """How far from the mean every row is predicted to lie, by a fit on `rows` that leaves one column out."""
        rows = np.arange(len(y)) if rows is None else rows
        rows = rows[evenly(len(rows), MOST_ROWS)]
        inputs = self.inputs[rows] * (self.columns != without)
        penalty = len(self.columns) * np.eye(len(self.columns))
        return self.inputs @ np.linalg.solve(inputs.T @ inputs + penalty, (y[rows] - y[rows].mean()) @ inputs)


def _standardised(x: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """In place, with outliers held at five standard deviations and a missing value at the mean."""
    x -= centre
    x /= spread
    x[np.isnan(x)] = 0
    return x.clip(-5, 5, out=x)
