"""`SearchCV(race=True)`: rounds of folds, after each of which the candidates that are behind are dropped."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from objectives.sklearn.base import Indexable
from objectives.sklearn.groups import Group
from objectives.targets import Targets
from objectives.tasks.evidence import blocks_of, is_behind
from objectives.tasks.unit import Evidence
from search.cv.remote import Part
from search.cv.work import Ledger
from search.strategies.standings import next_step

GROUPS_A_HEAT = 16
"""Under a time limit the race runs in heats, so that some candidates have finished whenever it ends."""


class Race:
    def __init__(self, ledger: Ledger, order: Sequence[int], metric: str | None) -> None:
        """`order` lists the splits as they are fitted. `metric` names the deciding score, if there are several."""
        self.ledger, self.order, self.metric = ledger, order, metric
        self.best_on: dict[int, Evidence] = {}

    def rounds(self, groups: Iterator[Group]) -> Iterator[list[Part]]:
        """Each round must be in the ledger before the next is asked for."""
        size, entered = None if self.ledger.deadline == math.inf else GROUPS_A_HEAT, []
        while heat := list(itertools.islice(groups, size)):
            entered += heat
            yield from self._heat(heat)
        # A leader can still fail on a later fold, and those that it put out then deserve another race.
        while self.ledger.dropped and not any(np.isfinite(self._evidence(one).score) for one in self.ledger.finished):
            dropped, self.ledger.dropped, self.best_on = self.ledger.dropped, set(), {}
            yield from self._heat(_only(entered, dropped))

    def _heat(self, groups: list[Group]) -> Iterator[list[Part]]:
        done = 0
        while groups and done < len(self.order):
            done = next_step(done, len(self.order))
            yield [Part(group, splits) for group in groups if (splits := self._missing(group, done))]
            groups = self._survivors(groups, done) if done < len(self.order) else []

    def _missing(self, group: Group, count: int) -> list[int]:
        fitted = [self.ledger.outcomes.get(member.candidate, {}) for member in group.members]
        return [split for split in self.order[:count] if any(split not in outcomes for outcomes in fitted)]

    def _survivors(self, groups: Sequence[Group], done: int) -> list[Group]:
        evidence = {one.candidate: self._evidence(one.candidate, done) for group in groups for one in group.members}
        rivals = [*evidence.values(), *filter(None, [self.best_on.get(done)])]
        if scored := [one for one in rivals if np.isfinite(one.score)]:
            best = self.best_on[done] = max(scored, key=lambda one: one.steering)
            self.ledger.dropped |= {candidate for candidate, own in evidence.items() if is_behind(own, best)}
        return _only(groups, evidence.keys() - self.ledger.dropped)

    def _evidence(self, candidate: int, count: int | None = None) -> Evidence:
        ledger, splits = self.ledger, self.order[:count]
        score = float(np.mean([self._deciding(ledger.outcomes[candidate][split]["test_scores"]) for split in splits]))
        blocks = [self._deciding(scores) for split in splits for scores in ledger.block_scores[candidate, split]]
        return Evidence(score, np.array(blocks), score)

    def _deciding(self, scores: object) -> float:
        value = scores.get(self.metric) if isinstance(scores, dict) else scores
        return float(value) if isinstance(value, int | float | np.number) else math.nan


def judged_blocks(
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    order: Sequence[int],
    y: Indexable,
    clusters: ArrayLike | None,
    has_classes: bool,
) -> dict[int, list[np.ndarray]]:
    """For each split after which candidates are judged, return the places of each block among its test rows."""
    judged = 0
    while (step := next_step(judged, len(order))) < len(order):
        judged = step
    blocks = {}
    for split in order[:judged]:
        rows = splits[split][1]
        block = blocks_of(_targets(y, clusters, rows, has_classes), np.arange(len(rows)))
        blocks[split] = [np.flatnonzero(block == number) for number in np.unique(block)]
    return blocks


def _targets(y: Indexable, clusters: ArrayLike | None, rows: np.ndarray, has_classes: bool) -> Targets:
    """Describe one fold's rows as far as dealing them into blocks needs."""
    kind = "unknown" if y is None else type_of_target(y)
    labels = np.ravel(y)[rows] if kind in ("binary", "multiclass", "continuous") else np.zeros(len(rows))
    codes, is_binary = np.unique(labels, return_inverse=True)[1], has_classes and kind == "binary"
    own_clusters = None if clusters is None else np.asarray(clusters)[rows]
    return Targets("binary" if is_binary else "regression", codes, 0, np.zeros((1, len(rows))), False, own_clusters)


def _only(groups: Sequence[Group], candidates: set[int]) -> list[Group]:
    kept = (Group(group.steps, [one for one in group.members if one.candidate in candidates]) for group in groups)
    return [group for group in kept if group.members]
