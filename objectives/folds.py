"""A worker's prepared folds, kept for the candidates that share them."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare.preparation import Preparation, prepare
from objectives.table.table import Table
from spaces.family import Family

CACHE_BYTES = 400_000_000
CHECKED_ROWS = 100


class Prepared(NamedTuple):
    preparation: Preparation
    fold: Fold
    held_y: np.ndarray

    @property
    def bytes(self) -> int:
        """With half as much again for the learners' binned copies."""
        copies = 3 if self.preparation.rehearsal else 1.5
        return int(copies * (self.fold.x.nbytes + self.fold.held_x.nbytes))


class Folds:
    def __init__(self, table: Table, seed: int, cache_bytes: int = CACHE_BYTES) -> None:
        self.table, self.seed, self.cache_bytes = table, seed, cache_bytes
        self.kept: OrderedDict[tuple, Prepared] = OrderedDict()

    def get(self, split: int | None, family: Family, params: Mapping[str, Any], sample: int | None = None) -> Prepared:
        """Split None trains on every row."""
        choices = family.choices_of(params)
        key = (split, sample, family.takes_missing, family.takes_categories, *choices.values())
        if key not in self.kept:
            training, held = self._rows(split, sample)
            self._make_room(int(1.5 * self.table.x.itemsize * self.table.x.shape[1] * (len(training) + len(held))))
            x, truth = self.table.x, self.table.truth
            training_x = x if len(training) == len(x) else x[training]
            preparation, fold = prepare(
                training_x,
                truth.y[training],
                x[held],
                self.table.schema.levels,
                truth.task,
                truth.classes,
                family,
                choices,
                self.seed,
            )
            self.kept[key] = Prepared(preparation, fold, truth.y[held])
        self.kept.move_to_end(key)
        return self.kept[key]

    def _make_room(self, needed: int) -> None:
        while self.kept and needed + sum(prepared.bytes for prepared in self.kept.values()) > self.cache_bytes:
            self.kept.popitem(last=False)

    def _rows(self, split: int | None, sample: int | None) -> tuple[np.ndarray, np.ndarray]:
        truth = self.table.truth
        if split is None:
            every = np.arange(len(truth.y))
            return every, every[:CHECKED_ROWS]
        training, held = truth.training_rows(split), truth.held_rows[split]
        return (self._some(training, sample), self._some(held, sample)) if sample else (training, held)

    def _some(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Evenly through each class, so that a rare one keeps its share."""
        shuffled = np.random.default_rng(self.seed).permutation(rows)
        by_label = shuffled[np.argsort(self.table.truth.y[shuffled], kind="stable")]
        return np.unique(by_label[np.linspace(0, len(rows) - 1, count).astype(int)])
