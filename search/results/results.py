"""The records of one run, or of several on the same data and folds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from objectives.metrics.metric import Metric
from objectives.metrics.scoring import check_metric, score_all
from objectives.tasks.unit import Record
from search.results.folder import RunFolder
from search.results.store import BASELINE
from spaces.errors import InputError

STANDING = {"failed": 0, "dropped": 1, "finished": 2}


class Results:
    def __init__(self, runs: Sequence[RunFolder]) -> None:
        self.runs, self.first = runs, runs[0]
        self.targets = self.first.targets
        self.records: dict[str, Record] = {}
        self.home: dict[str, RunFolder] = {}
        for run in runs:
            if run.fingerprint != self.first.fingerprint:
                raise InputError(
                    f"{run.path} and {self.first.path} differ in their data or folds, so their scores cannot be "
                    "compared. Rank each by itself, or search again with the same table, --folds and --seed."
                )
            for record in run.store.records_with_splits():
                known = self.records.get(id_ := record.candidate.id)
                if known is None or STANDING[record.status] > STANDING[known.status]:
                    self.records[id_], self.home[id_] = record, run
        self.kept = {id_ for run in runs for id_ in run.store.ids_with_predictions() if self.home.get(id_) is run}
        """The ids whose predictions are stored."""
        self.baseline: dict[str, str] | None = next(filter(None, (run.store.note(BASELINE) for run in runs)), None)
        """The id and name of the candidate that `--baseline` gave."""
        self._rankings: dict[tuple[str, str], list[Record]] = {}

    def with_status(self, status: str) -> list[Record]:
        return [record for record in self.records.values() if record.status == status]

    def predictions(self, id_: str) -> np.ndarray:
        """Out of fold, in `Targets.shape`."""
        return self.read([id_])[0]

    def read(self, ids: Sequence[str]) -> list[np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for run in self.runs:
            found |= run.store.predictions([id_ for id_ in ids if self.home[id_] is run], self.targets.shape)
        return [found[id_] for id_ in ids]

    def predictions_of(self, records: Sequence[Record]) -> Sequence[np.ndarray]:
        return _OnDemand(self, records)

    def ranked(self, metric: Metric) -> list[Record]:
        """Finished candidates, best first. By a new metric, only those whose predictions are stored."""
        if (key := (metric.name, metric.words)) not in self._rankings:
            self._rankings[key] = self._rank(metric)
        return self._rankings[key]

    def _rank(self, metric: Metric) -> list[Record]:
        scored_by = {run for run in self.runs if run.metric.words == metric.words and run.metric.name == metric.name}
        ranked, others = list[Record](), list[Record]()
        for record in self.with_status("finished"):
            if self.home[record.candidate.id] in scored_by:
                ranked.append(record)
            elif record.candidate.id in self.kept:
                others.append(record)
        if others:
            check_metric(metric, self.targets)
        pairs = zip(others, score_all(metric, self.targets, self.predictions_of(others)), strict=True)
        ranked += [replace(record, score=score) for record, score in pairs if math.isfinite(score.value)]
        return sorted(ranked, key=lambda record: rank_key(metric, record))


def best_of(metric: Metric, records: Iterable[Record | None]) -> Record | None:
    finished = (record for record in records if record and record.score)
    return min(finished, key=lambda record: rank_key(metric, record), default=None)


def rank_key(metric: Metric, record: Record) -> tuple:
    """Rounding keeps equal scores equal when their sums ran in another order."""
    score = record.scored
    return (
        score.marked,
        float(f"{-metric.sign * score.value:.12g}"),
        float(f"{-score.tie_break:.12g}"),
        record.candidate.id,
    )


class _OnDemand(Sequence[np.ndarray]):
    """Reads predictions as they are needed, so that they are never all in memory."""

    def __init__(self, results: Results, records: Sequence[Record]) -> None:
        self.results, self.records = results, records

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self.results.read([record.candidate.id for record in self.records[index]])
        return self.results.predictions(self.records[index].candidate.id)
