"""How a run tells its user what is going on."""

from dataclasses import dataclass

from objectives.tasks.unit import Record
from objectives.wording import counted
from search.text import duration, figure


@dataclass(frozen=True)
class Progress:
    seconds: float
    seconds_left: float | None
    finished: int
    dropped: int
    failed: int
    best: Record | None
    workers: int
    on_ray: bool
    race_saving: float | None = None
    """The seconds that a race would save of those left to a plain grid."""

    def __str__(self) -> str:
        parts = [f"{self.seconds:.0f} s: {self.finished:,} finished"]
        parts += [f"{count:,} {word}" for count, word in ((self.dropped, "dropped"), (self.failed, "failed")) if count]
        if self.best:
            parts.append(f"best {figure(self.best.scored.value)} ({self.best.candidate.family})")
        parts.append(counted(self.workers, "Ray Tune worker" if self.on_ray else "local worker"))
        if self.seconds_left is not None:
            parts.append(f"about {duration(max(1, round(self.seconds_left)))} left")
        if self.race_saving:
            parts.append(f"of which a race would save about {duration(self.race_saving)}")
        return ", ".join(parts)


class Observer:
    """Says nothing."""

    def say(self, text: str) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        """Called several times a second."""
