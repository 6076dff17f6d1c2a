"""What a user can say about a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

DEFAULT_FOLDS = 5


class Splitter(Protocol):
    def split(self, x: object, y: object, groups: object, /) -> Iterator[tuple["ArrayLike", "ArrayLike"]]: ...


Splits = Splitter | Sequence[tuple["ArrayLike", "ArrayLike"]] | int


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """A column is given by its name or, in a file with no header, by its 0-based position as text."""

    target: str | None = None
    positive: str | None = None
    task: str | None = None
    metric: str | None = None
    """It can settle whether a target of whole numbers is a quantity or classes."""
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    """Columns to use as numbers, though they look like ids or categories."""
    text: tuple[str, ...] = ()
    """Columns to read as free text, whatever they look like."""
    by: tuple[str, ...] = ()
    """Columns for each of whose values the model's score is also given."""
    na: tuple[str, ...] = ()
    decimal: str | None = None
    """A point or a comma: settles numbers such as 1,234."""
    date_order: str | None = None
    """dmy or mdy: settles dates such as 01/02/2024."""
    encoding: str | None = None
    header: str | None = None
    sheet: str | None = None
    folds: int | None = None
    repeats: int = 1
    seed: int = 0
    shuffle: bool = False
    """Whether to use shuffled folds whatever the table shows."""
    group: str | None = None
    order_by: str | None = None
    gap: str | None = None
    """A time, such as 30d, or a number of rows to leave between training rows and scored ones."""
    fold_column: str | None = None
    cv: Splits | str | None = None
    """This is what scikit-learn takes as `cv`. A run's folder keeps the folds themselves, and here only a name."""
    holdout: str | None = None
    weight: str | None = None
    """Each row counts as many times as this column says."""

    @property
    def fold_count(self) -> int:
        return DEFAULT_FOLDS if self.folds is None else self.folds
