"""The time that a report's costly parts may take."""

import sys
import time
from dataclasses import dataclass

NEGLIGIBLE_SECONDS = 0.05
FIRST_IMPORT_SECONDS, LATER_IMPORT_SECONDS = 1.2, 0.25


@dataclass(frozen=True)
class Budget:
    deadline: float

    @classmethod
    def of(cls, seconds: float) -> "Budget":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return self.deadline - time.monotonic()

    def share(self, share: float) -> "Budget":
        """A part of what is left, so that the parts of the page that come later get the rest."""
        return Budget.of(share * self.left)

    def allows(self, seconds: float) -> bool:
        return seconds <= max(self.left, NEGLIGIBLE_SECONDS)

    def require(self, seconds: float) -> None:
        if not self.allows(seconds):
            raise OutOfTime


def import_seconds() -> float:
    """What importing a model's library may take. Most of it is scikit-learn, which they all import."""
    return LATER_IMPORT_SECONDS if "sklearn" in sys.modules else FIRST_IMPORT_SECONDS


class OutOfTime(Exception):
    """A part does not fit in the budget, and waits for `report`."""
