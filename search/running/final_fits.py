"""Fitting the winner and the blend's members on every row: the time that it gets, and the work."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from objectives.model.member import Trained
from objectives.tasks.unit import FinalFit, Record
from search.backend.pool import Answered, Lost
from search.results.blend import final_fit_seconds
from search.results.results import best_of
from search.running.setup import Setup

BLEND_SHARE = 0.05
MARGIN = 1.3


class Allowance(NamedTuple):
    winner: Record
    seconds: float
    """On the clock, for all the final fits."""
    for_members: float
    """Workers' seconds, for all but the winner."""
    threads: int
    """The winner's. With more than one, it is fitted before the others and not beside them."""


def final_fits(setup: Setup, records: Iterable[Record | None]) -> Allowance | None:
    """For the best of the records. None if none has finished."""
    if not (winner := best_of(setup.metric, records)):
        return None
    machine, family = setup.machine, setup.families[winner.candidate.family]
    seconds, share = final_fit_seconds(winner, setup.table.targets), BLEND_SHARE * (setup.options.time or 0)
    if seconds > 2 * share and (threads := machine.threads(family, seconds)) > 1:
        alone = MARGIN * seconds / machine.speed_up(family)
        return Allowance(winner, alone + share / 2, share / 2 * machine.workers, threads)
    return Allowance(winner, max(MARGIN * seconds, share), max(seconds, share) * machine.workers - seconds, 1)


class FinalFits:
    """Work for the pool. The winner goes first, then the slowest."""

    def __init__(self, winner: Record, threads: int) -> None:
        self.waiting = deque([FinalFit(winner.candidate, threads)])
        self.seconds = {winner.candidate.id: winner.seconds}
        self.holds_every_cpu = False
        self.trained: dict[str, Trained] = {}
        self.causes: dict[str, str] = {}

    def add(self, records: Iterable[Record]) -> None:
        for record in sorted(records, key=lambda record: -record.seconds):
            if record.candidate.id not in self.seconds:
                self.seconds[record.candidate.id] = record.seconds
                self.waiting.append(FinalFit(record.candidate))

    def next_task(self) -> FinalFit | None:
        if self.holds_every_cpu or not self.waiting:
            return None
        self.holds_every_cpu = self.waiting[0].threads > 1
        return self.waiting.popleft()

    def expected_seconds(self, task: FinalFit) -> float:
        return math.inf

    def hung_after(self, task: FinalFit) -> float:
        return 60 + 20 * max(self.seconds.values())

    def answered(self, event: Answered) -> None:
        self.holds_every_cpu = False
        if isinstance(event.answer, Trained):
            self.trained[event.task.candidate.id] = event.answer
        else:
            self.causes[event.task.candidate.id] = f"Its final fit failed with {event.answer}."

    def lost(self, event: Lost) -> None:
        self.holds_every_cpu = False
        if event.task.candidate.id not in self.causes:
            self.waiting.appendleft(event.task)
        self.causes[event.task.candidate.id] = event.cause or ""
