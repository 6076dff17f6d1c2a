"""The shapes of what stands beside a leaderboard's ranking. They are dictionaries because they are saved as JSON."""

from typing import TypedDict

from objectives.model.verdict import Verdict
from spaces.annotations import Params


class ScoreSummary(TypedDict):
    score: float
    cut: float | None
    metrics: dict[str, float]


class BlendMember(TypedDict):
    id: str
    family: str
    weight: float


class BlendSummary(ScoreSummary):
    tie_break: float
    expected: dict[str, float]
    model_cut: float | None
    members: list[BlendMember]


class HoldoutVerdict(Verdict):
    id: str
    model: str


class RefitOrigin(TypedDict):
    run: str
    metric: str
    score: float | None
    cut: float | None
    rows: int
    split: str
    weights: dict[str, float]


class ListedCandidate(TypedDict):
    id: str
    family: str
    params: Params


class DroppedCandidate(ListedCandidate):
    folds_fitted: int | None
    cause: str | None


class FailureGroup(TypedDict):
    cause: str | None
    count: int
    candidates: list[ListedCandidate]
