"""Fitting the winner and the blend's members on every row: what that will cost, and the tasks."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence

from objectives.model.member import Trained
from objectives.tasks.unit import Answer, FinalFit, Record, Task
from search.results.blend_limits import BlendLimits
from search.schedule.budget import Budget
from search.schedule.costs import Costs


class FinalFits:
    """A source of tasks for the scheduler."""

    def __init__(self, costs: Costs, budget: Budget, workers: int, held_out_models: Mapping[str, Trained]) -> None:
        """`held_out_models` were fitted on the training rows of a single split. They serve if a refit would be late."""
        self.costs, self.budget, self.workers, self.held_out_models = costs, budget, workers, held_out_models
        self.waiting: deque[FinalFit] = deque()
        self.asked: set[str] = set()
        self.trained: dict[str, Trained] = {}
        self.causes: dict[str, str] = {}

    @property
    def models(self) -> dict[str, Trained]:
        return {**self.held_out_models, **self.trained}

    def take_over(self, models: Mapping[str, Trained]) -> None:
        """An earlier run has fitted these on the same rows."""
        self.trained |= models
        self.asked |= models.keys()

    def expected_seconds(self, winner: Record | None, members: Sequence[Record]) -> float:
        """On the clock, for the winner and for as many members as the search should give up time for."""
        # A refit after a single split adds only the held-out rows, so it is worth only as large a share of the time.
        most = self.budget.most_for_members * (self.costs.final_fit_share - 1) / 0.25
        needed = [winner] if winner and winner.candidate.id not in self.models else []
        least = self._seconds(needed) + self.costs.of_warming_up(needed)
        for record in (*filter(None, [winner]), *members):
            is_new = record.candidate.id not in self.trained and all(record is not one for one in needed)
            if is_new and self._seconds([*needed, record]) <= max(most, self._seconds(needed)):
                needed.append(record)
        # A worker that is busy when the search ends is killed, and the next one must warm up again.
        return max(least, min(most, self._seconds(needed) + self.costs.of_warming_up(needed)))

    def blend_limits(self, winner: Record, warm: Collection[str]) -> BlendLimits:
        """`warm` names the families that every worker has already fitted."""
        seconds, free = self.budget.for_final_fits(), sorted({winner.candidate.id, *self.models})
        preparing = {name: self.costs.of_preparing(name) for name in self.costs.families}
        warm_ups = {name: family.warm_up for name, family in self.costs.families.items() if name not in warm}
        for_winner = 0.0
        if winner.candidate.id not in self.models:
            seconds = max(0.0, seconds - warm_ups.pop(winner.candidate.family, 0.0))
            for_winner = self.costs.of_final_fit(winner)
        for_others = max(0.0, max(seconds, for_winner) * self.workers - for_winner)
        return BlendLimits(for_others, free, seconds, preparing, warm_ups, self.workers)

    def add(self, records: Sequence[Record]) -> None:
        """Those with no model go first, from the slowest. The others keep their order, since some may be left out."""
        new = {record.candidate.id: record for record in records if record.candidate.id not in self.asked}.values()
        needed = [record for record in new if record.candidate.id not in self.held_out_models]
        optional = [record for record in new if record.candidate.id in self.held_out_models]
        for record in (*sorted(needed, key=self.costs.of_final_fit, reverse=True), *optional):
            self.asked.add(record.candidate.id)
            self.waiting.append(FinalFit(record.candidate, seconds=self.costs.of_final_fit(record)))

    def next_task(self) -> Task | None:
        """One that has a held-out model is refitted only if there is still time for it."""
        while self.waiting:
            task = self.waiting.popleft()
            if task.candidate.id not in self.held_out_models or task.seconds <= self.budget.for_final_fits():
                return task
            self.asked.remove(task.candidate.id)
        return None

    def answered(self, task: Task, answer: Answer, worker: str, seconds: float) -> list[Task]:
        if isinstance(answer, Trained):
            self.trained[answer.candidate.id] = answer
        else:
            self.failed(task, f"Its final fit failed with {answer}.")
        return []

    def failed(self, task: Task, cause: str) -> None:
        assert isinstance(task, FinalFit)
        self.causes[task.candidate.id] = cause

    def _seconds(self, records: Sequence[Record]) -> float:
        each = [self.costs.of_final_fit(record) for record in records]
        return max(*each, sum(each) / self.workers) if each else 0.0
