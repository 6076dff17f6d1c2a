"""Handing recipes and folds to their learners."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from objectives.learners import learner_for
from objectives.learners.base import Fit, describe
from objectives.model.member import Trained
from objectives.prepare.monotone import with_constraints
from objectives.prepare.preparation import Preparation
from objectives.prepare.restoring import train_restoring
from objectives.table.table import Table
from objectives.tasks.folds import Folds, Prepared
from objectives.tasks.race import Patience
from objectives.tasks.unit import FinalFit, FoldPredictions, Request
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, Family


class Fitter:
    def __init__(self, table: Table, seed: int, families: Mapping[str, Family], objects: Mapping[str, Any]) -> None:
        self.folds, self.seed, self.families, self.objects = Folds(table, seed), seed, families, objects

    def on_splits(
        self,
        requests: Sequence[Request],
        splits: Sequence[int],
        sample: int | None = None,
        patience: Patience | None = None,
        threads: int = 1,
    ) -> list[FoldPredictions]:
        """Fold by fold, so that a large table's folds are never all in memory."""
        traces = [FoldPredictions() for _ in requests]
        by_family: dict[str, list[tuple[Request, FoldPredictions]]] = defaultdict(list)
        for request, trace in zip(requests, traces, strict=True):
            by_family[request.recipe.family].append((request, trace))
        for name, pairs in by_family.items():
            for split in splits:
                self._on_split(self.families[name], pairs, split, sample, patience, threads)
        return traces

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
        family: Family,
        pairs: list[tuple[Request, FoldPredictions]],
        split: int,
        sample: int | None,
        patience: Patience | None,
        threads: int,
    ) -> None:
        started: list[tuple[FoldPredictions, Prepared]] = []
        fits: list[tuple[Fit, Preparation]] = []
        for request, trace in pairs:
            # After a failure, only the stops before it can still finish.
            if not (stops := tuple(trace.stops) if trace.failure else request.stops):
                trace.join(FoldPredictions({split: {}}))
                continue
            try:
                prepared = self.folds.get(split, family, request.recipe.params, sample)
                params = self._params(request.recipe, prepared.preparation)
            except Exception as error:
                trace.join(FoldPredictions({split: {}}, failure=describe(error)))
                continue
            fit = Fit(params, stops, prepared.fold, self.seed, threads)
            if patience:
                fit.go_on = partial(patience.go_on, prepared)
            started.append((trace, prepared))
            fits.append((fit, prepared.preparation))
        tuned = train_restoring(learner_for(family), fits)
        for (trace, prepared), (fit, _), by_stop in zip(started, fits, tuned, strict=True):
            scores = {stop: prepared.restore(scores, by_stop[stop]) for stop, scores in fit.scores.items()}
            trace.join(FoldPredictions({split: scores}, {split: fit.seconds}, fit.failure))

    def _params(self, candidate: Candidate, preparation: Preparation) -> dict[str, Any]:
        family = self.families[candidate.family]
        own = candidate.without(family.stop, *PREPARE_CHOICES).params
        params = {name: self._resolved(value) for name, value in own.items()}
        return with_constraints(params, family, self.folds.table.schema, preparation.sources)

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._resolved(item) for item in value]
        return self.objects.get(value, value) if isinstance(value, str) else value
