"""Tables and sentences laid out as plain text, whole or within a terminal's width."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TextIO

from search.text import one_line

GAP = "  "
NARROWEST = 20
LAST_COLUMN_SHARE = 0.4
"""A long last column gets at least this share of the width, for as long as other columns can make way."""


def terminal_width(stream: TextIO) -> int | None:
    """A pipe or a file has no width, whatever COLUMNS says, so what is written there is always whole."""
    if not stream.isatty():
        return None
    try:
        width = int(os.environ.get("COLUMNS") or os.get_terminal_size(stream.fileno()).columns)
    except (ValueError, OSError):
        width = 0
    return max(NARROWEST, width or 80)


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [GAP.join(map(str.ljust, row, widths)).rstrip() for row in cells]


def fitted(table: Sequence[Sequence[str]], width: int, spare: Sequence[str] = ()) -> list[str]:
    """Leave out the columns that `spare` names, in its order, until the table fits. Then shorten what is too long."""
    import wcwidth  # Only a terminal needs to know that some characters take two columns.

    columns = [[one_line(cell) for cell in column] for column in zip(*table, strict=True)]
    sized = [(column, max(map(wcwidth.width, column))) for column in columns]
    last = min(sized[-1][1], int(LAST_COLUMN_SHARE * width))
    for name in spare:
        if sum(size + len(GAP) for _, size in sized[:-1]) + last > width:
            sized = [(column, size) for column, size in sized if column[0] != name]
    padded = [[wcwidth.ljust(cell, size) for cell in column] for column, size in sized]
    lines = (GAP.join(row).rstrip() for row in zip(*padded, strict=True))
    return [line if wcwidth.width(line) <= width else wcwidth.clip(line, 0, width - 3) + "..." for line in lines]


def wrapped(sentences: Sequence[str], width: int | None) -> list[str]:
    lines = [one_line(sentence) for sentence in sentences]
    if width is None:
        return lines
    import wcwidth

    wrap = partial(wcwidth.wrap, width=width, subsequent_indent="  ", break_on_hyphens=False, line_break="ascii")
    return [part for line in lines for part in wrap(line)]
