"""A SearchCV's fits as work: done in this process, or handed to the pool in tasks of a useful size."""

import math
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from objectives.sklearn.groups import Group
from objectives.sklearn.validation import Outcome, Validation
from search.backend.pool import Answered, Lost
from search.cv.remote import Answer, Part
from search.errors import RunError
from search.schedule.retries import ATTEMPTS, Retries
from spaces.annotations import Params

TASK_SECONDS = 0.1

Task = tuple[Part, ...]


class Ledger:
    """What has come back. A candidate counts only when every fold has."""

    def __init__(self, splits: int, seconds: float | None, verbose: int) -> None:
        self.splits, self.verbose = splits, verbose
        self.deadline = time.monotonic() + (seconds or math.inf)
        self.candidates: dict[int, Params] = {}
        self.outcomes: dict[int, dict[int, Outcome]] = defaultdict(dict)
        self.finished: list[int] = []
        self.dropped: set[int] = set()
        self.block_scores: dict[tuple[int, int], list] = {}
        """A race's evidence, by candidate and split."""

    def add(self, candidate: int, split: int, outcome: Outcome) -> None:
        is_new, self.outcomes[candidate][split] = split not in self.outcomes[candidate], dict(outcome)
        self.block_scores[candidate, split] = self.outcomes[candidate][split].pop("block_scores", [])
        if is_new and len(self.outcomes[candidate]) == self.splits:
            self.finished.append(candidate)
        if self.verbose > 1:
            params = ", ".join(f"{name}={value}" for name, value in sorted(self.candidates[candidate].items()))
            fold, score = (f" {split + 1}/{self.splits}", f" score={outcome['test_scores']}")
            fold, score = (fold, score) if self.verbose > 2 else ("", "")
            print(f"[CV{fold}] END {params};{score} total time={outcome['fit_time'] + outcome['score_time']:6.1f}s")

    def seconds_left(self) -> float:
        """The time is never up before there is a result."""
        return self.deadline - time.monotonic() if self.finished else math.inf


def work_here(validation: Validation, parts: Iterable[Part], ledger: Ledger) -> None:
    for part in parts:
        for outcome in validation.outcomes(*part):
            ledger.add(*outcome)
            if ledger.seconds_left() <= 0:
                return


class PoolWork:
    def __init__(self, ledger: Ledger, workers: int, fits: float) -> None:
        """`fits` is candidates times folds, and infinite if only the time ends the search."""
        self.ledger, self.workers, self.fits_left = ledger, workers, fits
        self.parts: Iterator[Part] = iter(())
        self.waiting: deque[Part] = deque()
        self.again: deque[Task] = deque()
        self.retries = Retries(_single_fits)
        self.seconds_a_fit: float | None = None
        self.warned: dict = {}

    def begin(self, parts: Iterable[Part]) -> None:
        """A round of a race comes as a list. Its own size then says how near its end is."""
        self.parts = iter(parts)
        if isinstance(parts, list):
            self.fits_left = _fits(tuple(parts))

    def next_task(self) -> Task | None:
        """Small fits travel together, but not so many that the workers would end unevenly."""
        if self.again:
            return self.again.popleft()
        worth = TASK_SECONDS / self.seconds_a_fit if self.seconds_a_fit else 1
        room, parts = max(1, min(worth, self.fits_left / (3 * self.workers))), []
        while room > 0 and (part := self._next_part(room)):
            parts.append(part)
            room -= _fits((part,))
        self.fits_left -= _fits(tuple(parts))
        return tuple(parts) or None

    def expected_seconds(self, task: Task) -> float:
        """Near the end no task waits behind another, as a different worker may be free first."""
        is_near_end = self.fits_left < self.workers * _fits(task)
        return math.inf if self.seconds_a_fit is None or is_near_end else self.seconds_a_fit * _fits(task)

    def expected_seconds_left(self) -> float:
        alone = self.fits_left * self.seconds_a_fit if self.seconds_a_fit else 0.0
        return min(alone / self.workers, self.ledger.deadline - time.monotonic())

    def hung_after(self, task: Task) -> float:
        """Nothing tells what a user's estimator should take."""
        return math.inf

    def answered(self, event: Answered) -> None:
        answer: Answer = event.answer
        self.retries.answered(event.task)
        for warning in answer.warnings:
            warnings.warn_explicit(*warning, registry=self.warned)
        if answer.error:
            raise answer.error
        for outcome in answer.outcomes:
            self.ledger.add(*outcome)
        a_fit = event.seconds / _fits(event.task)
        self.seconds_a_fit = max(a_fit, ((self.seconds_a_fit or a_fit) + a_fit) / 2)

    def lost(self, event: Lost) -> None:
        if not (again := self.retries.lost(event.task, event.cause)):
            params = event.task[0].group.members[0].params
            raise RunError(f"The candidate {params} was tried at least {ATTEMPTS} times. {event.cause}")
        self.again.extend(again)

    def _next_part(self, room: float) -> Part | None:
        if not self.waiting:
            if (part := next(self.parts, None)) is None:
                return None
            self.waiting.append(part)
        group, splits = self.waiting.popleft()
        count = math.ceil(room / len(group.members))
        if splits[count:]:
            self.waiting.append(Part(group, splits[count:]))
        return Part(group, splits[:count])


def _single_fits(task: Task) -> list[Task]:
    return [
        (Part(Group(group.steps, [member]), (split,)),)
        for group, splits in task
        for member in group.members
        for split in splits
    ]


def _fits(task: Task) -> int:
    return sum(len(group.members) * len(splits) for group, splits in task)
