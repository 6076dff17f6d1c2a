"""Cells as dates and times of day, and the features that they give."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read.cells import Cells, Parsed, distinct, is_missing, is_text, keys_of, matches
from objectives.table.read.numbers import NO_NUMBER
from objectives.table.schema import DateRules

DAY = 86_400
YEAR_LAST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)\b"
YEAR_FIRST = r"^\d{4}([-/.]\d{1,2}[-/.]\d{1,2}([ T,].*)?|-(0[1-9]|1[0-2]))$"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
NAMED_MONTH = rf"(?i)^([a-z]+,? )?(\d\d?\w*\.?[- /]{MONTH},?[- /]\d\d|{MONTH}[- ](\d\d?\w*,? )?\d{{4}})"
TIME_OF_DAY = r"(?i)^([01]?\d|2[0-3])(:[0-5]\d(:[0-5]\d(\.\d+)?)?|\.[0-5]\d\.[0-5]\d)( ?[ap]m)?$"
ANY_DATE = "|".join(f"(?:{pattern})" for pattern in (YEAR_FIRST, YEAR_LAST, NAMED_MONTH, TIME_OF_DAY))
SHORT_YEAR = (
    rf"(?is)^(?P<head>\d\d?[-/.]\d\d?[-/.]|(?:[a-z]+,? )?\d\d?\w*\.?[- /]{MONTH},?[- /])(?P<year>\d\d)(?P<tail>\b.*)"
)
ZONE = r"(?i)(\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?) ?(?:z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)$"
UTC = r"(?i)(z|utc|gmt|[-+]00(:?00)?)$"
COMPACT_MONTH = r"((?:19|20)\d\d)(0[1-9]|1[0-2])"
COMPACT_DAY = rf"{COMPACT_MONTH}(0[1-9]|[12]\d|3[01])"
COMPACT = rf"^{COMPACT_DAY}([T ]?([01]\d|2[0-3])([0-5]\d){{0,2}}Z?)?$"
NO_COMPACT_DATE = r"^(0+|9999\d{4,})$"
"""Databases that keep dates as integers write these for an unknown one."""


def _month(seconds: np.ndarray) -> np.ndarray:
    months = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(seconds), np.nan, months % 12 + 1)


PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "day": lambda seconds: seconds // DAY,
    "month": _month,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,  # Monday is 0; 1970 began on a Thursday.
    "hour": lambda seconds: seconds % DAY / 3600,
}


def looks_like_dates(sample: pa.Array) -> bool:
    return bool(matches(sample, rf"{ANY_DATE}|^{COMPACT_DAY}[T ]\d\d").sum() > (~matches(sample, r"^\D*$")).sum() / 2)


def _leading_pairs(cells: Cells) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The dates that end in their year, with their first and second numbers."""
    texts, _ = distinct(cells)
    texts = texts.filter(matches(texts, YEAR_LAST))
    first, second = (
        np.asarray(pc.replace_substring_regex(texts, f"(?s){YEAR_LAST}.*", group).cast(pa.int64()))
        for group in (r"\1", r"\2")
    )
    return texts, first, second


def date_order(cells: Cells) -> str | None:
    """dmy or mdy, if a day past the 12th shows it. Dates with points are written day first everywhere."""
    texts, first, second = _leading_pairs(cells)
    lead = int((first > 12).sum()) - int((second > 12).sum())
    if lead == 0:
        return "dmy" if matches(texts, r"^\d+\.").any() else None
    return "dmy" if lead > 0 else "mdy"


def doubtful_date(cells: Cells) -> str | None:
    """A date, such as 01/02/2024, that cannot be read without knowing the order."""
    texts, first, second = _leading_pairs(cells)
    return texts[int((first != second).argmax())].as_py() if (first != second).any() else None


def spellings(cells: Cells) -> tuple[pa.Array, np.ndarray]:
    """Do as `distinct` does, but write long whole numbers out, as a compact date needs."""
    if not is_text(cells):
        with suppress(pa.ArrowInvalid):
            cells = pc.if_else(pc.is_nan(cells), None, cells).cast(pa.int64())
    return distinct(cells)


