"""A table as it comes, whatever its format: names, and rows in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from unicodedata import normalize

import pyarrow as pa

from objectives.table import limits
from objectives.table.read.cells import Cells
from objectives.table.read.numbers import plain_numbers
from objectives.wording import listed, quoted
from spaces.errors import InputError, nearest

BATCH_CELLS = 2_000_000


def name_key(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """Blank and repeated names are filled in as pandas does it, so that a file and its DataFrame agree."""
    unique: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, written in enumerate(names):
        name = stem = written.strip() or f"Unnamed: {position}"
        while name in unique:
            repeats[stem] = repeats.get(stem, 0) + 1
            name = f"{stem}.{repeats[stem]}"
        unique[name] = None
    return tuple(unique)


def check_width(columns: int, name: str) -> None:
    limits.check_limit(columns, limits.COLUMNS, name, "columns", "Keep fewer columns.")


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // max(columns, 1), 1_000)


@dataclass
class Expected:
    """What the batches so far have shown. A reader of text may use it to skip the text of the next one."""

    numbers: set[str] = field(default_factory=set)
    """Columns that have held nothing but plain numbers."""
    decimal: str = "."

    def convert(self, name: str, cells: Cells) -> Cells:
        """As numbers if the cells are plain numbers, else as they are."""
        numbers = plain_numbers(cells, self.decimal)
        (self.numbers.discard if numbers is None else self.numbers.add)(name)
        return cells if numbers is None else numbers


@dataclass(frozen=True)
class Source:
    name: str
    columns: tuple[str, ...]
    batches: Callable[[Expected], Iterator[pa.Table]]
    """Reads the rows from the start. Every column is text or numbers."""
    named: bool = True
    """False if there is no header, and the columns are called by their positions."""
    categorical: frozenset[str] = frozenset()
    """Columns that the format itself marks as categories."""
    decimal: str | None = None
    """The decimal mark, where the format fixes it."""
    remarks: tuple[str, ...] = ()
    """Choices made in reading: the sheet, the header's line, lines passed over."""
    rows: int = 0
    """About how many there are, so that far too many are refused before they are read."""
    in_memory: bool = False
    typed: bool = False
    """Whether the format has missing values of its own, so that the text NA is not one."""
    durations: frozenset[str] = frozenset()
    """Columns that the format marks as durations. They come as seconds."""
    code_page: str | None = None
    """The encoding of a text file that is not Unicode."""

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(name): name for name in self.columns} | {name: name for name in self.columns}

    def find(self, name: str) -> str | None:
        return self._by_key.get(name.strip()) or self._by_key.get(name_key(name))

    def column(self, name: str, option: str) -> str:
        """The column that an option gives by name or position."""
        if found := self.find(name):
            return found
        if name.isdecimal() and len(name) < 10 and int(name) < len(self.columns):
            return self.columns[int(name)]
        advice = nearest(name, self.columns) if self.named else self.choices()
        raise InputError(f"{option}: {self.name} has no column {quoted(name)}. {advice}{self.encoding_advice()}")

    def encoding_advice(self) -> str:
        if self.code_page is None or all(map(str.isascii, self.columns)):
            return ""
        return f" It was read as {self.code_page}; if its letters look wrong, give --encoding."

    def choices(self) -> str:
        if self.named:
            return f"Its columns are: {listed(self.columns, 40)}."
        return (
            f"It seems to have no header, so give a position from 0 to {len(self.columns) - 1}, "
            "or the line of the names with --header."
        )


def text_batch(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> pa.Table:
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    return pa.table([pa.array(column, pa.string()) for column in cells], names=list(columns))
