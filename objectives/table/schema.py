"""What a table's columns mean: enough to read more rows the same way. Imports no data library."""

from dataclasses import asdict, dataclass
from typing import Any

from objectives.targets import Task


@dataclass(frozen=True)
class Feature:
    """One column of the model's matrix."""

    name: str
    levels: tuple[str, ...] = ()
    """A category's values as the user wrote them; the matrix holds their positions. Empty for a number."""
    date: str = ""
    """The column of dates or times that this feature is a part of, if any."""
    part: str = ""
    """Which part: day (since 1970), month, weekday or hour."""
    date_order: str | None = None
    """How that column wrote dates such as 01/02/2024: dmy or mdy."""
    monotone: int = 0
    """This is 1 if the prediction may only rise with the feature, and -1 if it may only fall."""

    @property
    def column(self) -> str:
        return self.date or self.name


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    target: str
    task: Task
    labels: tuple[str, ...]
    """The user's own label for each class number; binary: (negative, positive). Empty for regression."""
    negatives: tuple[str, ...] = ()
    """The labels that make up the negative class, where it has several."""
    columns: tuple[str, ...] = ()
    """Every column of the training table, in order: the names for rows that come without a header."""
    named: bool = True
    """Whether the training table had a header."""
    na: tuple[str, ...] = ()
    decimal: str = "."

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(feature.levels) for feature in self.features)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        features = tuple(Feature(**{**feature, "levels": tuple(feature["levels"])}) for feature in saved["features"])
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()
        }
        return cls(**{**fields, "features": features})