def parse_dates(cells: Cells, order: str | None, na: Sequence[str], rules: DateRules) -> Parsed:
    """Return seconds since 1970. A time with no date falls on the first day."""
    written, places = spellings(cells)
    texts = _spelt_out(written) if rules.compact else written
    missing = is_missing(keys_of(written), (*NO_NUMBER, *na)) | np.asarray(pc.equal(texts, ""))
    is_time = matches(texts, TIME_OF_DAY)
    times = is_time.sum() > matches(texts, ANY_DATE).sum() * 0.99  # 10.03.04 alone could be either.
    iso = _dated(texts, is_time) if times else _year_first(_with_century(texts, rules.first_year), order)
    if not rules.to_utc and matches(iso, ZONE).any():
        iso = pc.replace_substring_regex(iso, ZONE, r"\1")
    seconds = _seconds(pc.if_else(matches(iso, YEAR_FIRST), iso, None), "ISO8601")
    # Names of months and 12-hour clocks take a parser that is a hundred times slower.
    rest = np.isnan(seconds) & matches(iso, rf"(?:{NAMED_MONTH})|(?i:^\d{{4}}-.*\d:\d\d.*(m|utc|gmt)$)")
    if rest.any():
        seconds[rest] = _seconds(iso.filter(rest), "mixed")
    return Parsed.spread(seconds, missing, written, places)


def named_zones(cells: Cells) -> str:
    """Return utc or local for a column whose times name their zones, judging by a sample."""
    if not is_text(cells):
        return ""
    sample = pc.utf8_trim_whitespace(cells.take(np.arange(0, len(cells), len(cells) // 300 + 1)))
    zoned = sample.filter(matches(sample, ZONE))
    if len(zoned) == 0:
        return ""
    return "utc" if matches(zoned, UTC).all() else "local"


def short_years(cells: Cells) -> set[int]:
    """Return the years that are written with two digits."""
    texts, _ = distinct(cells)
    parts = pc.extract_regex(texts.filter(matches(texts, SHORT_YEAR)), SHORT_YEAR)
    return set(map(int, pc.unique(pc.struct_field(parts, "year")).to_pylist()))


def _with_century(texts: pa.Array, first_year: int | None) -> pa.Array:
    if first_year is None or not matches(texts, SHORT_YEAR).any():
        return texts
    parts = pc.extract_regex(texts, SHORT_YEAR)
    head, short, tail = (pc.struct_field(parts, name) for name in ("head", "year", "tail"))
    years = pa.array([str(first_year + (year - first_year) % 100) for year in range(100)])
    return pc.coalesce(pc.binary_join_element_wise(head, years.take(short.cast(pa.int64())), tail, ""), texts)


def _spelt_out(texts: pa.Array) -> pa.Array:
    """Rewrite 202201, 20220101 and 20220101120000 in the usual ISO form."""
    if not matches(texts, r"^(\d{6}|0+$)").any():
        return texts
    for pattern, replacement in (
        (r"^(\d+)\.0+$", r"\1"),
        (NO_COMPACT_DATE, ""),
        (rf"^{COMPACT_MONTH}$", r"\1-\2"),
        (rf"^{COMPACT_DAY}$", r"\1-\2-\3"),
        (rf"^{COMPACT_DAY}[T ]?(\d\d)$", r"\1-\2-\3 \4:00"),
        (rf"^{COMPACT_DAY}[T ]?(\d\d)(\d\d)(Z?)$", r"\1-\2-\3 \4:\5\6"),
        (rf"^{COMPACT_DAY}[T ]?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1-\2-\3 \4:\5:\6\7"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _dated(texts: pa.Array, is_time: np.ndarray) -> pa.Array:
    clock = pc.replace_substring_regex(texts, r"^(\d+)\.(\d+)\.", r"\1:\2:")
    return pc.if_else(is_time, pc.binary_join_element_wise("1970-01-01", clock, " "), texts)


def _year_first(texts: pa.Array, order: str | None) -> pa.Array:
    iso = pc.replace_substring_regex(texts, f"{YEAR_LAST},?", r"\3-\1-\2" if order == "mdy" else r"\3-\2-\1")
    iso = pc.replace_substring_regex(iso, r"^([0-5]\d|6[0-8])(-\d+-)", r"20\1\2")
    return pc.replace_substring_regex(iso, r"^(\d\d-\d+-)", r"19\1")


def _seconds(texts: pa.Array, spelling: str) -> np.ndarray:
    moments = pd.to_datetime(texts.to_pandas(), format=spelling, errors="coerce", utc=True, cache=False)
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
