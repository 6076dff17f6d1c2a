"""Where the names and the rows of a text file or a sheet begin, judged from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from objectives.table.read.cells import MISSING
from objectives.table.read.numbers import NO_NUMBER
from objectives.table.read.source import check_width, name_key, unique_names
from objectives.wording import counted
from spaces.errors import InputError

HEAD_LINES = 120
FIGURE = re.compile(r"\W{0,3}\d[\d\W]*([eT][\d\W]+Z?)?")
"""A number, date or time in any spelling: hardly a name."""
BLANKS = frozenset((*MISSING, *NO_NUMBER))


class Line(NamedTuple):
    number: int
    """From 1. The last line, for a row that spans several."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def reach(self) -> int:
        """The width without blank cells at the end."""
        return next((end for end in range(len(self.cells), 0, -1) if self.cells[end - 1]), 0)


@dataclass(frozen=True)
class Hints:
    """What the user or a saved model says about a file."""

    header: str | None = None
    sheet: str | None = None
    names: Collection[str] = ()
    """Columns that it should have."""
    encoding: str | None = None
    code_page: str | None = None
    """The encoding to assume if none is given and the file is not Unicode."""
    exact_types: bool = True
    """See `Schema.exact_types`."""

    @property
    def header_line(self) -> int | None:
        if self.header is None or self.headerless:
            return None
        if not self.header.isdecimal() or len(self.header) > 4:
            raise InputError(f"--header takes the line of the column names (from 1) or 'none', not '{self.header}'.")
        return int(self.header)

    @property
    def headerless(self) -> bool:
        return str(self.header).lower() == "none" and self.header is not None


@dataclass(frozen=True)
class Layout:
    skip: int
    """The lines before the first row of data."""
    columns: tuple[str, ...]
    named: bool
    required: int
    """How many cells a row must have: unnamed columns at the end may be left off."""
    remarks: tuple[str, ...]


def find_layout(head: Sequence[Line], hints: Hints, name: str) -> Layout:
    stripped = (Line(number, [cell.strip() for cell in cells]) for number, cells in head)
    lines = [line for line in stripped if line.filled]
    if not lines:
        raise InputError(f"{name} is empty. Give a table with a row for each example.")
    check_width(max(line.reach for line in lines), name)
    header = None if hints.headerless else _find_header(lines, hints, name)
    return _without_header(lines) if header is None else _under_header(lines, header, name)


def _usual_width(lines: Sequence[Line]) -> int:
    return Counter(len(line.cells) for line in lines).most_common(1)[0][0]


def _find_header(lines: Sequence[Line], hints: Hints, name: str) -> int | None:
    fullest = sorted(line.filled for line in lines)[len(lines) * 3 // 4]
    # A title, or a note such as "Exported, 1 May", fills few of the columns.
    candidates = [at for at, line in enumerate(lines[:50]) if line.filled > fullest / 2 or line.filled >= 10]
    if (asked := hints.header_line) is not None:
        # The line after is allowed too, for those who count from 0.
        candidates = [at for at, line in enumerate(lines) if line.number in (asked, asked + 1)]
        if not candidates:
            raise InputError(f"--header {asked}: that line of {name} is empty or past its end.")
    width = _usual_width(lines)
    wanted = {name_key(name) for name in hints.names if not (name.isdecimal() and int(name[:9]) <= width)}
    hits = [len(wanted.intersection(map(name_key, lines[at].cells))) for at in candidates[:10]]
    if any(hits):
        return candidates[hits.index(max(hits))]
    if not candidates:
        return None
    first = candidates[0]
    return first if asked is not None or _reads_as_names(lines[first], lines[first + 1 :]) else None


def _votes(line: Line, below: Sequence[Line]) -> Counter[str]:
    """How many of a line's cells are unlike the cells below them, and how many are alike."""
    votes: Counter[str] = Counter()
    for position, cell in enumerate(line.cells[:100]):
        column = [row.cells[position] for row in below if position < len(row.cells)]
        column = [value for value in column if value.lower() not in BLANKS]
        if not column or cell.lower() in BLANKS:
            continue
        if sum(bool(FIGURE.fullmatch(value)) for value in column) > 0.8 * len(column):
            votes["alike" if FIGURE.fullmatch(cell) else "text over numbers"] += 1
        elif cell in column:
            votes["alike"] += 1
        elif len(set(column)) <= len(column) / 3:
            votes["new category"] += 1
    return votes


def _reads_as_names(line: Line, below: Sequence[Line]) -> bool:
    written = [cell for cell in line.cells if cell]
    numbered = written[:-1] == [str(position) for position in range(len(written) - 1)]
    if numbered and len(written) > 2 and (len(written) > 5 or written[-1] == str(len(written) - 1)):
        return True  # pandas writes 0, 1, 2... above columns that have no names.
    votes = _votes(line, below)
    return votes["text over numbers"] + votes["new category"] > votes["alike"]


def _without_header(lines: Sequence[Line]) -> Layout:
    width = _usual_width(lines)
    titles = 0
    while titles < len(lines) - 1 and _is_title(lines[titles], width):
        titles += 1
    remarks = ("no header", *_passed_over(titles))
    required = min(width, max(line.reach for line in lines))
    return Layout(lines[titles].number - 1 if titles else 0, tuple(map(str, range(width))), False, required, remarks)


def _is_title(line: Line, width: int) -> bool:
    first = next(cell for cell in line.cells if cell)
    return width > 2 and not FIGURE.fullmatch(first) and (line.filled == 1 or len(line.cells) <= width / 2)


def _under_header(lines: Sequence[Line], at: int, name: str) -> Layout:
    header, last = lines[at], at
    while last < at + 2 and len(lines) > last + 6 and _is_subheading(lines[last + 1], lines[last + 2 :]):
        last += 1
    body = lines[last + 1 :] or [header]
    names, width = header.cells[: header.reach], _usual_width(body)
    if width == len(header.cells) + 1 and sum(line.reach == width for line in body) > len(body) / 2:
        if len({line.cells[0] for line in body}) < len(body):
            raise InputError(
                f"Line {header.number} of {name} has {counted(width - 1, 'name')}, but the rows have {width} cells. "
                "Give every column a name."
            )
        names = ["", *names]  # R writes no name above its row names.
    required = len(names)
    names += [""] * (width - len(names))
    remarks = (f"names from line {header.number}", *_passed_over(last)) if last else ()
    return Layout(lines[last].number, unique_names(names), True, required, remarks)


def _is_subheading(line: Line, below: Sequence[Line]) -> bool:
    """A second row of names, or of units."""
    votes = _votes(line, below)
    return votes["text over numbers"] >= 2 and not votes["alike"]


def _passed_over(lines: int) -> tuple[str, ...]:
    return (f"{counted(lines, 'line')} of headings passed over",) if lines else ()
