"""`--from RUN`: taking over an earlier run's results, or else trying its leaders first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from objectives.metrics.own import Own
from objectives.metrics.scoring import score_all
from objectives.model.member import Trained
from objectives.prepare.categories import MOST_ONE_HOT
from objectives.tasks.unit import Record
from objectives.wording import counted
from search.results.folder import CODE, RunFolder, saved_models
from search.results.results import rank_key
from search.running.baseline import baseline_of
from search.running.options import GRIDS
from search.running.setup import Setup
from search.strategies.history import UNFINISHED
from spaces.candidate import Candidate
from spaces.space import Space

MOST_LEADERS = 8
CELLS_AT_ONCE = 4_000_000


class EarlierRun:
    """What a new run can use of an earlier one. The earlier folder is only read."""

    def __init__(self, run: RunFolder, setup: Setup, code: bytes | None) -> None:
        """`code` is the pickle of the new run's own estimators and functions, if it has any."""
        self.run, self.setup = run, setup
        self.has_same_code = code is None or ((run.path / CODE).is_file() and (run.path / CODE).read_bytes() == code)
        self.difference = self._difference()
        self.records = [record for record in run.store.records_with_splits() if self._is_wanted(record.candidate)]

    @property
    def fact(self) -> str:
        if self.difference is None:
            finished = sum(record.status == "finished" for record in self._usable())
            return f"From: {self.run.path} has finished {counted(finished, 'candidate')} of this search, now reused."
        leaders = self.leaders()
        then = (
            f"Its best settings are tried first ({counted(len(leaders), 'recipe')})"
            if leaders
            else "None of its candidates is in these spaces"
        )
        return f"From: {self.run.path} {self.difference}, so none of its results is reused. {then}."

    def leaders(self) -> list[tuple[Space, Candidate]]:
        """Return its best recipes, each with the space to try it in. Results that are taken over need no trying."""
        if self.difference is None:
            return []
        metric, leaders = self.run.metric, dict[str, tuple[Space, Candidate]]()
        for record in sorted((one for one in self.records if one.score), key=lambda one: rank_key(metric, one)):
            if len(leaders) < MOST_LEADERS and (space := self._space_of(record.candidate)):
                leaders.setdefault(record.recipe, (space, record.candidate.without(space.family.stop)))
        if self.setup.baseline and self.setup.options.strategy not in GRIDS:
            # Racing the baseline's own recipe could replace its finished result with a dropped one.
            leaders.pop(baseline_of(self.setup.baseline).without(self.setup.baseline.family.stop).id, None)
        return list(leaders.values())

    def results(self) -> Iterator[list[Record]]:
        """Yield the records for the new run's store, few enough at a time to hold their predictions in memory."""
        records, shape = self._usable(), self.setup.table.targets.shape
        step = max(1, CELLS_AT_ONCE // math.prod(shape))
        for start in range(0, len(records), step):
            batch = records[start : start + step]
            stored = self.run.store.predictions([record.candidate.id for record in batch], shape)
            yield self._up_to_date([replace(one, predictions=stored.get(one.candidate.id)) for one in batch])

    def models(self) -> dict[str, Trained]:
        """Return its saved models that were fitted on the same rows, so that they need no second final fit."""
        is_alike = self.difference is None and self.has_same_code and not self._is_of_first_release
        if not is_alike or self.setup.table.targets.splits == 1 or not (saved := saved_models(self.run.path)):
            return {}
        return {id_: saved.trained(id_) for id_ in saved.candidates} if saved.schema == self.setup.table.schema else {}

    def _difference(self) -> str | None:
        """Say why a candidate would not get the same predictions in both runs."""
        table = self.setup.table
        if self.run.fingerprint != table.fingerprint:
            has_same_labels = np.array_equal(self.run.targets.y, table.targets.y)
            if has_same_labels and not np.array_equal(self.run.targets.fold_of, table.targets.fold_of):
                return f"has other folds ({self.run.split.kind}, {self.run.targets.folds})"
            return "was searched on other data"
        if self.run.options.get("seed", 0) != self.setup.options.seed:
            return "has another --seed"
        if self._is_of_first_release and any(len(one.levels or ()) > MOST_ONE_HOT for one in table.schema.features):
            return f"is of a release that encoded categories of over {MOST_ONE_HOT} values in another way"
        return None

    @property
    def _is_of_first_release(self) -> bool:
        return "split" not in self.run.manifest  # Resuming raises the format's number, but adds no split.

    @property
    def _needs_scoring(self) -> bool:
        """The function behind a user's own metric may have changed under its name."""
        then, now = self.run.metric, self.setup.metric
        return isinstance(now, Own) or (then.name, then.words) != (now.name, now.words) or self._needs_clipping

    @property
    def _needs_clipping(self) -> bool:
        """The first release could predict below zero for a target that is never negative."""
        targets = self.setup.table.targets
        return self._is_of_first_release and targets.task == "regression" and bool(targets.y.min() >= 0)

    def _is_wanted(self, candidate: Candidate) -> bool:
        """Spaces that the user named limit what is taken, or the winner could come from outside them."""
        baseline, spaces = self.setup.baseline, self.setup.spaces
        if baseline and baseline.contains(candidate):
            return True
        if not self.setup.options.space:
            return any(space.family.name == candidate.family for space in spaces)
        if self.setup.options.strategy in GRIDS:
            return any(space.contains(candidate) for space in spaces)
        return any(space.contains(candidate) or space.contains(candidate.without("row_share")) for space in spaces)

    def _space_of(self, candidate: Candidate) -> Space | None:
        own = [space for space in self.setup.spaces if space.family.name == candidate.family]
        holding = [space for space in own if space.holds(candidate.without(space.family.stop))]
        if not holding and not self.setup.options.space:  # A booster is fitted to the time by its learning rate.
            holding = [space for space in own if space.family.rate in (None, *candidate.params)]
        return holding[0] if holding else None

    def _usable(self) -> list[Record]:
        """A failure is tried again, since its cause may have been the machine."""
        if self.difference is not None:
            return []
        stored, needs_scoring = self.run.store.ids_with_predictions(), self._needs_scoring
        spaces = self.setup.fitted_spaces
        coded = {space.family.name for space in spaces if space.objects or space.family.estimator is not None}
        return [
            record
            for record in self.records
            if (self.has_same_code or record.candidate.family not in coded)
            and (record.score or record.splits)
            and (record.candidate.id in stored or (record.score and not needs_scoring))
        ]

    def _up_to_date(self, records: Sequence[Record]) -> list[Record]:
        if self._needs_clipping:
            records = [replace(one, predictions=np.maximum(np.asarray(one.predictions), 0)) for one in records]
        finished, dropped = [one for one in records if one.score], [one for one in records if not one.score]
        if self._needs_scoring:
            predictions = [np.asarray(record.predictions) for record in finished]
            scored = zip(finished, score_all(self.setup.metric, self.setup.table.targets, predictions), strict=True)
            finished = [replace(one, score=score, early=None) for one, score in scored if math.isfinite(score.value)]
            dropped = [replace(one, early=None) for one in dropped]
        if self._needs_scoring or self.setup.options.strategy in GRIDS:
            # The rivals that it lost to may not be in this race, so it is judged again on the folds that it has.
            dropped = [replace(one, cause=UNFINISHED) for one in dropped]
        return finished + dropped
