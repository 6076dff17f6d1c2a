"""Handing recipes and folds to their learners."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from objectives.learners import import_for, learner_for
from objectives.learners.base import Fit, describe
from objectives.model.member import Trained
from objectives.prepare.monotone import with_constraints
from objectives.prepare.preparation import Preparation
from objectives.prepare.restoring import train_restoring
from objectives.table.table import Table
from objectives.tasks.evidence import race_order
from objectives.tasks.folds import Folds, Prepared
from objectives.tasks.unit import FinalFit, FoldPredictions, Request
from spaces.annotations import ParamValue
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, Family

GoOn = Callable[[Prepared, Fit], bool]


def to_the_last_stop(prepared: Prepared, fit: Fit) -> bool:
    return True


class Fitter:
    def __init__(self, table: Table, seed: int, families: Mapping[str, Family], objects: Mapping[str, object]) -> None:
        self.folds, self.seed, self.families, self.objects = Folds(table, seed), seed, families, objects

    def on_splits(
        self, requests: Sequence[Request], splits: Sequence[int], threads: int = 1, go_on: GoOn = to_the_last_stop
    ) -> list[FoldPredictions]:
        """Fold by fold, so that a large table's folds are never all in memory."""
        found = [FoldPredictions() for _ in requests]
        by_family: dict[str, list[tuple[Request, FoldPredictions]]] = defaultdict(list)
        for request, fitted in zip(requests, found, strict=True):
            by_family[request.recipe.family].append((request, fitted))
        for pairs in by_family.values():
            for split in splits:
                self._on_split(pairs, split, threads, go_on)
        return found

    def until_stopped(
        self, request: Request, split: int, go_on: GoOn, threads: int, keep_model: bool
    ) -> FoldPredictions:
        """One fit, which ends when `go_on` says so. The model that is kept is that of its best stop."""
        fitted = FoldPredictions()
        with tempfile.TemporaryDirectory() if keep_model else nullcontext() as folder:
            self._on_split([(request, fitted)], split, threads, go_on, Path(folder) if folder else None)
        return fitted

    def on_all_rows(self, task: FinalFit) -> Trained | str:
        """The model, or why it could not be fitted."""
        family = self.families[task.candidate.family]
        stop = family.stop_of(task.candidate.params)
        with tempfile.TemporaryDirectory() as folder:
            try:
                prepared = self.folds.get(None, family, task.candidate.params)
                params = self._params(task.candidate, prepared.preparation)
                fit = Fit(params, (stop,), prepared.fold, self.seed, task.threads, Path(folder))
                [by_stop] = train_restoring(learner_for(family), [(fit, prepared.preparation)])
            except Exception as error:
                return describe(error)
            return fit.failure or Trained.collect(task.candidate, by_stop[stop], Path(folder))

    def _on_split(
        self,
        pairs: list[tuple[Request, FoldPredictions]],
        split: int,
        threads: int,
        go_on: GoOn,
        save_to: Path | None = None,
    ) -> None:
        """The requests are of one family. Each one's predictions are joined to those beside it."""
        family = self.families[pairs[0][0].recipe.family]
        is_timed = split == race_order(self.folds.table.targets)[-1]  # Only those that finish get this far.
        started: list[tuple[Request, FoldPredictions, Prepared, Fit]] = []
        for request, fitted in pairs:
            # After a failure, only the stops before it can still finish.
            if not (stops := tuple(fitted.stops) if fitted.failure else request.stops):
                fitted.join(FoldPredictions({split: {}}))
                continue
            try:
                import_for(family.libraries[0], *family.modules)
                prepared = self.folds.get(split, family, request.recipe.params)
                params = self._params(request.recipe, prepared.preparation)
            except Exception as error:
                fitted.join(FoldPredictions({split: {}}, failure=describe(error)))
                continue
            fit = Fit(params, stops, prepared.fold, self.seed, threads, save_to, partial(go_on, prepared), is_timed)
            started.append((request, fitted, prepared, fit))
        if not started:
            return
        tuned = train_restoring(learner_for(family), [(fit, prepared.preparation) for *_, prepared, fit in started])
        for (request, fitted, prepared, fit), by_stop in zip(started, tuned, strict=True):
            scores = {stop: prepared.restore(scores, by_stop[stop]) for stop, scores in fit.scores.items()}
            fitted.join(
                FoldPredictions({split: scores}, {split: fit.seconds}, fit.failure, row_seconds=fit.row_seconds)
            )
            if save_to and not fit.failure:
                fitted.model = Trained.collect(request.candidates[fit.best_stop], by_stop[fit.best_stop], save_to)

    def _params(self, candidate: Candidate, preparation: Preparation) -> dict[str, ParamValue]:
        family = self.families[candidate.family]
        own = candidate.without(family.stop, *PREPARE_CHOICES).params
        params = {name: self._resolved(value) for name, value in own.items()}
        return with_constraints(params, family, self.folds.table.schema, preparation.sources)

    def _resolved(self, value: object) -> object:
        if isinstance(value, list):
            return [self._resolved(item) for item in value]
        return self.objects.get(value, value) if isinstance(value, str) else value
