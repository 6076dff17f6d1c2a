"""A worker's prepared folds, kept for the candidates that share them."""

import math
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare.learning import Plan, in_own_columns, prepare
from objectives.prepare.preparation import Preparation
from objectives.prepare.thinning import in_proportion, keeping_rare_classes
from objectives.prepare.training import Training
from objectives.prepare.unseen import averaged
from objectives.table.table import Table
from spaces.annotations import Params
from spaces.family import Family

CACHE_BYTES = 400_000_000
CHECKED_ROWS = 100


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
        self.kept: OrderedDict[tuple[int | None, Plan], Prepared] = OrderedDict()

    def get(self, split: int | None, family: Family, params: Params) -> Prepared:
        """Split None is the final fit's."""
        key = split, Plan.of(family, params, self.table.schema)
        if key not in self.kept:
            self.kept[key] = self._prepare(*key)
        self.kept.move_to_end(key)
        return self.kept[key]

    def _prepare(self, split: int | None, plan: Plan) -> Prepared:
        x, targets = self.table.x, self.table.targets
        rows, weights = self._training_rows(split, plan)
        if (given := targets.fit_weights) is not None:
            weights = given[rows] if weights is None else weights * given[rows]
        held = self._held_rows(split)
        self._make_room(bytes_needed(len(rows) + len(held), x.shape[1]))
        training = Training(
            x if len(rows) == len(x) else x[rows],
            targets.y[rows],
            self.table.schema.levels,
            targets.task,
            self.seed,
            None if targets.clusters is None else targets.clusters[rows],
            targets.ordered,
            weights,
            self.table.schema.text_columns,
            self.table.texts,
        )
        preparation, fold = prepare(training, held_x := x[held], targets.classes, plan)
        if plan.encode == "none":
            preparation, fold = in_own_columns(preparation, fold, self.table.schema)
        return Prepared(preparation, fold, targets.y[held], preparation.stand_ins.copies(held_x))

    def _make_room(self, needed: int) -> None:
        while self.kept and needed + sum(prepared.bytes for prepared in self.kept.values()) > self.cache_bytes:
            self.kept.popitem(last=False)

    def _training_rows(self, split: int | None, plan: Plan) -> tuple[np.ndarray, np.ndarray | None]:
        """With their weights, if they need any. A user's estimator may take none."""
        targets = self.table.targets
        rows = np.arange(len(targets.y)) if split is None else targets.training_rows(split)
        if (count := math.ceil(plan.row_share * len(rows))) == len(rows):
            return rows, None
        if not (targets.classes and plan.balance == "none" and plan.is_built_in):
            return in_proportion(targets, rows, count, self.seed), None
        return keeping_rare_classes(targets, rows, count, self.seed)

    def _held_rows(self, split: int | None) -> np.ndarray:
        targets = self.table.targets
        if split is None:
            return np.arange(min(CHECKED_ROWS, len(targets.y)))
        return targets.held_rows[split]
