"""What each column is: a number, a category, a date, free text, or something to leave out."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from objectives.table import limits
from objectives.table.read import names
from objectives.table.read.cells import Categories, Cells, Parsed, find_categories, is_text, sample_of
from objectives.table.read.columns import Columns, Dates
from objectives.table.read.dates import PARTS
from objectives.table.read.measures import SECONDS, bare_numbers, find_unit, parse_measures
from objectives.table.read.numbers import column_mark, is_zero_padded, may_be_numbers
from objectives.table.read.prose import characters_to_read, mean_words, parse_texts
from objectives.table.schema import Feature
from objectives.table.texts import Texts
from objectives.wording import quoted

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|(customer|user|patient|subject)id$)|[a-z]I[Dd]$")
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
FEW_VALUES = 20


@dataclass(frozen=True)
class Role:
    column: str
    kind: str
    """number, category, date or text; or why the column is left out."""
    features: dict[Feature, np.ndarray] = field(default_factory=dict)
    unread: int = 0
    example: str = ""
    repeats: int = 0
    """For an id that is left out: the rows whose id an earlier row has."""
    texts: Texts = field(default_factory=Texts)

    @property
    def blank(self) -> int:
        values = next(iter(self.features.values()), None)
        return 0 if values is None else int(np.isnan(values).sum()) - self.unread


def find_role(name: str, columns: Columns, kind: str | None) -> Role:
    """`kind` is number, category or text if the user has said so."""
    cells, na = columns.cells[name], columns.options.na
    if kind == "text":
        return _text_role(name, columns)
    if kind == "category":
        return _category_role(name, columns.categories(name))
    unit = unit_of(name, columns)
    if kind is None and not unit and (dates := columns.dates(name)):
        return _date_role(name, dates)
    sample = sample_of(cells, na) if kind is None and is_text(cells) else None
    if unit or sample is None or may_be_numbers(sample):
        numbers = parse_measures(cells, unit, columns.decimal, na)
        if kind is None and not unit and is_numeric(numbers) and _are_codes(name, cells, numbers.values):
            return _category_role(name, find_categories(cells, na))
        if kind == "number" or is_numeric(numbers):
            mark = column_mark(bare_numbers(cells, unit), columns.decimal)
            feature = Feature(name, unit=unit, decimal=None if mark == columns.decimal else mark)
            return _number_role(feature, numbers, insisted=kind is not None or bool(unit))
    # Sorting the spellings of a million ids would take longer than reading the file.
    if sample is not None and len(cells) > 20_000 and pc.count_distinct(cells).as_py() >= 0.999 * len(cells):
        kind = "text" if mean_words(sample) >= 1.5 and not ID_NAME.search(name) else "id"
        return _text_role(name, columns) if kind == "text" else Role(name, kind)
    categories = columns.categories(name)
    return _as_id_or_text(name, categories, columns) or _category_role(name, categories)


def unit_of(name: str, columns: Columns) -> str:
    return SECONDS if name in columns.durations else find_unit(name, columns.cells[name], columns.options.na)


def _are_codes(name: str, cells: Cells, values: np.ndarray) -> bool:
    """Zero-padding or a name such as zip_code marks codes, which are a category if they repeat enough to be learnt."""
    padded = is_zero_padded(cells) and not names.says(name, names.TIME | names.MEASURE | names.DURATION)
    if not (padded or names.names_a_code(name)) or not is_whole(values):
        return False
    _, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return 2 < len(counts) <= min(counts.sum() / (2 if padded else 4), limits.CATEGORIES)


def is_numeric(numbers: Parsed) -> bool:
    """A few stray cells leave a column numeric. Many do so only if it has too many values to be a category."""
    if numbers.unread == 0:
        return True
    if numbers.unread >= numbers.read:
        return False
    return numbers.unread <= max(2, 0.05 * numbers.read) or len(np.unique(numbers.values)) > FEW_VALUES


def is_whole(values: np.ndarray) -> bool:
    """Whether the values that are present are integers. The first few settle it for most columns."""
    return not any((np.floor(part) < part).any() for part in (values[:50], values))


def _varies(values: np.ndarray) -> bool:
    """Being missing counts as a value: a column of ticks and blanks tells rows apart."""
    return bool((values != values[0]).any()) and not np.isnan(values).all()


def _number_role(feature: Feature, numbers: Parsed, insisted: bool) -> Role:
    name, values = feature.name, numbers.values
    if not _varies(values):
        return Role(name, "empty" if np.isnan(values[0]) else "constant")
    if not insisted and is_whole(values) and (left_out := _as_id(name, values)):
        return left_out
    return Role(name, "number", {feature: values}, numbers.unread, numbers.example)


def _as_id(name: str, values: np.ndarray) -> Role | None:
    if INDEX_NAME.fullmatch(name):
        return Role(name, "row number")
    rows, span = len(values), np.ptp(values) + 1
    # Measurements this close together would repeat, so integers that do not are a numbering.
    dense = rows <= span <= (3 * rows if rows >= 50 else rows) and rows >= 10
    if not dense and not ID_NAME.search(name):
        return None
    count = len(np.unique(values[~np.isnan(values)]))
    if ID_NAME.search(name) and count > rows / 2:
        return Role(name, "id", repeats=int((~np.isnan(values)).sum()) - count)
    return Role(name, "row number") if count == rows and not _is_a_scale(name, values) else None


def _is_a_scale(name: str, values: np.ndarray) -> bool:
    """A table may have one row for each year, day or age."""
    are_years = values.min() >= 1500 and values.max() <= 2100 and not ID_NAME.search(name)
    return bool(are_years) or names.says(name, names.TIME | names.MEASURE)


def _category_role(name: str, categories: Categories) -> Role:
    values = np.where(categories.codes < 0, np.nan, categories.codes)
    if not _varies(values):
        return Role(name, "constant" if len(categories.levels) else "empty")
    remedy = "Leave it out with --drop."
    limits.check_limit(len(categories.levels), limits.CATEGORIES, f"Column {quoted(name)}", "categories", remedy)
    return Role(name, "category", {Feature(name, tuple(categories.levels.to_pylist())): values})


def _as_id_or_text(name: str, categories: Categories, columns: Columns) -> Role | None:
    counts = categories.counts
    rows, count = int(counts.sum()), len(counts)
    if count <= 1 or (count <= FEW_VALUES and count < len(categories.codes)):
        return None
    words = mean_words(categories.levels)
    if ID_NAME.search(name) and count > rows / 2:
        return Role(name, "id", repeats=rows - count)
    if (counts == 1).sum() > rows / 2:
        return _text_role(name, columns) if words >= 1.5 else Role(name, "id", repeats=rows - count)
    return _text_role(name, columns) if words >= 8 and count > rows / 10 else None


def _text_role(name: str, columns: Columns) -> Role:
    feature = Feature(name, text=characters_to_read(columns.cells[name]))
    keys, texts = parse_texts(columns.cells[name], feature.text, columns.options.na)
    if not _varies(keys):
        return Role(name, "constant" if texts.by_key else "empty")
    return Role(name, "text", {feature: keys}, texts=texts)


def _date_role(name: str, dates: Dates) -> Role:
    features = {}
    for part, take in PARTS.items():
        values = take(dates.parsed.values)
        if np.nanmin(values) < np.nanmax(values):
            features[Feature(f"{name} ({part})", (), name, part, dates.order, dates.rules)] = values
    return Role(name, "date" if features else "constant", features, dates.parsed.unread, dates.parsed.example)
