"""CSV and its kin. Arrow parses regular blocks; the csv module takes the others, and names the line at fault."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from objectives.table import limits
from objectives.table.read.layout import FIGURE, HEAD_LINES, Hints, Layout, Line, find_layout
from objectives.table.read.numbers import USUAL_BLANKS
from objectives.table.read.source import Expected, Source, text_batch
from objectives.table.read.unpacking import likely_encoding, named_encoding, open_text, survey
from objectives.wording import counted
from spaces.errors import InputError

BLOCK_CHARACTERS = 2**22
MOST_THREADS = 4
HEAD_CHARACTERS = 2**19
SEPARATORS = ",;\t|"
BINARY = "holds binary data (NUL bytes). Save the table again as CSV, Parquet or xlsx."

csv.field_size_limit(4 * limits.LINE_CHARACTERS)


def open_delimited(path: Path, hints: Hints) -> Source:
    size, sample = survey(path)
    encoding = named_encoding(hints.encoding) if hints.encoding else likely_encoding(sample, hints.code_page, path)
    with open_text(path, encoding) as text:
        head = _head(text, path, HEAD_LINES + (hints.header_line or 0))
    separator = _separator(head)
    layout = find_layout(_split(head, separator), hints, str(path))
    reader = _Reader(path, encoding, separator, layout)
    rows = size * len(head) // len("".join(head).encode(encoding, "replace"))
    code_page = None if encoding.startswith("utf") else encoding
    assumed = code_page is not None and hints.encoding is None and hints.code_page is None
    remarks = (*layout.remarks, *([f"read as {code_page} (--encoding names another)"] if assumed else []))
    return Source(
        str(path), layout.columns, reader.batches, layout.named, remarks=remarks, rows=rows, code_page=code_page
    )


def _read_line(text: IO[str], path: Path) -> str:
    line = text.readline(limits.LINE_CHARACTERS + 1)
    limits.check_limit(len(line), limits.LINE_CHARACTERS, f"A line of {path}", "characters", "Is it a table?")
    return line


def _head(text: IO[str], path: Path, most: int) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < most and (size < HEAD_CHARACTERS or len(lines) < 12) and (line := _read_line(text, path)):
        lines.append(line)
        if "\0" in line:
            raise InputError(f"Line {len(lines)} of {path} {BINARY}")
        size += len(line)
        limits.check_limit(size, 2 * limits.LINE_CHARACTERS, f"The top of {path}", "characters", "Keep fewer columns.")
    if "".join(lines).lstrip().startswith(('{"', "{\n", "[{", "[\n", "<?xml", "<!", "<html")):
        raise InputError(f"{path} looks like JSON, XML or a web page. Save the table as CSV, Parquet or xlsx.")
    return lines


def _split(lines: Sequence[str], separator: str) -> list[Line]:
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    return [Line(reader.line_num, cells) for cells in reader]


def _separator(head: Sequence[str]) -> str:
    """The one that gives the most rows of one width; between equals, the one that gives the most whole numbers."""

    def merit(separator: str) -> tuple[int, float]:
        rows = [line.cells for line in _split(head, separator) if len(line.cells) > 1]
        widths = Counter(map(len, rows))
        cells = [cell for row in rows[-5:] for cell in row[:100]]
        clean = sum(not set(cell) & set(";\t|") for cell in cells) + sum(bool(FIGURE.fullmatch(c)) for c in cells)
        # A header may be one cell longer or shorter than its rows.
        regular = max((widths[width] + min(widths[width - 1] + widths[width + 1], 1) for width in widths), default=0)
        return regular, clean / max(len(cells), 1)

    merits = {separator: merit(separator) for separator in SEPARATORS if any(separator in line for line in head)}
    if merits:
        return max(merits, key=merits.__getitem__)
    return " " if merit(" ")[0] >= sum(bool(line.strip()) for line in head) else ","


@dataclass(frozen=True)
class _Reader:
    path: Path
    encoding: str
    separator: str
    layout: Layout

    def batches(self, expected: Expected) -> Iterator[pa.Table]:
        """Blocks are parsed side by side while the next ones are unpacked and decoded."""
        threads = min(pa.cpu_count(), MOST_THREADS)
        with open_text(self.path, self.encoding) as text, ThreadPoolExecutor(threads) as pool:
            offset = start = sum(len(text.readline()) for _ in range(self.layout.skip))
            pending: deque[Future[pa.Table]] = deque()
            while block := self._next_block(text):
                pending.append(
                    pool.submit(self._parse, block, offset, Expected(set(expected.numbers), expected.decimal))
                )
                # The first block is awaited: it shows what to expect of the others.
                if offset == start or len(pending) > threads:
                    yield pending.popleft().result()
                offset += len(block)
            yield from (batch.result() for batch in pending)

    def _parse(self, block: str, offset: int, expected: Expected) -> pa.Table:
        batch = self._parse_quickly(block, expected)
        if batch is None and expected.numbers:
            batch = self._parse_quickly(block, Expected())
        return self._parse_carefully(block, offset) if batch is None else batch

    def _next_block(self, text: IO[str]) -> str:
        """Whole rows: it goes on past a line's end while a quote is open."""
        size = min(max(BLOCK_CHARACTERS, 2**12 * len(self.layout.columns)), 8 * BLOCK_CHARACTERS)
        parts = [text.read(size), _read_line(text, self.path)]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and len(parts) < 10_000 and parts[-1]:
            parts.append(_read_line(text, self.path))
            quotes += parts[-1].count('"')
        return "".join(parts)

    def _parse_quickly(self, block: str, expected: Expected) -> pa.Table | None:
        has_quotes = '"' in block
        if self.separator == " " or "\0" in block:
            return None
        if has_quotes and (f'{self.separator} "' in block or block.count('"') % 2):
            return None
        piece = max(2**18, 2**13 * len(self.layout.columns))  # one that stays in the processor's cache parses sooner
        try:
            batch = arrow_csv.read_csv(
                pa.BufferReader(block.encode()),
                arrow_csv.ReadOptions(column_names=self.layout.columns, use_threads=False, block_size=piece),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=has_quotes),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(self.layout.columns, pa.string())
                    | dict.fromkeys(expected.numbers, pa.float64()),
                    null_values=USUAL_BLANKS,
                    decimal_point=expected.decimal,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        # Fewer rows than lines may mean that a stray quote has swallowed some.
        return None if has_quotes and batch.num_rows <= block.strip("\n").count("\n") else batch

    def _parse_carefully(self, block: str, offset: int) -> pa.Table:
        width = len(self.layout.columns)
        lines = io.StringIO(block).readlines()
        rows, start = [], 0
        for end, cells in _split(lines, self.separator):
            if fault := self._fault(cells, lines[start:end], is_last=end == len(lines)):
                raise InputError(f"Line {self._lines_before(offset) + start + 1} of {self.path} {fault}")
            if len(cells) > 1 or "".join(cells).strip():
                rows.append(cells[:width] + [""] * (width - len(cells)))
            start = end
        return text_batch(rows, self.layout.columns)

    def _fault(self, cells: list[str], lines: list[str], is_last: bool) -> str | None:
        width, content = len(self.layout.columns), "".join(cells)
        if "\0" in content:
            return BINARY
        if len(lines) > 1 or (is_last and lines[0].count('"') % 2):
            try:
                list(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
            except csv.Error:
                return "opens a quote that is not closed. Close it or, if the file was cut short, copy it again."
        found = f"has {counted(len(cells), 'cell')} where the table has {width}."
        if "".join(cells[width:]).strip():
            return f"{found} Put quotes around any value that holds a {self.separator!r}, or remove the line."
        if len(cells) < self.layout.required and content.strip():
            return f"{found} {'Was the file cut short? ' if is_last else ''}Complete the line or remove it."
        return None

    def _lines_before(self, offset: int) -> int:
        """Counted only for a message, so that sound files do not pay for it."""
        with open_text(self.path, self.encoding) as text:
            steps = range(0, offset, BLOCK_CHARACTERS)
            return sum(text.read(min(BLOCK_CHARACTERS, offset - done)).count("\n") for done in steps)
