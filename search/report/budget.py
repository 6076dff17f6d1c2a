"""The time that a report's costly parts may take."""

import time
from dataclasses import dataclass

NEGLIGIBLE_SECONDS = 0.05


@dataclass(frozen=True)
class Budget:
    deadline: float

    @classmethod
    def of(cls, seconds: float) -> "Budget":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return self.deadline - time.monotonic()

    def allows(self, seconds: float) -> bool:
        return seconds <= max(self.left, NEGLIGIBLE_SECONDS)

    def require(self, seconds: float) -> None:
        if not self.allows(seconds):
            raise OutOfTime


class OutOfTime(Exception):
    """A part does not fit in the budget, and waits for `report`."""
