"""Who leads, and whether a candidate that has been fitted on a few folds is worth the others."""

from collections.abc import Sequence

import numpy as np

from objectives.metrics.metric import Metric
from objectives.targets import Targets
from objectives.tasks.evidence import best_by_steering, is_behind, steering_value
from objectives.tasks.unit import Evidence, FoldPredictions, Record
from search.results.blend import MOST_MEMBERS
from search.results.results import best_of


def evidence_on(fitted: FoldPredictions, splits: Sequence[int], stop: int) -> Evidence:
    steering, blocks, score = zip(*(fitted.evidence[split][stop] for split in splits), strict=True)
    return Evidence(float(np.mean(steering)), np.concatenate(blocks), float(np.mean(score)))


def next_step(done: int, splits: int) -> int:
    """Return the number of splits on which a candidate that has `done` of them is next judged.

    The evidence doubles at each step, until so few folds are left that dropping would save little.
    """
    return max(1, 2 * done) if 4 * done <= splits else splits


def errors_of(targets: Targets, predictions: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """Scaled so that their squares add up to the weighted squared error."""
    y, roots = targets.y[rows], np.ones(1) if targets.weights is None else np.sqrt(targets.weights[rows])
    if targets.task == "multiclass":
        return (predictions - np.eye(targets.classes)[y.astype(int)]) * roots[:, None]
    return (predictions - y.astype(float)) * roots


class Standings:
    def __init__(self, metric: Metric, targets: Targets, with_blend: bool) -> None:
        self.metric, self.targets, self.with_blend = metric, targets, with_blend
        self.winner: Record | None = None
        self.best_on: dict[int, Evidence] = {}
        """By a number of splits: the best evidence that any candidate has had on that many."""
        self.members: list[tuple[float, Record]] = []
        """A running blend, with the heaviest member first. It foretells what the leaderboard's blend will need."""
        self.errors: np.ndarray | None = None
        """That blend's, for each row."""

    def value(self, records: Sequence[Record]) -> float | None:
        """How well a recipe steers at its best stop. A dropped one is placed by its distance from the winner."""
        if values := [steering_value(self.metric, record.score) for record in records if record.score]:
            return max(values)
        early = max((record.early for record in records if record.early is not None), default=None)
        if early is None or self.winner is None or self.winner.early is None:
            return early
        return early - self.winner.early + steering_value(self.metric, self.winner.scored)

    def survivors(self, fitted: FoldPredictions, splits: Sequence[int]) -> list[int]:
        """The stops that could still win, or add to the blend."""
        evidence = {stop: evidence_on(fitted, splits, stop) for stop in fitted.stops}
        best = self.best_on[len(splits)] = max(
            [*evidence.values(), *filter(None, [self.best_on.get(len(splits))])], key=lambda one: one.steering
        )
        survivors = [stop for stop, own in evidence.items() if not is_behind(own, best)]
        if not self.with_blend:
            return survivors
        best_stop = max(evidence, key=lambda stop: evidence[stop].steering)
        return fitted.stops if survivors or self._would_add(fitted, splits, best_stop) else []

    def add(self, records: Sequence[Record]) -> bool:
        """Take one recipe's records, and say whether it became the winner or joined the blend."""
        before, self.winner = self.winner, best_of(self.metric, (self.winner, *records))
        best = best_by_steering(self.metric, (record for record in records if record.predictions is not None))
        joined = self.with_blend and best is not None and self._join(best)
        return joined or self.winner is not before

    def _would_add(self, fitted: FoldPredictions, splits: Sequence[int], stop: int) -> bool:
        """Whether a little of it would lower the blend's squared error on these splits."""
        if self.errors is None:
            return False
        slope = 0.0
        for split in splits:
            blend, rows = self.errors[self.targets.cells(split)], self.targets.held_rows[split]
            slope += np.vdot(blend, errors_of(self.targets, fitted.scores[split][stop], rows) - blend)
        return slope < 0

    def _join(self, record: Record) -> bool:
        """It gets the weight that lowers the squared error most, and the others keep their proportions."""
        errors = np.nan_to_num(errors_of(self.targets, np.asarray(record.predictions), slice(None)))
        if self.errors is None:
            self.errors, self.members = errors, [(1.0, record)]
            return True
        step = errors - self.errors
        weight = min(1.0, -np.vdot(self.errors, step) / (np.vdot(step, step) or np.inf))
        if weight <= 0:
            return False
        self.errors += weight * step
        members = [(weight, record), *((own * (1 - weight), member) for own, member in self.members)]
        self.members = sorted(members, key=lambda pair: -pair[0])[:MOST_MEMBERS]
        return any(member is record for _, member in self.members)
