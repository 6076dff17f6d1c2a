"""What a worker is handed, and what it hands back."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from objectives.metrics.scoring import Score
from spaces.candidate import Candidate

Status = Literal["finished", "dropped", "failed"]


@dataclass(frozen=True)
class Race:
    """The ways in which an adaptive search lets a request end early."""

    ends_early: bool = False
    """End the fit when its stops no longer improve, or when later ones would not fit in `seconds_a_fit`."""
    seconds_a_fit: float = math.inf
    bar: float | None = None
    """Drop the recipe if its best stop steers below this on the first folds."""
    sample: int | None = None
    """Only screen the recipe: one fold, on this many training rows."""
    apart: bool = False
    """Fit its folds side by side, each ending early by itself. There is then no bar."""


@dataclass(frozen=True)
class Request:
    """One recipe, with the candidate that each of its stops answers."""

    recipe: Candidate
    candidates: Mapping[int, Candidate]
    race: Race | None = None

    @property
    def stops(self) -> tuple[int, ...]:
        return tuple(sorted(self.candidates))

    def up_to(self, last: float) -> "Request":
        return replace(self, candidates={stop: one for stop, one in self.candidates.items() if stop <= last})


@dataclass(frozen=True, eq=False)
class Unit:
    requests: tuple[Request, ...]
    splits: tuple[int, ...] | None = None
    """None for all of them. A unit on some splits answers with traces, for the driver to join and score."""
    last_stop: float = math.inf
    """Where its other folds ended: no later stop can finish."""
    threads: int = 1
    losses: int = 0
    """How many workers have died or hung on it."""


@dataclass(frozen=True, eq=False)
class FinalFit:
    candidate: Candidate
    threads: int = 1


@dataclass
class FoldPredictions:
    """A request's predictions so far, by split and stop."""

    scores: dict[int, dict[int, np.ndarray]] = field(default_factory=dict)
    seconds: dict[int, dict[int, float]] = field(default_factory=dict)
    failure: str | None = None

    def join(self, other: "FoldPredictions") -> None:
        self.scores |= other.scores
        self.seconds |= other.seconds
        self.failure = self.failure or other.failure

    @property
    def stops(self) -> list[int]:
        """Those that every split so far has reached."""
        return sorted(set.intersection(*map(set, self.scores.values()))) if self.scores else []


@dataclass(frozen=True)
class Record:
    """What is kept of a candidate."""

    candidate: Candidate
    recipe: str
    status: Status
    seconds: float = 0.0
    """What cross-validating it alone would have cost."""
    score: Score | None = None
    early: float | None = None
    """How it steered on the folds of a race, or on the rows it was screened on. Higher is better."""
    cause: str | None = None
    predictions: np.ndarray | None = None
    """Out of fold, in `Targets.shape`. A dropped candidate has NaN for the folds it did not reach."""
    worker: str = ""
    ended: float = 0.0
    """Seconds into the run."""

    @property
    def scored(self) -> Score:
        """The score of a record that is known to have finished."""
        assert self.score is not None
        return self.score


def failed(request: Request, cause: str, but: tuple[int, ...] = ()) -> list[Record]:
    stops = [stop for stop in request.stops if stop not in but]
    # The stops of a raced recipe were not asked for one by one, so it fails once.
    stops = stops[:1] if request.race and request.race.ends_early else stops
    return [Record(request.candidates[stop], request.recipe.id, "failed", cause=cause) for stop in stops]
