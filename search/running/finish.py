"""Where a search's results go: the store, the leaderboard, the models, the holdout's score and the report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from objectives.metrics.names import saved_metric
from objectives.model.member import Trained
from objectives.model.model import ModelFolder, write_model
from objectives.model.verdict import verdict
from objectives.tasks.unit import Record
from search.files import replacing, write_whole
from search.observer import Observer
from search.results import blend_limits
from search.results.blend_limits import BlendLimits
from search.results.entries import HoldoutVerdict
from search.results.folder import LEADERBOARD, MODEL, RunFolder
from search.results.formats import as_csv
from search.results.leaderboard import Leaderboard, build_leaderboard, cache_leaderboard
from search.results.results import Results
from search.results.summaries import with_summaries
from search.running.options import GRIDS
from search.running.setup import Setup
from search.schedule.budget import Budget
from search.strategies.history import History

THINNINGS = 20
"""Predictions are thinned each time a twentieth of the disk budget has been written, and leave that much room."""
GRID_BLEND_SECONDS, GRID_BLEND_SHARE = 1.0, 0.05
"""A grid is run for its winner. The blend's other final fits are put off if they would add more than these seconds, and
more than this share of the time so far."""


class FolderOutputs:
    board: Leaderboard
    """The latest that was written."""

    def __init__(self, setup: Setup, run: RunFolder, observer: Observer, budget: Budget) -> None:
        self.setup, self.run, self.observer, self.budget = setup, run, observer, budget
        self.bytes_since_thinning = 0
        self.why_not_fitted = "The time was up."

    def history(self) -> History:
        def predictions(id_: str) -> np.ndarray | None:
            return self.run.store.predictions([id_], self.setup.table.targets.shape).get(id_)

        return History(self.run.store.records_with_splits(), predictions)

    def store(self, records: Sequence[Record]) -> None:
        self.run.store.add(records, self.setup.metric.sign)
        self.bytes_since_thinning += sum(one.predictions.nbytes for one in records if one.predictions is not None)
        if self.bytes_since_thinning > (step := self.setup.options.disk * 1_000_000 // THINNINGS):
            self.run.store.thin((THINNINGS - 1) * step // (8 * math.prod(self.setup.table.targets.shape)))
            self.bytes_since_thinning = 0

    def rank(self, limits: BlendLimits | None) -> list[Record]:
        self.run.store.put_note(blend_limits.NOTE, limits and asdict(limits))
        self.board = build_leaderboard(results := Results([self.run]), self.setup.metric)
        write_whole(self.run.path / LEADERBOARD, as_csv(self.board, None))
        cache_leaderboard(self.run, self.board)
        ids = dict.fromkeys(id_ for ensemble in self.board.ensembles.values() for id_ in ensemble.weights)
        members = [results.records[id_] for id_ in ids]
        if self._can_wait(members[1:]):
            self.why_not_fitted = "A grid does not wait for it."
            return members[:1]
        return members

    def _can_wait(self, members: Sequence[Record]) -> bool:
        """Members of the blend can be fitted later only if the table can be read again, and on one machine."""
        options = self.setup.options
        if options.strategy not in GRIDS or options.address or self.run.manifest.get("from_memory"):
            return False
        seconds = sum(BlendLimits().cost(record, self.setup.table.targets) for record in members) / self.setup.workers
        return seconds > max(GRID_BLEND_SECONDS, GRID_BLEND_SHARE * self.budget.elapsed())

    def save(self, models: Mapping[str, Trained], causes: Mapping[str, str]) -> None:
        saved = {}
        for name, ensemble in self.board.ensembles.items():
            if missing := [id_ for id_ in ensemble.weights if id_ not in models]:
                cause = causes.get(missing[0], self.why_not_fitted)
                self.observer.say(f"The {name} is not saved. {cause} `predict` and `export` fit it when they need it.")
            else:
                saved[name] = with_summaries(ensemble, self.run)
        wanted = {id_ for ensemble in self.board.ensembles.values() for id_ in ensemble.weights}
        members = [model for id_, model in models.items() if id_ in wanted]
        metric = saved_metric(self.setup.metric)
        with replacing(self.run.path / MODEL) as folder:
            write_model(folder, self.setup.table.schema, metric, saved, members, self.board.recommended)
        self.run.store.put_note("model_of", self.run.store.version())
        self._score_holdout(self.board.recommended in saved)

    def write_report(self, seconds: float) -> None:
        try:
            from search.report.writing import write_report

            write_report(self.run, self.board, seconds)
        except Exception as error:  # The run is whole without it.
            command = f"python -m search report {self.run.path}"
            self.observer.say(f"The report could not be written ({error!r}). Try again with: {command}")

    def _score_holdout(self, is_saved: bool) -> None:
        if is_saved and self.setup.table.holdout:
            model = ModelFolder(self.run.path / MODEL).load(trust=True).with_texts(self.setup.table.holdout_texts)
            (x, y), held = self.setup.table.holdout, self.setup.table.holdout_weighing
            found = verdict(self.setup.metric, model, y, model.scores(x), held.weights, held.columns)
            holdout: HoldoutVerdict = {"id": self.board.candidates[0].id, "model": self.board.recommended, **found}
            self.run.store.put_note("holdout", holdout)
            self.board = replace(self.board, holdout=holdout)
            cache_leaderboard(self.run, self.board)
