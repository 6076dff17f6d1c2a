"""A worker's prepared folds, kept for the candidates that share them."""

import math
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare.preparation import Preparation, prepare
from objectives.prepare.thinning import in_proportion, keeping_rare_classes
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

    @property
    def bytes(self) -> int:
        rows, columns = self.fold.x.shape
        return bytes_needed(rows + len(self.fold.held_x), columns) * (2 if self.preparation.calibration else 1)


class Folds:
    def __init__(self, table: Table, seed: int, cache_bytes: int = CACHE_BYTES) -> None:
        self.table, self.seed, self.cache_bytes = table, seed, cache_bytes
        self.kept: OrderedDict[tuple, Prepared] = OrderedDict()

    def get(self, split: int | None, family: Family, params: Mapping[str, Any], sample: int | None = None) -> Prepared:
        """Split None is the final fit's. `sample` is the most rows to train on, and roughly the most to score."""
        choices = family.choices_of(params)
        key = (split, sample, family.takes_missing, family.takes_categories, *choices.values())
        if key not in self.kept:
            self.kept[key] = self._prepare(split, family, choices, sample)
        self.kept.move_to_end(key)
        return self.kept[key]

    def _prepare(self, split: int | None, family: Family, choices: Mapping[str, Any], sample: int | None) -> Prepared:
        x, targets, levels = self.table.x, self.table.targets, self.table.schema.levels
        training, weights = self._training_rows(split, family, choices, sample)
        held = self._held_rows(split, sample)
        self._make_room(bytes_needed(len(training) + len(held), x.shape[1]))
        training_x = x if len(training) == len(x) else x[training]
        preparation, fold = prepare(
            training_x, targets.y[training], x[held], levels, targets.task, targets.classes, family, choices, self.seed
        )
        return Prepared(preparation, fold if weights is None else replace(fold, weights=weights), targets.y[held])

    def _make_room(self, needed: int) -> None:
        while self.kept and needed + sum(prepared.bytes for prepared in self.kept.values()) > self.cache_bytes:
            self.kept.popitem(last=False)

    def _training_rows(
        self, split: int | None, family: Family, choices: Mapping[str, Any], sample: int | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """With their weights, if they need any. A user's estimator may take none."""
        targets = self.table.targets
        rows = np.arange(len(targets.y)) if split is None else targets.training_rows(split)
        share = math.ceil(choices["row_share"] * len(rows))
        if (count := min(share, sample or share)) == len(rows):
            return rows, None
        if not (targets.classes and choices["balance"] == "none" and family.estimator is None):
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
