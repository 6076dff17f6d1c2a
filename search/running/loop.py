"""One command's search, from the first proposal to the last final fit. The tests also drive it with a false clock."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from objectives.metrics.metric import Metric
from objectives.model.member import Trained
from objectives.targets import Targets
from objectives.tasks.unit import Record
from search.backend.pool import Pool
from search.results.blend_limits import BlendLimits
from search.results.estimates import MOST_CELLS
from search.running.final_fits import FinalFits
from search.schedule.budget import Budget
from search.schedule.costs import SECONDS_A_CELL, Costs
from search.schedule.dispatch import Dispatcher
from search.schedule.scheduler import Scheduler
from search.schedule.threads import Machine
from search.strategies.allocation import Allocation
from search.strategies.base import Rules, Strategy
from search.strategies.history import History
from search.strategies.race import Race
from search.strategies.standings import Standings
from spaces.space import Space

RANKED_BESIDE = 20
"""The blend, the baseline and the saved threshold cost about as much to rank as this many more candidates."""


class Outputs(Protocol):
    """Where a search's results go."""

    def store(self, records: Sequence[Record]) -> None: ...

    def rank(self, limits: BlendLimits | None) -> list[Record]:
        """Write the leaderboard. Returns the candidates that its models are made of, the weightiest first."""

    def save(self, models: Mapping[str, Trained], causes: Mapping[str, str]) -> None:
        """Write those models. `causes` says why any of them could not be fitted."""


@dataclass(frozen=True)
class SearchContext:
    """What is searched, and on what."""

    spaces: Sequence[Space]
    metric: Metric
    targets: Targets
    costs: Costs
    machine: Machine
    fit_timeout: float | None = None


class Search:
    def __init__(
        self,
        context: SearchContext,
        strategy: tuple[Strategy, Rules],
        history: History,
        budget: Budget,
        pool: Pool,
        outputs: Outputs,
    ) -> None:
        self.context, self.budget, self.pool, self.outputs = context, budget, pool, outputs
        self.statuses = {id_: record.status for id_, record in history.records.items()}
        self.counts = Counter(self.statuses.values())
        self.recipes = {record.recipe for record in history.records.values()}
        self.seconds_before = max((record.ended for record in history.records.values()), default=0.0)
        self.standings = Standings(context.metric, context.targets, with_blend=strategy[1].fits_to_time)
        allocation = Allocation(context.spaces, context.costs, budget, self.standings)
        held_out_models: dict[str, Trained] = {}
        self.final_fits = FinalFits(context.costs, budget, context.machine.workers, held_out_models)
        self.race = Race(*strategy, allocation, history, self._keep, self._workers, held_out_models)
        self.scheduler = Scheduler(self.race, context.costs, budget, context.machine, context.fit_timeout)

    def run(self, tick: Callable[[], None] = lambda: None, end_search: Callable[[], None] = lambda: None) -> bool:
        """Returns whether the strategy ran out of proposals before the time ran out.

        What follows the search can only be estimated. If it turns out much quicker, the search gets the rest.
        """
        dispatcher = Dispatcher(self.pool, self.scheduler)
        self._reserve_time()
        while True:
            is_complete = dispatcher.run(self._seconds_left, tick, self._grace) and not self.race.is_out_of_time
            end_search()
            self._finish()
            if is_complete or not self.budget.has_time_to_search_again():
                return is_complete
            self.scheduler.withdraw(self.race.give_up_late_entries())

    def stop(self) -> None:
        """After an interrupt, keep what there is. No model is fitted."""
        self.race.keep_unfinished()
        self.outputs.rank(self._blend_limits())

    def _finish(self) -> None:
        context, fits = self.context, self.final_fits
        self.race.keep_unfinished()
        dispatcher = Dispatcher(self.pool, Scheduler(fits, context.costs, self.budget, context.machine))
        limits, self.pool.local = self._blend_limits(), True  # A trial that was killed takes seconds to come back.
        if self.standings.winner:
            fits.add([self.standings.winner])
            dispatcher.feed()  # The winner is fitted while the leaderboard is worked out.
        with self.budget.measuring_ranking():
            members = self.outputs.rank(limits)
        fits.add(members)
        dispatcher.run(self.budget.until_fits_are_killed)
        if members:
            self.outputs.save(fits.models, fits.causes)
        self.budget.final_fits = 0.0

    def _seconds_left(self) -> float:
        """Until a candidate has finished, there is nothing to rank or report on, so no time is kept back for that."""
        return self.budget.for_search() if self.standings.winner else self.budget.until_fits_are_killed()

    def _grace(self) -> float:
        return self.budget.to_spare_a_worker(self.context.costs.of_warming_up(self._members()))

    def _members(self) -> list[Record]:
        return [record for _, record in self.standings.members]

    def _blend_limits(self) -> BlendLimits | None:
        winner = self.standings.winner
        if not (winner and self.budget.is_limited):
            return None
        return self.final_fits.blend_limits(winner, self._warm_families())

    def _warm_families(self) -> set[str]:
        fitted = [self.scheduler.families_fitted[worker.name] for worker in self.pool.workers]
        return set.intersection(*fitted) if len(fitted) >= self.context.machine.workers else set()

    def _workers(self) -> int:
        self.scheduler.pool_size = max(self.context.machine.workers, len(self.pool.workers))
        return self.scheduler.pool_size

    def _keep(self, records: Sequence[Record]) -> None:
        if records:
            ended = self.seconds_before + self.budget.elapsed()
            self.outputs.store([replace(record, ended=ended) for record in records])
            self.counts.subtract(
                self.statuses[one.candidate.id] for one in records if one.candidate.id in self.statuses
            )
            self.counts.update(record.status for record in records)
            self.recipes.update(record.recipe for record in records)
            self.statuses |= {record.candidate.id: record.status for record in records}
            self._reserve_time()

    def _reserve_time(self) -> None:
        cells = math.prod(self.context.targets.shape) * (len(self.statuses) + RANKED_BESIDE)
        self.budget.ranking = SECONDS_A_CELL * min(2 * MOST_CELLS, cells)
        if self.budget.is_limited:
            self.budget.final_fits = self.final_fits.expected_seconds(self.standings.winner, self._members())
