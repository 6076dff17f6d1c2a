"""Answering tasks. The same code runs in a local worker and in a Ray Tune trial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from objectives.learners.base import describe
from objectives.metrics.metric import Metric
from objectives.metrics.scoring import score_all
from objectives.table.table import Table
from objectives.targets import Targets
from objectives.tasks.evidence import fold_evidence, race_order
from objectives.tasks.fitting import Fitter
from objectives.tasks.pruning import Pruning, with_checkpoints
from objectives.tasks.stopping import EarlyStopping
from objectives.tasks.unit import (
    Answer,
    CrossValidation,
    EarlyStoppingFit,
    FinalFit,
    FoldFit,
    FoldPredictions,
    PruningFit,
    RaceFit,
    Record,
    Request,
    Scoring,
    Task,
    failed,
)
from spaces.family import Family

MOST_CHECKPOINT_CELLS = 500_000
"""Of one recipe's predictions. On a large table only its best checkpoints are worth scoring and storing."""
LEAST_CHECKPOINTS = 3


@dataclass(frozen=True)
class Evaluator:
    """A candidate's predictions depend on these fields and its parameters alone."""

    table: Table
    metric: Metric
    seed: int
    families: Mapping[str, Family]
    objects: Mapping[str, object]
    """The Python values that labels in candidates stand for."""

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.table, self.seed, self.families, self.objects)

    def __call__(self, task: Task) -> Answer:
        match task:
            case FinalFit():
                return self.fitter.on_all_rows(task)
            case Scoring():
                return list(map(self.records, task.requests, task.predictions))
            case CrossValidation():
                return list(map(self.records, task.requests, self._fit(task)))
            case EarlyStoppingFit():
                return [self._with_evidence(self._fit_until_stopped(task))]
            case PruningFit():
                return list(map(self._with_evidence, self._fit_until_pruned(task)))
            case RaceFit():
                return list(map(self._with_evidence, self._fit(task)))
            case FoldFit():
                return self._fit(task)

    def records(self, request: Request, fitted: FoldPredictions) -> list[Record]:
        """Score the stops that every split reached."""
        targets = self.table.targets
        stops = fitted.stops if len(fitted.scores) == targets.splits else []
        unscored = [unscored_record(targets, request, fitted, stop) for stop in stops]
        try:
            scores = score_all(self.metric, targets, [np.asarray(record.predictions) for record in unscored])
        except Exception as error:  # A user's own metric can break on some predictions.
            return failed(request, describe(error))
        records = [
            replace(record, status="finished", score=score, splits=())
            if np.isfinite(score.value)
            else Record(record.candidate, record.recipe, "failed", cause="Its score is not a finite number.")
            for record, score in zip(unscored, scores, strict=True)
        ]
        return records + (failed(request, fitted.failure, but=stops) if fitted.failure else [])

    def _fit(self, task: CrossValidation | FoldFit) -> list[FoldPredictions]:
        return self.fitter.on_splits(task.requests, task.splits, task.threads)

    def _fit_until_stopped(self, task: EarlyStoppingFit) -> FoldPredictions:
        [request], [split], targets = task.requests, task.splits, self.table.targets
        warm_up = 2 * self.families[request.recipe.family].warm_up  # A slow machine may need twice the guess.
        stopping = EarlyStopping(self.metric, targets, split, task.seconds, warm_up)
        fitted = self.fitter.until_stopped(request, split, stopping.go_on, task.threads, keep_model=targets.splits == 1)
        if fitted.model:
            fitted.keep([stopping.best_stop])
        elif fitted.stops and not fitted.failure:
            most = max(LEAST_CHECKPOINTS, MOST_CHECKPOINT_CELLS // math.prod(targets.shape))
            fitted.keep({stopping.best_stop, *stopping.useful_stops[-most:]})
        return fitted

    def _fit_until_pruned(self, task: PruningFit) -> list[FoldPredictions]:
        [split], family = task.splits, self.families[task.requests[0].recipe.family]
        pruning = Pruning(self.metric, self.table.targets, split, family, task.to_beat)
        found = self.fitter.on_splits(list(map(with_checkpoints, task.requests)), [split], task.threads, pruning.go_on)
        for request, fitted in zip(task.requests, found, strict=True):
            fitted.keep([stop for stop in fitted.stops if stop in request.candidates])
        return found

    def _with_evidence(self, fitted: FoldPredictions) -> FoldPredictions:
        try:
            for split, by_stop in fitted.scores.items():
                fitted.evidence[split] = fold_evidence(self.metric, self.table.targets, split, by_stop)
        except Exception as error:  # A user's own metric can break on some predictions.
            return FoldPredictions({split: {} for split in fitted.scores}, failure=describe(error))
        return fitted


def unscored_record(targets: Targets, request: Request, fitted: FoldPredictions, stop: int) -> Record:
    """A candidate as far as it has been fitted. It counts as dropped until it is scored on every split."""
    dtype = np.result_type(np.float32, *(by_stop[stop] for by_stop in fitted.scores.values()))
    predictions = np.full(targets.shape, np.nan, dtype)
    for split, by_stop in fitted.scores.items():
        predictions[targets.cells(split)] = by_stop[stop]
    first = fitted.evidence.get(race_order(targets)[0])
    return Record(
        request.candidates[stop],
        request.recipe.id,
        "dropped",
        seconds=sum(by_stop[stop] for by_stop in fitted.seconds.values()),
        early=float(first[stop].steering) if first else None,
        predictions=predictions,
        splits=tuple(sorted(fitted.scores)),
        row_seconds=fitted.row_seconds.get(stop),
    )
