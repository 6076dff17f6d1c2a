"""What a worker is asked to do, and what it answers."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from objectives.metrics.scoring import Score
from objectives.model.member import Trained
from spaces.candidate import Candidate

Status = Literal["finished", "dropped", "failed"]
PRUNED = "Behind with fewer trees, and gaining too slowly to catch up."
"""The cause of a candidate that a race dropped before it had all its trees on any fold."""


@dataclass(frozen=True)
class Request:
    """One recipe, with the candidate that each of its stops (tree counts or epochs) answers."""

    recipe: Candidate
    candidates: Mapping[int, Candidate]
    stops_early: bool = False
    """Whether its stops are checkpoints in a range, so that the fit may end before the last."""
    number: int = 0
    """Given by the race, to know the answers by. Overlapping spaces can have one recipe in two requests."""

    @property
    def stops(self) -> tuple[int, ...]:
        return tuple(sorted(self.candidates))

    def only(self, stops: Collection[int]) -> "Request":
        return replace(self, candidates={stop: self.candidates[stop] for stop in stops})


class Evidence(NamedTuple):
    """How a candidate did on one fold. Higher is better in each field."""

    steering: float
    blocks: np.ndarray
    """The steering score on each block of the fold's rows. Rivals share the blocks, so they compare in pairs."""
    score: float
    """By the run's own metric."""


@dataclass
class FoldPredictions:
    """What is known of a request so far. Each mapping is by split, and then by stop."""

    scores: dict[int, dict[int, np.ndarray]] = field(default_factory=dict)
    seconds: dict[int, dict[int, float]] = field(default_factory=dict)
    failure: str | None = None
    evidence: dict[int, dict[int, Evidence]] = field(default_factory=dict)
    model: Trained | None = None
    """Where the run has a single split, the fitted model is kept, so that it needs no final fit."""
    row_seconds: dict[int, float] = field(default_factory=dict)
    """This is by stop alone, since one split is timed."""

    def join(self, other: "FoldPredictions") -> None:
        self.scores |= other.scores
        self.seconds |= other.seconds
        self.evidence |= other.evidence
        self.row_seconds |= other.row_seconds
        self.failure, self.model = self.failure or other.failure, self.model or other.model

    @property
    def stops(self) -> list[int]:
        """The stops that every split so far has reached."""
        return sorted(set.intersection(*map(set, self.scores.values()))) if self.scores else []

    def keep(self, stops: Collection[int]) -> None:
        self.scores = {split: {stop: own[stop] for stop in stops} for split, own in self.scores.items()}


@dataclass(frozen=True)
class Record:
    """What is kept of a candidate."""

    candidate: Candidate
    recipe: str
    status: Status
    seconds: float = 0.0
    """What its fits would have cost alone."""
    score: Score | None = None
    early: float | None = None
    """Its steering score on the first fold of a race. Higher is better."""
    cause: str | None = None
    predictions: np.ndarray | None = None
    """Out of fold, in `Targets.shape`. A dropped candidate has NaN for the folds it did not reach."""
    worker: str = ""
    ended: float = 0.0
    """Seconds into the run."""
    splits: tuple[int, ...] = ()
    """The splits that a dropped candidate was fitted on. A later command fits only the others."""
    row_seconds: float | None = None
    """This is the CPU time in which its model predicts one row of a batch."""

    @property
    def scored(self) -> Score:
        """The score of a record that is known to have finished."""
        assert self.score is not None
        return self.score


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Fit every split and score the candidates. The answer has a list of records for each request."""

    requests: tuple[Request, ...]
    splits: tuple[int, ...]
    threads: int = 1


@dataclass(frozen=True, eq=False)
class FoldFit:
    """Fit some splits. The answer has a FoldPredictions for each request."""

    requests: tuple[Request, ...]
    splits: tuple[int, ...]
    threads: int = 1


@dataclass(frozen=True, eq=False)
class RaceFit(FoldFit):
    """A fold fit whose answer also holds the evidence that the race judges by."""


@dataclass(frozen=True, eq=False)
class EarlyStoppingFit(RaceFit):
    """A recipe's first fold, which finds the stops that its other folds are fitted to."""

    seconds: float = math.inf
    """The fit ends at the last stop that it can reach in this time."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PruningFit(RaceFit):
    """The first fold of a grid's recipes of trees. Stops that could not catch up with the leader are not reached."""

    to_beat: Evidence


@dataclass(frozen=True, eq=False)
class Scoring:
    """Score candidates whose folds were fitted apart. The answer has a list of records for each request."""

    requests: tuple[Request, ...]
    predictions: tuple[FoldPredictions, ...]


@dataclass(frozen=True, eq=False)
class FinalFit:
    """Fit a candidate on all rows. The answer is its model, or the reason why there is none."""

    candidate: Candidate
    threads: int = 1
    seconds: float = 0.0
    """What it is expected to take on one thread."""


Task = CrossValidation | FoldFit | Scoring | FinalFit
Answer = list[list[Record]] | list[FoldPredictions] | Trained | str


def failed(request: Request, cause: str, but: Collection[int] = ()) -> list[Record]:
    stops = [stop for stop in request.stops if stop not in but]
    # Checkpoints were not asked for one by one, so their recipe fails once.
    stops = stops[:1] if request.stops_early else stops
    return [Record(request.candidates[stop], request.recipe.id, "failed", cause=cause) for stop in stops]
