"""How a run tells its user what is going on."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from objectives.wording import counted
from search.text import duration, one_line

RELAYS_PROGRESS = "SEARCH_RELAYS_PROGRESS"
"""A job's command has this environment variable, so that its log lets `submit` draw the progress."""


@dataclass(frozen=True)
class Progress:
    seconds: float
    seconds_left: float | None
    share_done: float | None
    recipes: int
    """This counts the settings tried. The counts below are of candidates: each tree count or epoch is one."""
    finished: int
    dropped: int
    failed: int
    best_so_far: str
    """Empty until a candidate has finished."""
    workers: int
    on_ray: bool
    race_saving: float | None = None
    """The seconds that a race would save of those left to a plain grid."""

    @property
    def tried(self) -> str:
        counts = [f"{counted(self.finished, 'candidate')} scored"] if self.finished != self.recipes else []
        counts += [f"{count:,} {word}" for count, word in ((self.dropped, "dropped"), (self.failed, "failed")) if count]
        return f"{counted(self.recipes, 'setting')} tried" + (f" ({', '.join(counts)})" if counts else "")

    @property
    def at_work(self) -> str:
        if self.on_ray:
            return counted(self.workers, "Ray Tune worker")
        return counted(self.workers, "local worker") if self.workers else ""

    @property
    def time_left(self) -> str:
        return "" if self.seconds_left is None else f"about {duration(max(1, round(self.seconds_left)))} left"

    def to_log_line(self) -> str:
        """Words for a reader of the log, and then the figures. No other line holds a tab: `one_line` spells it out."""
        return f"{one_line(str(self))}\t{json.dumps(asdict(self))}"

    @classmethod
    def from_log_line(cls, line: str) -> Self | None:
        """None for any other line."""
        try:
            return cls(**json.loads(line.partition("\t")[2]))
        except (ValueError, TypeError):
            return None

    def __str__(self) -> str:
        parts = [self.tried, self.best_so_far, self.at_work, self.time_left]
        if self.race_saving:
            parts.append(f"of which a race would save about {duration(self.race_saving)}")
        return f"{self.seconds:.0f} s: {', '.join(filter(None, parts))}"


class Observer:
    """Says nothing."""

    def say(self, text: str) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        """Called several times a second."""
