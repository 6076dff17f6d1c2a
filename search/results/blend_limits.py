"""What a run's time allowed the blend's final fits. It is stored, so that the same blend is found again later."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from objectives.targets import Targets
from objectives.tasks.unit import Record

NOTE = "blend_limits"


def final_fit_share(targets: Targets) -> float:
    """A final fit's training rows, over the mean of a fold's."""
    if targets.ordered:
        return 2.0
    return len(targets.y) / max(1, len(targets.y) - len(targets.held_rows[0]))


@dataclass(frozen=True)
class BlendLimits:
    seconds: float = math.inf
    """Of workers' time, for the final fits of all members that are not free."""
    free: Collection[str] = ()
    """The ids of the candidates whose models are fitted anyway."""
    longest: float = math.inf
    """For any one final fit."""
    preparing: Mapping[str, float] = field(default_factory=dict)
    """By family, the seconds that a worker needs before it can begin a fit."""
    warm_ups: Mapping[str, float] = field(default_factory=dict)
    """By family, what each of the workers needs once, however many of that family's models it fits."""
    workers: int = 1

    def cost(self, record: Record, targets: Targets) -> float:
        fitting = record.seconds / targets.splits * final_fit_share(targets)
        return fitting + self.preparing.get(record.candidate.family, 0.0)

    def allows(self, record: Record, targets: Targets) -> bool:
        cost, warm_up = self.cost(record, targets), self.warm_up(record)
        fits = cost + warm_up <= self.longest and cost + self.workers * warm_up <= self.seconds
        return fits or record.candidate.id in self.free

    def warm_up(self, record: Record) -> float:
        return 0.0 if record.candidate.id in self.free else self.warm_ups.get(record.candidate.family, 0.0)
