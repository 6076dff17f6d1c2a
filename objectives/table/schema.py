"""What a table's columns mean: enough to read more rows the same way. Imports no data library."""

from dataclasses import asdict, dataclass
from typing import Any

from objectives.truth import Task


@dataclass(frozen=True)
class Feature:
    """One column of the model's matrix."""

    name: str
    levels: tuple[str, ...] = ()
    """A category's values as the user wrote them; the matrix holds their positions. Empty for a number."""


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    target: str
    task: Task
    labels: tuple[str, ...]
    """The user's own label for each class number; binary: (negative, positive). Empty for regression."""

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(feature.levels) for feature in self.features)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        features = tuple(Feature(**{**feature, "levels": tuple(feature["levels"])}) for feature in saved["features"])
        return cls(**{**saved, "features": features, "labels": tuple(saved["labels"])})
