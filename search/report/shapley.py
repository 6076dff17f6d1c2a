"""Each column's share in a saved model's output for a row. The shares and a base value add up to that output."""

import numpy as np

from objectives.learners.arrays import softmax
from objectives.model.model import Model
from search.report.display import readable

BACKGROUND_ROWS = 24
MOST_CELLS = 4_000_000
"""In one call of the model."""


class Explainer:
    """The library's own SHAP values if it has them; otherwise Shapley values estimated from random walks."""

    def __init__(self, model: Model, x: np.ndarray, scores: np.ndarray) -> None:
        """`x` are typical rows and `scores` any predictions for them: the walks start from an even spread of those."""
        self.model, self.random = model, np.random.default_rng(0)
        by_score = np.argsort(scores if scores.ndim == 1 else scores.argmax(axis=1), kind="stable")
        self.background = x[by_score[((np.arange(BACKGROUND_ROWS) + 0.5) * len(x) / BACKGROUND_ROWS).astype(int)]]
        self.is_own = self._library_adds_up(self.background[[0, -1]])

    @property
    def unit(self) -> str:
        if not self.model.schema.labels:
            return f"units of {readable(self.model.schema).target}"
        return "log-odds" if self.is_own else "probability"

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, outputs, columns + 1), with the base value last. Only multiclass has several outputs."""
        if self.is_own and (own := self._from_library(x)) is not None:
            return own
        step = max(1, MOST_CELLS // (BACKGROUND_ROWS * x.shape[1] ** 2))
        return np.concatenate([self._walked(x[start : start + step]) for start in range(0, len(x), step)])

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        return self.model.scores(x).astype(float).reshape(len(x), -1)

    def _library_adds_up(self, x: np.ndarray) -> bool:
        """It does not under a loss with a link of its own, such as Poisson's."""
        if (own := self._from_library(x)) is None:
            return False
        total, outputs = own.sum(axis=2), self._outputs(x)
        if self.model.schema.labels:
            total = softmax(total)[:, -outputs.shape[1] :]
        return np.allclose(total, outputs, rtol=1e-3, atol=1e-3 * np.abs(outputs).max())

    def _from_library(self, x: np.ndarray) -> np.ndarray | None:
        member = self.model.members[0]
        preparation = member.preparation
        if (prepared := member.predictor.contributions(preparation.transform(x))) is None:
            return None
        shares = np.zeros((*prepared.shape[:2], x.shape[1] + 1))
        np.add.at(shares.T, [*preparation.sources, -1], prepared.T)
        if preparation.factors is not None:  # mapping back to the true class shares moves every row's log-odds alike
            shift = np.log(preparation.factors)
            shares[:, :, -1] += shift if shares.shape[1] > 1 else shift[1] - shift[0]
        return shares

    def _walked(self, x: np.ndarray) -> np.ndarray:
        """Turn each background row into the row, a column at a time in random order, and credit each change.

        The changes along a walk add up to the whole difference, however few the walks. On a table of several hundred
        columns a step changes several, which then share its credit.
        """
        (rows, columns), walks = x.shape, BACKGROUND_ROWS
        steps = min(columns, max(2, MOST_CELLS // (walks * columns)))
        step_of = self.random.random((rows, walks, columns)).argsort(axis=2) * steps // columns
        changed = step_of[:, :, None, :] < np.arange(steps + 1)[:, None]
        path = np.where(changed, x[:, None, None, :], self.background[None, :, None, :])
        outputs = self._outputs(path.reshape(-1, columns)).reshape(rows, walks, steps + 1, -1)
        sharers = np.bincount(step_of[0, 0])[:, None]
        credits = np.take_along_axis(np.diff(outputs, axis=2) / sharers, step_of[..., None], axis=2)
        return np.concatenate([credits, outputs[:, :, :1]], axis=2).mean(axis=1).transpose(0, 2, 1)
