"""From a unit to records. The same code runs in a local worker and in a Ray Tune trial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from objectives.learners.base import describe
from objectives.metrics.metric import Metric
from objectives.metrics.scoring import score_all
from objectives.model.member import Trained
from objectives.table.table import Table
from objectives.tasks.fitting import Fitter
from objectives.tasks.race import Patience, last_gain, loss_metric, race_order, race_splits, steering_metric
from objectives.tasks.unit import FinalFit, FoldPredictions, Race, Record, Request, Unit, failed
from spaces.family import Family

SLOW_FOLD = 1.2
"""How much longer than its share a fold may take, rather than waste the last stop of the others."""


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
    def fitter(self) -> Fitter:
        return Fitter(self.table, self.seed, self.families, self.objects)

    def __call__(self, task: Unit | FinalFit) -> list[list[Record]] | list[FoldPredictions] | Trained | str:
        if isinstance(task, FinalFit):
            return self.fitter.on_all_rows(task)
        if task.splits is not None:
            requests = [request.up_to(task.last_stop) for request in task.requests]
            return self.fitter.on_splits(requests, task.splits, None, self._patience_apart(task), task.threads)
        if any(request.race for request in task.requests):
            return [self._race(request, request.race or Race()) for request in task.requests]
        traces = self.fitter.on_splits(task.requests, range(self.table.targets.splits))
        return [self.records(request, trace) for request, trace in zip(task.requests, traces, strict=True)]

    def records(
        self, request: Request, trace: FoldPredictions, early: Mapping[int, float] | None = None
    ) -> list[Record]:
        """Score the stops that every split reached."""
        stops = trace.stops if len(trace.scores) == self.table.targets.splits else []
        predictions = [self._out_of_fold(trace, stop) for stop in stops]
        try:
            scores = score_all(self.metric, self.table.targets, predictions)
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
        targets = self.table.targets
        order = race_order(targets)[:1] if race.sample else race_order(targets)
        first = order if race.sample else race_splits(targets)
        trace = self.fitter.on_splits([request], order[:1], race.sample, self._patience(request))[0]
        if trace.stops:
            self._extend(trace, request.up_to(trace.stops[-1]), first)
        if not (stops := trace.stops):
            return failed(request, trace.failure or "No stop was reached.")
        try:
            early = self._early(steering_metric(self.metric, targets.task), request, trace, first, race.sample)
        except Exception as error:  # a user's own metric can break on some predictions
            return failed(request, describe(error))
        best = stops[int(np.argmax(early))]
        if race.sample or (len(trace.scores) < targets.splits and race.bar is not None and max(early) < race.bar):
            cause = "Screened on a sample of rows." if race.sample else "Behind after the first folds."
            predictions = None if race.sample else self._out_of_fold(trace, best)
            dropped = self._record(request, trace, best)
            return [replace(dropped, status="dropped", early=max(early), cause=cause, predictions=predictions)]
        last = stops[-1]
        if race.ends_early:
            losses = [-value for value in self._early(loss_metric(targets.task), request, trace, first)]
            last = max(best, stops[: last_gain(losses) + 2][-1])  # one past the best: other folds may want more
        self._extend(trace, request.up_to(last), order)
        return self.records(request, trace, dict(zip(stops, early, strict=True)))

    def _patience_apart(self, unit: Unit) -> Patience | None:
        """A fold that follows others only tries to reach their last stop. So does an early block, on its few rows."""
        targets, follows = self.table.targets, unit.last_stop < math.inf
        leads = not follows and (not targets.ordered or unit.splits == (race_order(targets)[0],))
        return self._patience(unit.requests[0], SLOW_FOLD if follows else 1, leads)

    def _patience(self, request: Request, leeway: float = 1, by_loss: bool = True) -> Patience | None:
        if not (race := request.race) or not race.ends_early:
            return None
        once = math.inf if race.sample else 2 * self.families[request.recipe.family].warm_up
        return Patience(self.table.targets.task, leeway * race.seconds_a_fit, once, by_loss)

    def _extend(self, trace: FoldPredictions, request: Request, splits: list[int]) -> None:
        if missing := [split for split in splits if split not in trace.scores]:
            trace.join(self.fitter.on_splits([request], missing)[0])

    def _early(
        self, metric: Metric, request: Request, trace: FoldPredictions, splits: list[int], sample: int | None = None
    ) -> list[float]:
        """Each stop's mean over some splits, higher being better."""
        targets, family = self.table.targets, self.families[request.recipe.family]
        values = []
        for split in splits:
            y = (
                self.fitter.folds.get(split, family, request.recipe.params, sample).held_y
                if sample
                else targets.y[targets.held_rows[split]]
            )
            values.append([metric.sign * metric.of(y, trace.scores[split][stop]) for stop in trace.stops])
        return np.nan_to_num(values).mean(axis=0).tolist()  # a fold of one class is NaN for every recipe alike

    def _record(self, request: Request, trace: FoldPredictions, stop: int) -> Record:
        seconds = sum(by_stop[stop] for by_stop in trace.seconds.values())
        return Record(request.candidates[stop], request.recipe.id, "finished", seconds)

    def _out_of_fold(self, trace: FoldPredictions, stop: int) -> np.ndarray:
        targets = self.table.targets
        dtype = np.result_type(np.float32, *(by_stop[stop] for by_stop in trace.scores.values()))
        predictions = np.full(targets.shape, np.nan, dtype)
        for split, by_stop in trace.scores.items():
            predictions[split // targets.folds, targets.held_rows[split]] = by_stop[stop]
        return predictions
