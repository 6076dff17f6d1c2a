"""What a table's columns mean: enough to read more rows the same way. Imports no data library."""

from dataclasses import asdict, dataclass

from objectives.targets import Task
from spaces.annotations import JsonObject


@dataclass(frozen=True)
class DateRules:
    """The choices that were made in reading a column of dates, other than the order of day and month."""

    first_year: int | None = None
    """A two-digit year falls in the hundred years that begin with this one. None leaves it to a fixed rule."""
    to_utc: bool = False
    """Whether a time with a zone is converted to UTC, and not taken as written."""
    compact: bool = True
    """Whether 20220101 is a date."""
    zones: str = ""
    """What the training rows named: utc, local, or nothing."""


@dataclass(frozen=True)
class Feature:
    """One column of the model's matrix."""

    name: str
    levels: tuple[str, ...] = ()
    """A category's values as the user wrote them; the matrix holds their positions. Empty for a number.

    They also record how to read it: letter case counts if two differ in nothing else, and NA is a value if listed.
    """
    date: str = ""
    """The column of dates or times that this feature is a part of, if any."""
    part: str = ""
    """Which part: day (since 1970), month, weekday or hour."""
    date_order: str | None = None
    """How that column wrote dates such as 01/02/2024: dmy or mdy."""
    date_rules: DateRules | None = None
    unit: str = ""
    """What may follow the number, as in 74 bhp. Durations have the unit s."""
    decimal: str | None = None
    """The column's decimal mark, if it was not the table's."""
    monotone: int = 0
    """This is 1 if the prediction may only rise with the feature, and -1 if it may only fall."""
    text: int = 0
    """For free text, this many characters of a cell are read, and the matrix holds a key of `Texts`. Otherwise 0."""

    @property
    def column(self) -> str:
        return self.date or self.name

    @property
    def is_number(self) -> bool:
        return not (self.levels or self.date or self.text)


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
    declared_categories: tuple[str, ...] = ()
    """These columns were given as categories, by their type or by --categorical."""
    target_unit: str = ""
    encoding: str | None = None
    """The code page of the training file, which is assumed for a file that is not Unicode."""
    exact_types: bool = True
    """Whether Parquet's decimals are taken as numbers and not as text, and its INT96 times in their whole range."""
    weight: str | None = None
    """This is the column that weighted the rows. It is no input."""
    text_labels: bool = False
    """Whether the labels came typed as text, so that "1" is not to be given back as a number."""

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(feature.levels) for feature in self.features)

    @property
    def text_columns(self) -> tuple[int, ...]:
        return tuple(position for position, feature in enumerate(self.features) if feature.text)

    def to_json(self) -> JsonObject:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Schema":
        fields: JsonObject = {
            name: tuple(value) if isinstance(value, list) else value for name, value in (FORMAT_1 | saved).items()
        }
        return cls(**{**fields, "features": tuple(map(_saved_feature, saved["features"]))})


# Format 1 did not record these choices, since it always made them in this way.
FORMAT_1 = {"encoding": "cp1252", "exact_types": False}
FORMAT_1_DATES: JsonObject = {"first_year": None, "to_utc": True, "compact": False}


def _saved_feature(saved: JsonObject) -> Feature:
    rules = DateRules(**saved.get("date_rules") or FORMAT_1_DATES) if saved.get("date") else None
    return Feature(**{**saved, "levels": tuple(saved["levels"]), "date_rules": rules})
