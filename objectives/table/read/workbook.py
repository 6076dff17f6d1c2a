"""One sheet of an Excel workbook."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from objectives.table import limits
from objectives.table.read.layout import HEAD_LINES, Hints, Line, find_layout
from objectives.table.read.source import Expected, Source, batch_rows, name_key, text_batch
from objectives.wording import listed, quoted
from spaces.errors import InputError, nearest


def open_workbook(path: Path, hints: Hints) -> Source:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, hints, path)
            others = [quoted(name) for name in book.sheet_names if name != sheet.name]
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again, with no password.") from error
    layout = find_layout(_head(sheet, hints), hints, f"Sheet {quoted(sheet.name)} of {path}")

    def batches(_: Expected) -> Iterator[pa.Table]:
        rows = islice(_rows(sheet), layout.skip, None)
        while batch := list(islice(rows, batch_rows(4 * len(layout.columns)))):
            yield text_batch(batch, layout.columns)

    chosen = [f"sheet {quoted(sheet.name)} (--sheet chooses {listed(others)})"] if others else []
    return Source(str(path), layout.columns, batches, layout.named, decimal=".", remarks=(*chosen, *layout.remarks))


def _check_size(path: Path) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(size, limits.WORKBOOK_BYTES, f"{path}, unpacked,", "bytes", "Save the sheet as CSV.")


def _choose_sheet(book: CalamineWorkbook, hints: Hints, path: Path) -> CalamineSheet:
    """The one asked for; else the first table that has the columns wanted; else the longest sheet."""
    if hints.sheet is not None:
        for name in book.sheet_names:
            if name_key(name) == name_key(hints.sheet):
                return book.get_sheet_by_name(name, load_merged_cells=False)
        raise InputError(
            f"--sheet: {path} has no sheet {quoted(hints.sheet)}. {nearest(hints.sheet, book.sheet_names)}"
        )
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    wanted = set(map(name_key, hints.names))

    def merit(sheet: CalamineSheet) -> tuple[int, bool, int]:
        hits = max((len(wanted.intersection(map(name_key, line.cells))) for line in _head(sheet, hints)), default=0)
        longest = max(other.height for other in sheets)
        # A glossary or a summary may name the columns too, but is far shorter than the data.
        return hits, sheet.height > longest / 10, 0 if hits else sheet.height

    return max(sheets, key=merit) if len(sheets) > 1 else sheets[0]


def _head(sheet: CalamineSheet, hints: Hints) -> list[Line]:
    rows = islice(_rows(sheet), HEAD_LINES + (hints.header_line or 0))
    return [Line(number, cells) for number, cells in enumerate(rows, 1)]


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    for row in sheet.iter_rows() if sheet.height else ():
        yield [repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
