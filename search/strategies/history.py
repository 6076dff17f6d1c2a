"""What a run has stored, in the form that the race takes it up again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from objectives.metrics.metric import Metric
from objectives.targets import Targets
from objectives.tasks.evidence import best_by_steering
from objectives.tasks.unit import FoldPredictions, Record, Request

UNFINISHED = "The search ended before its other folds were fitted."


class History:
    def __init__(self, records: Iterable[Record], predictions: Callable[[str], np.ndarray | None]) -> None:
        """`predictions` reads a candidate's from the store. Those over the disk budget are None."""
        self.predictions = predictions
        self.records = {record.candidate.id: record for record in records}

    def by_recipe(self) -> list[list[Record]]:
        grouped: dict[str, list[Record]] = defaultdict(list)
        for record in self.records.values():
            grouped[record.recipe].append(record)
        return list(grouped.values())

    def with_predictions(self, records: list[Record], metric: Metric) -> list[Record]:
        """One recipe's records. Only its best stop needs predictions, for the running blend."""
        best = best_by_steering(metric, records)
        return [replace(one, predictions=self.predictions(one.candidate.id)) if one is best else one for one in records]

    def fitted(self, request: Request, targets: Targets) -> FoldPredictions:
        """The splits that every one of the request's candidates has already been fitted on."""
        fitted, records = FoldPredictions(), {}
        for stop, candidate in request.candidates.items():
            if (record := self.records.get(candidate.id)) is None:
                return fitted
            records[stop] = record
        splits = _shared_splits(list(records.values()), targets)
        for stop, record in records.items():
            if (predictions := self.predictions(record.candidate.id)) is None:
                return FoldPredictions()
            for split in splits:
                fitted.scores.setdefault(split, {})[stop] = predictions[targets.cells(split)]
                fitted.seconds.setdefault(split, {})[stop] = record.seconds / (len(record.splits) or targets.splits)
        return fitted


def _shared_splits(records: Sequence[Record], targets: Targets) -> set[int]:
    return set(range(targets.splits)).intersection(*(one.splits for one in records if not one.score))
