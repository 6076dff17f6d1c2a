"""Each column's share in a model's output for a row. The shares and a base value add up to that output."""

import numpy as np

from objectives.learners.arrays import softmax
from objectives.model.member import Member
from objectives.model.model import Model

BACKGROUND_ROWS = 24
MOST_CELLS = 4_000_000
"""The most cells in one call of the model."""
PATH_POINTS = 32


class Explainer:
    """The libraries' own SHAP values if they have them; otherwise Shapley values estimated from random walks."""

    def __init__(self, model: Model, x: np.ndarray, scores: np.ndarray) -> None:
        """`x` are typical rows and `scores` any predictions for them: the walks start from an even spread of those."""
        self.model, self.random = model, np.random.default_rng(0)
        by_score = np.argsort(scores if scores.ndim == 1 else scores.argmax(axis=1), kind="stable")
        self.background = x[by_score[((np.arange(BACKGROUND_ROWS) + 0.5) * len(x) / BACKGROUND_ROWS).astype(int)]]
        self.is_own = all(self._library_adds_up(member) for member in model.members)

    @property
    def in_log_odds(self) -> bool:
        """Otherwise the shares are in probability, or in the target's units."""
        return self.is_own and self.model.schema.task == "binary" and len(self.model.members) == 1

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, outputs, columns + 1), with the base value last. Only multiclass has several outputs."""
        if self.in_log_odds:
            return _library_shares(self.model.members[0], x)
        if self.is_own:
            return np.sum([member.weight * self._in_output_units(member, x) for member in self.model.members], axis=0)
        step = max(1, MOST_CELLS // (BACKGROUND_ROWS * x.shape[1] ** 2))
        return np.concatenate([self._walked(x[start : start + step]) for start in range(0, len(x), step)])

    def _library_adds_up(self, member: Member) -> bool:
        """It does not under a loss with a link of its own, such as Poisson's."""
        x = self.background[[0, -1]]
        if member.predictor.contributions(member.preparation.transform(x[:1])) is None:
            return False
        total, outputs = self._in_output_units(member, x).sum(axis=2), member.predict(x).reshape(len(x), -1)
        return np.allclose(total, outputs, rtol=1e-3, atol=1e-3 * np.abs(outputs).max())

    def _in_output_units(self, member: Member, x: np.ndarray) -> np.ndarray:
        shares = _library_shares(member, x)
        return _as_probabilities(shares) if self.model.schema.labels else _as_values(shares, member)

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
        outputs = self.model.scores(path.reshape(-1, columns)).astype(float).reshape(rows, walks, steps + 1, -1)
        sharers = np.bincount(step_of[0, 0])[:, None]
        credits = np.take_along_axis(np.diff(outputs, axis=2) / sharers, step_of[..., None], axis=2)
        return np.concatenate([credits, outputs[:, :, :1]], axis=2).mean(axis=1).transpose(0, 2, 1)


def _library_shares(member: Member, x: np.ndarray) -> np.ndarray:
    """In the learner's raw output, with the prepared columns' shares given back to the table's columns."""
    preparation = member.preparation
    prepared = member.predictor.contributions(preparation.transform(x))
    assert prepared is not None
    shares = np.zeros((*prepared.shape[:2], x.shape[1] + 1))
    owners = [*preparation.parents, (-1,)]  # A derived column's share is split between the columns that make it.
    places = [place for place, columns in enumerate(owners) for _ in columns]
    parts = prepared / [len(columns) for columns in owners]
    np.add.at(shares.T, [column for columns in owners for column in columns], parts.T[places])
    if preparation.factors is not None:  # Mapping back to the true class shares moves every row's log-odds alike.
        shift = np.log(np.maximum(preparation.factors, 1e-300))
        shares[:, :, -1] += shift if shares.shape[1] > 1 else shift[1] - shift[0]
    return shares


def _as_values(shares: np.ndarray, member: Member) -> np.ndarray:
    """A learner may have been given a scaled target, or its logarithm. Each row's shares are scaled back alike."""
    base, total = shares[:, 0, -1], shares[:, 0].sum(axis=1)
    start, end = member.preparation.restore(base), member.preparation.restore(total)
    values = shares * ((end - start) / np.where(total == base, 1, total - base))[:, None, None]
    values[:, 0, -1] = start
    return values


def _as_probabilities(shares: np.ndarray) -> np.ndarray:
    """Raw class scores mean little, so each share is weighed by the softmax's mean slope from the base to the row."""
    if shares.shape[1] == 1:
        return _as_probabilities(np.concatenate([np.zeros_like(shares), shares], axis=1))[:, 1:]
    base, rise = shares[:, :, -1], shares[:, :, :-1].sum(axis=2)
    points, weights = np.polynomial.legendre.leggauss(PATH_POINTS)
    along = np.stack([softmax(base + (point + 1) / 2 * rise) for point in points], axis=2)
    weighed = along * weights / 2
    moved = weighed.sum(axis=2, keepdims=True) * shares - weighed @ (along.transpose(0, 2, 1) @ shares)
    moved[:, :, -1] = softmax(base)
    return moved
