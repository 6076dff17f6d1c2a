"""Training on balanced classes or a logarithm, and finding the way back to true scores.

Bayes' rule takes back all of it, which is right for a model whose probabilities fit the balanced rows. Deep trees
memorise repeated rows instead, and learn little of the shift: by Bayes' rule alone a forest can give a rare class a
fifth of its share. So each recipe is also fitted inside the training rows, and the rows that it did not see decide.

The same inner fit serves a target on a log scale, whose predictions would otherwise fall short of the mean.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from objectives.learners.base import Fit, Learner
from objectives.prepare.balance import restore
from objectives.prepare.preparation import Preparation

MOST_STRENGTH = 2.0
HALVINGS = 14


def train_restoring(learner: Learner, fits: Sequence[tuple[Fit, Preparation]]) -> list[dict[int, Preparation]]:
    """Run the fits. Returns, for each fit and each stop that it reached, the preparation that restores its scores."""
    learner.train([fit for fit, _ in fits])
    calibrations = {
        fit: Fit(fit.params, tuple(fit.scores), preparation.calibration.fold, fit.seed, fit.threads)
        for fit, preparation in fits
        if preparation.calibration and fit.scores
    }
    if calibrations:
        learner.train(list(calibrations.values()))
    for fit, calibration in calibrations.items():
        fit.seconds = {stop: seconds + calibration.seconds.get(stop, 0) for stop, seconds in fit.seconds.items()}
    scores = {fit: calibration.scores for fit, calibration in calibrations.items()}
    return [{stop: _tuned(own, scores.get(fit, {}).get(stop)) for stop in fit.scores} for fit, own in fits]


def _tuned(preparation: Preparation, scores: np.ndarray | None) -> Preparation:
    if scores is None or preparation.calibration is None:
        return preparation
    _, held_y, weights = preparation.calibration
    weights = np.ones(len(held_y)) if weights is None else weights
    if preparation.target:
        predicted = (weights * preparation.target.restore(scores)).sum()
        factor = float((weights * held_y).sum() / predicted) if predicted > 0 else 1.0
        return replace(preparation, target=replace(preparation.target, factor=factor))
    assert preparation.factors is not None
    return replace(preparation, factors=_best_factors(preparation.factors, scores, held_y, weights))


def _best_factors(shares: np.ndarray, scores: np.ndarray, held_y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Raise the class shares to the power of least log loss. For two classes that makes the mean score the share."""
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores, scores])
    logs = np.log(np.where(shares > 0, shares, 1))
    low, high = 0.0, MOST_STRENGTH
    for _ in range(HALVINGS):
        strength = (low + high) / 2
        slope = weights @ (restore(scores, shares**strength) @ logs - logs[held_y])
        low, high = (low, strength) if slope > 0 else (strength, high)
    return shares**strength
