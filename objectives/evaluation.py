"""From a unit to records. The same code runs in a local worker and in a Ray Tune trial."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from objectives.folds import Folds, Prepared
from objectives.learners import learner_for
from objectives.learners.base import Fit, describe
from objectives.metrics.metric import Metric
from objectives.metrics.scoring import score_all
from objectives.model.member import Trained
from objectives.prepare.restoring import train_restoring
from objectives.race import Patience, last_gain, loss_metric, race_order, race_splits, steering_metric
from objectives.table.table import Table
from objectives.unit import Race, Record, Request, Trace, Unit, failed
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, Family


@dataclass(frozen=True, eq=False)
class FinalFit:
    candidate: Candidate
    threads: int = 1


@dataclass(frozen=True)
class Evaluator:
    """A candidate's predictions depend on these fields and its parameters alone."""

    table: Table
    metric: Metric
    seed: int
    families: Mapping[str, Family]
    objects: Mapping[str, Any]
    """The Python values that labels in candidates stand for."""

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.table, self.seed)

    def __call__(self, task: Unit | FinalFit) -> list[list[Record]] | list[Trace] | Trained | str:
        if isinstance(task, FinalFit):
            return self.final_fit(task)
        if task.splits is not None:
            return self._fit(task.requests, task.splits)
        if any(request.race for request in task.requests):
            return [self._race(request, request.race or Race()) for request in task.requests]
        traces = self._fit(task.requests, range(self.table.truth.splits))
        return [self.records(request, trace) for request, trace in zip(task.requests, traces, strict=True)]

    def final_fit(self, task: FinalFit) -> Trained | str:
        """The model fitted on every row, or why it could not be."""
        family = self.families[task.candidate.family]
        stop = task.candidate.params.get(family.stop or "", family.default_stop)
        with tempfile.TemporaryDirectory() as folder:
            try:
                prepared = self.folds.get(None, family, task.candidate.params)
                fit = Fit(self._params(task.candidate), (stop,), prepared.fold, self.seed, task.threads, Path(folder))
                [by_stop] = train_restoring(learner_for(family), [(fit, prepared.preparation)])
            except Exception as error:
                return describe(error)
            return fit.failure or Trained.collect(task.candidate, by_stop[stop], Path(folder))

    def records(self, request: Request, trace: Trace, early: Mapping[int, float] | None = None) -> list[Record]:
        """Score the stops that every split reached."""
        stops = trace.stops if len(trace.scores) == self.table.truth.splits else []
        predictions = [self._out_of_fold(trace, stop) for stop in stops]
        try:
            scores = score_all(self.metric, self.table.truth, predictions)
        except Exception as error:  # a user's own metric can break on some predictions
            return failed(request, describe(error))
        records = [
            replace(self._record(request, trace, stop), score=score, early=(early or {}).get(stop), predictions=own)
            if np.isfinite(score.value)
            else Record(
                request.candidates[stop], request.recipe.id, "failed", cause="Its score is not a finite number."
            )
            for stop, score, own in zip(stops, scores, predictions, strict=True)
        ]
        return records + (failed(request, trace.failure, but=tuple(stops)) if trace.failure else [])

    def _race(self, request: Request, race: Race) -> list[Record]:
        truth = self.table.truth
        order = race_order(truth)[:1] if race.sample else race_order(truth)
        first = order if race.sample else race_splits(truth)
        patience = Patience(truth.task, race.seconds / len(order)) if race.ends_early else None
        stacked = self.families[request.recipe.family].stacks_folds
        trace = self._fit([request], order if stacked else order[:1], race.sample, patience)[0]
        self._extend(trace, request, first, trace.stops)
        if not (stops := trace.stops):
            return failed(request, trace.failure or "No stop was reached.")
        try:
            early = self._early(steering_metric(self.metric, truth.task), request, trace, first, race.sample)
        except Exception as error:  # a user's own metric can break on some predictions
            return failed(request, describe(error))
        best = stops[int(np.argmax(early))]
        if race.sample or (len(trace.scores) < truth.splits and race.bar is not None and max(early) < race.bar):
            cause = "Screened on a sample of rows." if race.sample else "Behind after the first folds."
            predictions = None if race.sample else self._out_of_fold(trace, best)
            dropped = self._record(request, trace, best)
            return [replace(dropped, status="dropped", early=max(early), cause=cause, predictions=predictions)]
        last = stops[-1]
        if race.ends_early:
            losses = [-value for value in self._early(loss_metric(truth.task), request, trace, first)]
            last = max(best, stops[: last_gain(losses) + 2][-1])  # one past the best: other folds may want more
        self._extend(trace, request, order, [stop for stop in stops if stop <= last])
        return self.records(request, trace, dict(zip(stops, early, strict=True)))

    def _extend(self, trace: Trace, request: Request, splits: list[int], stops: list[int]) -> None:
        if stops and (missing := [split for split in splits if split not in trace.scores]):
            trace.join(
                self._fit([replace(request, candidates={stop: request.candidates[stop] for stop in stops})], missing)[0]
            )

    def _early(
        self, metric: Metric, request: Request, trace: Trace, splits: list[int], sample: int | None = None
    ) -> list[float]:
        """Each stop's mean over some splits, higher being better."""
        truth, family = self.table.truth, self.families[request.recipe.family]
        values = []
        for split in splits:
            y = (
                self.folds.get(split, family, request.recipe.params, sample).held_y
                if sample
                else truth.y[truth.held_rows[split]]
            )
            values.append([metric.sign * metric.of(y, trace.scores[split][stop]) for stop in trace.stops])
        return np.nan_to_num(values).mean(axis=0).tolist()  # a fold of one class is NaN for every recipe alike

    def _fit(
        self,
        requests: Sequence[Request],
        splits: Sequence[int],
        sample: int | None = None,
        patience: Patience | None = None,
    ) -> list[Trace]:
        """Fold by fold unless the learner stacks them, so that a large table's folds are never all in memory."""
        traces = [Trace() for _ in requests]
        by_family: dict[str, list[tuple[Request, Trace]]] = defaultdict(list)
        for request, trace in zip(requests, traces, strict=True):
            by_family[request.recipe.family].append((request, trace))
        for name, pairs in by_family.items():
            for some in [splits] if self.families[name].stacks_folds else [[split] for split in splits]:
                self._train(self.families[name], pairs, some, sample, patience)
        return traces

    def _train(
        self,
        family: Family,
        pairs: list[tuple[Request, Trace]],
        splits: Sequence[int],
        sample: int | None,
        patience: Patience | None,
    ) -> None:
        started: list[tuple[Trace, int, Prepared, Fit]] = []
        for request, trace in pairs:
            stops = tuple(trace.stops) if trace.failure else request.stops
            try:
                for split in splits if stops else ():
                    prepared = self.folds.get(split, family, request.recipe.params, sample)
                    fit = Fit(self._params(request.recipe), stops, prepared.fold, self.seed)
                    if patience:
                        fit.go_on = partial(patience.go_on, prepared)
                    started.append((trace, split, prepared, fit))
            except Exception as error:
                trace.join(Trace({split: {}}, failure=describe(error)))
        restoring = train_restoring(learner_for(family), [(fit, prepared.preparation) for *_, prepared, fit in started])
        for (trace, split, _, fit), by_stop in zip(started, restoring, strict=True):
            scores = {stop: by_stop[stop].restore(scores) for stop, scores in fit.scores.items()}
            trace.join(Trace({split: scores}, {split: fit.seconds}, fit.failure))

    def _params(self, candidate: Candidate) -> dict[str, Any]:
        own = candidate.without(self.families[candidate.family].stop, *PREPARE_CHOICES).params
        return {name: self._resolved(value) for name, value in own.items()}

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._resolved(item) for item in value]
        return self.objects.get(value, value) if isinstance(value, str) else value

    def _record(self, request: Request, trace: Trace, stop: int) -> Record:
        seconds = sum(by_stop[stop] for by_stop in trace.seconds.values())
        return Record(request.candidates[stop], request.recipe.id, "finished", seconds)

    def _out_of_fold(self, trace: Trace, stop: int) -> np.ndarray:
        truth = self.table.truth
        dtype = np.result_type(np.float32, *(by_stop[stop] for by_stop in trace.scores.values()))
        predictions = np.full(truth.shape, np.nan, dtype)
        for split, by_stop in trace.scores.items():
            predictions[split // truth.folds, truth.held_rows[split]] = by_stop[stop]
        return predictions
