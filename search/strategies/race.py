"""The one race. Every proposal enters it, gathers evidence fold by fold, and leaves as records."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from objectives.model.member import Trained
from objectives.tasks.evaluation import unscored_record
from objectives.tasks.evidence import fold_evidence, race_order
from objectives.tasks.unit import (
    PRUNED,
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
from search.strategies.allocation import Allocation
from search.strategies.base import Proposal, Rules, Strategy, plan
from search.strategies.history import UNFINISHED, History
from search.strategies.standings import evidence_on, next_step
from spaces.candidate import Candidate
from spaces.space import Space

MOST_POSTPONED = 100
"""Each holds a fold's predictions in memory."""


@dataclass(eq=False)
class Entry:
    """A request that is in the race."""

    space: Space
    request: Request
    proposed: Candidate | None
    """The recipe as the strategy proposed it. None for a leader that is fitted again."""
    fitted: FoldPredictions
    wanted: set[int] = field(default_factory=set)
    """The splits that it must have before it is judged again."""
    seconds: float = 0.0


class Race:
    """The source of the search's tasks. `keep` is given the records as they come."""

    def __init__(
        self,
        strategy: Strategy,
        rules: Rules,
        allocation: Allocation,
        history: History,
        keep: Callable[[Sequence[Record]], None],
        workers: Callable[[], int],
        models: dict[str, Trained],
    ) -> None:
        self.strategy, self.rules, self.allocation, self.history = strategy, rules, allocation, history
        self.keep, self.workers = keep, workers
        self.standings, self.costs, self.budget = allocation.standings, allocation.costs, allocation.budget
        self.targets, self.order = self.standings.targets, race_order(self.standings.targets)
        self.entries: dict[int, Entry] = {}
        self.numbers = itertools.count()
        self.ready: deque[Task] = deque()
        self.postponed: list[Entry] = []
        """Entries of a grid that wait after one fold, since a later one may be far enough ahead to drop them."""
        self.settled: dict[str, float | None] = {}
        """The ids of what has left the race: recipes, with their values, if it is adaptive, or else candidates."""
        self.seconds_settled = 0.0
        self.is_out_of_time = False
        self.models = models
        """The leaders' models from a single split, by candidate."""
        self._resume()

    @property
    def share_done(self) -> float | None:
        """None if only time ends the search."""
        size = self.strategy.size
        return min(1.0, len(self.settled) / max(1, size)) if size < float("inf") else None

    def next_task(self) -> Task | None:
        # With one worker, each proposal knows every earlier score, so that the search repeats exactly.
        if not self.ready and self.rules.adaptive and self.entries and self.workers() == 1:
            return None
        while not self.ready and len(self.postponed) < MOST_POSTPONED and self._enter_more():
            pass
        while not self.ready and self.postponed:
            best = max(self.postponed, key=self._first_value)
            self.postponed.remove(best)
            self.ready.extend(self._advance(best))
        return self.ready.popleft() if self.ready else None

    def answered(self, task: Task, answer: Answer, worker: str, seconds: float) -> list[Task]:
        assert not isinstance(task, FinalFit) and isinstance(answer, list)
        following: list[Task] = []
        for request, own in zip(task.requests, cast(list[list[Record] | FoldPredictions], answer), strict=True):
            if (entry := self.entries.get(request.number)) is None:
                continue  # It has failed on another fold.
            entry.seconds += seconds / len(answer)
            if not isinstance(own, FoldPredictions):
                self._leave(entry, [replace(record, worker=worker) for record in own])
                continue
            if isinstance(task, EarlyStoppingFit):
                fitting = max((fit for by_stop in own.seconds.values() for fit in by_stop.values()), default=0.0)
                self.costs.observe_preparing(request.recipe.family, seconds - fitting)
            entry.fitted.join(own)
            if isinstance(task, PruningFit) and not own.failure and not self._drop_unreached(entry):
                continue
            if entry.wanted <= entry.fitted.scores.keys():
                following += self._advance(entry, may_postpone=not self.rules.adaptive)
        return following

    def failed(self, task: Task, cause: str) -> None:
        for request in cast(FoldFit, task).requests:
            if entry := self.entries.get(request.number):
                self._leave(entry, failed(entry.request, cause))

    def keep_unfinished(self) -> None:
        """Store the folds of what is still in the race, so that a later command need not fit them again."""
        for entry in self.entries.values():
            self.keep(self._unscored(entry, entry.fitted.stops, UNFINISHED))

    def give_up_late_entries(self) -> set[int]:
        """Returns the numbers of the requests that could no longer have both their other folds and a final fit."""
        late = set()
        for number, entry in list(self.entries.items()) if self.rules.fits_to_time else ():
            done = len(entry.fitted.scores)
            fits = math.ceil((len(self.order) - done) / self.workers()) + self.costs.final_fit_share
            if done and fits * entry.seconds / done > self.budget.for_search():
                late.add(number)
                self._leave(entry, [])
        return late

    def _enter_more(self) -> bool:
        """Returns whether anything was proposed."""
        allocation, is_timed = self.allocation, self.rules.fits_to_time and self.budget.is_limited
        self.is_out_of_time = bool(is_timed and self.standings.winner and not self.budget.has_time_for_a_recipe())
        if self.is_out_of_time:
            return False
        if is_timed and self.share_done is None and (stronger := allocation.stronger_leader(self.workers())):
            self._enter(stronger[0], None, stronger[1])
            return True
        spaces = allocation.in_turn() if self.rules.fits_to_time else []
        affordable = list(filter(allocation.can_afford, spaces)) if is_timed else spaces
        if (proposal := (affordable and self.strategy.ask(affordable)) or self.strategy.ask(spaces)) is None:
            return False
        proposed = proposal.requests[0].recipe
        self._enter(allocation.fitted_to_time(proposal) if is_timed else proposal, proposed, allocation.seconds_a_fit())
        return True

    def _enter(self, proposal: Proposal, proposed: Candidate | None, seconds_a_fit: float) -> None:
        fresh = []
        for request in proposal.requests:
            if request.recipe.id in self.settled and self.rules.adaptive:
                self._tell(proposed, self.settled[request.recipe.id])
                continue
            if self.rules.adaptive and self._is_racing(request.recipe):
                continue
            stops = [stop for stop, candidate in request.candidates.items() if candidate.id not in self.settled]
            if stops:
                entry = self._new_entry(proposal.space, request.only(stops), proposed)
                if entry.fitted.scores:
                    self.ready.extend(self._advance(entry))
                else:
                    fresh.append(entry)
        if fresh:
            self.ready.append(self._first_task(fresh, seconds_a_fit))

    def _new_entry(self, space: Space, request: Request, proposed: Candidate | None) -> Entry:
        request = replace(request, number=next(self.numbers))
        self.entries[request.number] = entry = Entry(space, request, proposed, self._stored_folds(request))
        self.allocation.begin(space, request.recipe)
        return entry

    def _first_task(self, entries: Sequence[Entry], seconds_a_fit: float) -> Task:
        requests, first = tuple(entry.request for entry in entries), tuple(self.order[:1])
        is_one_model = len(self.order) == 1 and self.rules.adaptive and len(requests[0].stops) == 1
        family, leader = entries[0].space.family, self.standings.best_on.get(1)
        task: CrossValidation | FoldFit
        if requests[0].stops_early or is_one_model:
            task = EarlyStoppingFit(requests, first, seconds=seconds_a_fit)
        elif not self.rules.drops_losers:
            task = CrossValidation(requests, tuple(self.order))
        elif leader and not self.rules.adaptive and (family.rate or family.averages):
            task = PruningFit(requests, first, to_beat=leader)
        else:
            task = RaceFit(requests, first)
        for entry in entries:
            entry.wanted = set(task.splits)
        return task

    def _advance(self, entry: Entry, may_postpone: bool = False) -> list[Task]:
        """Judge an entry that has all that it was sent for, and return its next task, if it has one."""
        fitted = entry.fitted
        done = list(itertools.takewhile(fitted.scores.__contains__, self.order))
        if len(done) == len(self.order) or not fitted.stops:
            return [Scoring((entry.request,), (replace(fitted, model=None),))]
        splits = self.order
        if self.rules.drops_losers:
            if done and not self._drop_losers(entry, done):
                return []
            if may_postpone and len(done) == 1 and self._first_value(entry) < self.standings.best_on[1].steering:
                self.postponed.append(entry)
                return []
            splits = splits[: next_step(len(done), len(splits))]
        entry.wanted = set(splits)
        missing = tuple(split for split in splits if split not in fitted.scores)
        return [(FoldFit if splits == self.order else RaceFit)((entry.request.only(fitted.stops),), missing)]

    def _drop_losers(self, entry: Entry, done: list[int]) -> bool:
        """Returns whether any of its candidates goes on."""
        fitted, request = entry.fitted, entry.request
        survivors = self.standings.survivors(fitted, done)
        losers = [stop for stop in fitted.stops if stop not in survivors]
        records = self._unscored(entry, losers, f"Behind after {len(done)} of {len(self.order)} folds.")
        if fitted.failure and not survivors:
            records += failed(request, fitted.failure, but=losers)
        fitted.keep(survivors)
        return self._drop(entry, losers, records)

    def _drop_unreached(self, entry: Entry) -> bool:
        request = entry.request
        stops = [stop for stop in request.stops if stop not in entry.fitted.stops]
        records = [Record(request.candidates[stop], request.recipe.id, "dropped", cause=PRUNED) for stop in stops]
        return self._drop(entry, stops, records)

    def _drop(self, entry: Entry, stops: list[int], records: list[Record]) -> bool:
        """Returns whether the entry has any stop left."""
        if not entry.fitted.stops:
            self._leave(entry, records)
            return False
        self._settle(records)
        entry.request = entry.request.only([stop for stop in entry.request.stops if stop not in stops])
        return True

    def _unscored(self, entry: Entry, stops: list[int], cause: str) -> list[Record]:
        records = [unscored_record(self.targets, entry.request, entry.fitted, stop) for stop in stops]
        if entry.request.stops_early and records:  # Checkpoints were not asked for one by one, so the best stands in.
            records = [max(records, key=lambda record: record.early or 0.0)]
        return [replace(record, cause=cause) for record in records]

    def _leave(self, entry: Entry, records: list[Record]) -> None:
        del self.entries[entry.request.number]
        self.seconds_settled += entry.seconds
        gained = self._count(entry.request.recipe, records)
        self.allocation.end(entry.space, records, entry.seconds, gained)
        if gained and (model := entry.fitted.model):
            self.models[model.candidate.id] = model
        self._settle(records)
        self._tell(entry.proposed, self.standings.value(records))

    def _count(self, recipe: Candidate, records: list[Record]) -> bool:
        """Returns whether the recipe became the winner or joined the blend."""
        gained = self.standings.add(records)
        if self.rules.adaptive:
            self.settled[recipe.id] = self.standings.value(records)
        for record in records[-1:]:
            self.costs.observe_record(record)
        return gained

    def _settle(self, records: list[Record]) -> None:
        if not self.rules.adaptive:
            self.settled |= dict.fromkeys(record.candidate.id for record in records)
        self.keep(records)

    def _tell(self, proposed: Candidate | None, value: float | None) -> None:
        if proposed and self.rules.adaptive:
            self.strategy.tell(proposed, value)

    def _is_racing(self, recipe: Candidate) -> bool:
        return any(entry.request.recipe.id == recipe.id for entry in self.entries.values())

    def _first_value(self, entry: Entry) -> float:
        return max(evidence_on(entry.fitted, self.order[:1], stop).steering for stop in entry.fitted.stops)

    def _stored_folds(self, request: Request) -> FoldPredictions:
        fitted = self.history.fitted(request, self.targets)
        for split, by_stop in fitted.scores.items() if self.rules.drops_losers else ():
            fitted.evidence[split] = fold_evidence(self.standings.metric, self.targets, split, by_stop)
        return fitted

    def _resume(self) -> None:
        """Learn from all that is stored, whatever the budget that it was fitted under."""
        for records in self.history.by_recipe():
            ended = [one for one in records if one.status != "dropped" or self._stays_dropped(one)]
            space = self.allocation.home_of(records[0].candidate)
            if not (self.rules.adaptive and space):
                self.standings.add(ended)
                self.settled |= dict.fromkeys(record.candidate.id for record in ended if not self.rules.adaptive)
                continue
            [request] = plan([record.candidate for record in records], space.family)
            if not ended:
                self._enter(Proposal(space, [request]), request.recipe, self.allocation.seconds_a_fit())
                continue
            self.allocation.begin(space, request.recipe)
            gained = self._count(request.recipe, self.history.with_predictions(ended, self.standings.metric))
            self.allocation.end(space, ended, max(record.seconds for record in ended), gained)
            self._tell(request.recipe, self.settled[request.recipe.id])
        if self.rules.drops_losers and (winner := self.standings.winner):
            fitted = self._stored_folds(Request(winner.candidate, {0: winner.candidate}))
            for count in range(1, len(fitted.scores)):
                self.standings.survivors(fitted, self.order[:count])

    def _stays_dropped(self, record: Record) -> bool:
        return self.rules.drops_losers and record.cause != UNFINISHED
