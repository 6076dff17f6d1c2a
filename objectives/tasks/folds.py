"""A worker's prepared folds, kept for the candidates that share them."""

import math
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare.learning import Plan, prepare
from objectives.prepare.preparation import Preparation
from objectives.prepare.thinning import in_proportion, keeping_rare_classes
from objectives.prepare.training import Training
from objectives.prepare.unseen import averaged
from objectives.table.table import Table
from spaces.family import Family

CACHE_BYTES = 400_000_000
CHECKED_ROWS = 100
ENOUGH_OF_A_CLASS = 500
"""To tell recipes apart on a sample."""


def bytes_needed(rows: int, columns: int) -> int:
    """By a fold, with a learner's own form of it."""
    return 12 * rows * columns


class Prepared(NamedTuple):
    preparation: Preparation
    fold: Fold
    held_y: np.ndarray
    copies: np.ndarray | None
    """How many rows of `fold.held_x` stand for each held row; None if there is one for each."""

    def restore(self, scores: np.ndarray, tuned: Preparation | None = None) -> np.ndarray:
        """The held rows' predictions, from a learner's scores for `fold.held_x`."""
        return averaged((tuned or self.preparation).restore(scores), self.copies)

    @property
    def bytes(self) -> int:
        rows, columns = self.fold.x.shape
        return bytes_needed(rows + len(self.fold.held_x), columns) * (2 if self.preparation.calibration else 1)


class Folds:
    def __init__(self, table: Table, seed: int, cache_bytes: int = CACHE_BYTES) -> None:
        self.table, self.seed, self.cache_bytes = table, seed, cache_bytes
        self.kept: OrderedDict[tuple[int | None, int | None, Plan], Prepared] = OrderedDict()

    def get(self, split: int | None, family: Family, params: Mapping[str, Any], sample: int | None = None) -> Prepared:
        """Split None is the final fit's. `sample` is the most rows to train on, and roughly the most to score."""
        key = split, sample, Plan.of(family, params, self.table.schema)
        if key not in self.kept:
            self.kept[key] = self._prepare(*key)
        self.kept.move_to_end(key)
        return self.kept[key]

    def _prepare(self, split: int | None, sample: int | None, plan: Plan) -> Prepared:
        x, targets = self.table.x, self.table.targets
        rows, weights = self._training_rows(split, plan, sample)
        held = self._held_rows(split, sample)
        self._make_room(bytes_needed(len(rows) + len(held), x.shape[1]))
        training = Training(
            x if len(rows) == len(x) else x[rows],
            targets.y[rows],
            self.table.schema.levels,
            targets.task,
            self.seed,
            None if targets.clusters is None else targets.clusters[rows],
            targets.ordered,
        )
        preparation, fold = prepare(training, held_x := x[held], targets.classes, plan)
        fold = fold if weights is None else replace(fold, weights=weights)
        return Prepared(preparation, fold, targets.y[held], preparation.stand_ins.copies(held_x))

    def _make_room(self, needed: int) -> None:
        while self.kept and needed + sum(prepared.bytes for prepared in self.kept.values()) > self.cache_bytes:
            self.kept.popitem(last=False)

    def _training_rows(self, split: int | None, plan: Plan, sample: int | None) -> tuple[np.ndarray, np.ndarray | None]:
        """With their weights, if they need any. A user's estimator may take none."""
        targets = self.table.targets
        rows = np.arange(len(targets.y)) if split is None else targets.training_rows(split)
        share = math.ceil(plan.row_share * len(rows))
        if (count := min(share, sample or share)) == len(rows):
            return rows, None
        if not (targets.classes and plan.balance == "none" and plan.is_built_in):
            return in_proportion(targets, rows, count, self.seed), None
        kept, weights = keeping_rare_classes(targets, rows, count, self.seed)
        if count < share:  # a rare row weighs what it will in the whole fit, or penalties would seem far too harsh
            weights *= keeping_rare_classes(targets, rows, share, self.seed)[1].min() / weights.min()
        return kept, weights

    def _held_rows(self, split: int | None, sample: int | None) -> np.ndarray:
        targets = self.table.targets
        if split is None:
            return np.arange(min(CHECKED_ROWS, len(targets.y)))
        rows = targets.held_rows[split]
        if sample and targets.task == "binary":
            sample = max(sample, ENOUGH_OF_A_CLASS * len(rows) // np.bincount(targets.y[rows]).min())
        return in_proportion(targets, rows, sample, self.seed) if sample and sample < len(rows) else rows
