"""Numbers that carry a unit, such as 74 bhp, and durations, such as 45:30:50."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read import names
from objectives.table.read.cells import Cells, Parsed, distinct, is_missing, is_text, keys_of, matches, sample_of
from objectives.table.read.dates import DAY, TIME_OF_DAY
from objectives.table.read.numbers import NO_NUMBER, parse_numbers

SECONDS = "s"
TIMES = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
TIMES |= {"d": DAY, "day": DAY, "week": 7 * DAY, "month": 30.4375 * DAY, "yr": 365.25 * DAY, "year": 365.25 * DAY}
SCALES: tuple[dict[str, float], ...] = (
    TIMES,
    {"mg": 1, "g": 1e3, "kg": 1e6},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6},
    {"ml": 1, "cc": 1, "cl": 10, "l": 1e3},
    {"kb": 1, "mb": 2**10, "gb": 2**20, "tb": 2**30},
)
"""The units of one scale may be mixed in a column."""
WITH_UNIT = (
    r"(?i)^(?P<number>[-+\x{2212}]?\p{Sc}?[\d.,]*\d(?:\pZ\d{3})*(?:e[-+]\d+)?|null|nan)?(?P<space>\pZ*)"
    r"(?P<unit>[\pL\x{b0}][\pL\x{b0}\x{b2}\x{b3}/.]{0,11}[23]?(?:/100 ?km)?|sq\.? ?(?:ft|m)\.?)$"
)
AMOUNT = r"\d+(?:\.\d+)?"
DURATIONS = (
    # pandas, Python and Excel write 1 days 21:30:50, where a sign belongs to the days, or 45:30:50.
    r"^(?:(?P<d>-?\d+)(?: days?,? \+?|\.)|(?P<minus>-))?(?P<h>\d+):(?P<min>[0-5]\d):(?P<s>[0-5]\d(?:\.\d+)?)$",
    r"^(?P<minus>-)?(?P<min>\d+):(?P<s>[0-5]\d(?:\.\d+)?)$",
    rf"^(?P<minus>-)?P(?:(?P<year>{AMOUNT})Y)?(?:(?P<month>{AMOUNT})M)?(?:(?P<week>{AMOUNT})W)?(?:(?P<d>-?{AMOUNT})D)?"
    rf"(?:T(?:(?P<h>{AMOUNT})H)?(?:(?P<min>{AMOUNT})M)?(?:(?P<s>{AMOUNT})S)?)?$",
    rf"(?i)^(?:(?P<d>{AMOUNT}) ?d(?:ays?)?,? ?)?(?:(?P<h>{AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<min>{AMOUNT}) ?m(?:inutes?|ins?)?,? ?)?(?:(?P<s>{AMOUNT}) ?s(?:econds?|ecs?)?)?$",
)
PLAINLY_A_DURATION = r"(?i)\d+:\d\d:|^-?P.*T|\d ?[dhm][a-z]*,? ?\+?\d"
NOT_UNITS = ("st", "nd", "rd", "th", "am", "pm")


def find_unit(name: str, cells: Cells, na: Sequence[str]) -> str:
    """Return the unit that most of a column's cells carry, or nothing."""
    if not is_text(cells):
        return ""
    sample = sample_of(cells, na)
    if not matches(sample, r"\d.*[\pL:]|\d\pZ?\x{b0}").any():
        return ""
    return SECONDS if _are_durations(name, cells, sample) else _commonest_unit(sample)


def _are_durations(name: str, cells: Cells, sample: pa.Array) -> bool:
    if np.isnan(_duration_seconds(sample)).mean() > 0.2:
        return False
    texts, _ = distinct(cells)
    texts = texts.filter(~np.isnan(_duration_seconds(texts)))
    if matches(texts, rf"{TIME_OF_DAY}|^24:00(:00)?$").all():
        return names.says(name, names.DURATION)
    if matches(texts, WITH_UNIT).all():
        return False
    # A few values such as 70:30 or P1D are more likely ratios or codes.
    return len(texts) > 20 or bool(matches(texts, PLAINLY_A_DURATION).any()) or names.says(name, names.DURATION)


def _commonest_unit(sample: pa.Array) -> str:
    cells = [cell for cell in pc.extract_regex(sample, WITH_UNIT).to_pylist() if cell and cell["number"]]
    units = Counter(_unit_key(cell["unit"]) for cell in cells)
    unit = min(units, key=lambda unit: (-units[unit], unit), default=None)
    if unit is None or unit in NOT_UNITS:
        return ""
    scale = _scale_of(unit)
    cells = [cell for cell in cells if _unit_key(cell["unit"]) in scale]
    if len(cells) + matches(sample, r"^[-\d.,]+$").sum() < 0.8 * len(sample) or len(cells) < len(sample) / 2:
        return ""
    values = len({cell["number"] for cell in cells})
    if all(cell["space"] for cell in cells):
        return unit if values > 2 else ""
    # Without a space, 4G and 12A are more often names than amounts.
    is_unit = len(scale) > 1 or len(unit) > 1 or unit in ("k", "\N{DEGREE SIGN}")
    return unit if is_unit and values > 10 else ""


def _unit_key(written: str) -> str:
    key = written.lower().replace(".", "").replace(" ", "")
    return key.removesuffix("s") if len(key) > 2 else key


def _scale_of(unit: str) -> dict[str, float]:
    return next((scale for scale in SCALES if unit in scale), {unit: 1})


def _duration_seconds(texts: pa.Array) -> np.ndarray:
    seconds = np.full(len(texts), np.nan)
    for pattern in DURATIONS:
        found = matches(texts, pattern) & matches(texts, r"\d")
        parts = pc.extract_regex(texts.filter(found), pattern)
        fields = {field.name: parts.field(field.name) for field in parts.type}
        sign = np.where(pc.equal(fields.pop("minus"), "-"), -1, 1) if "minus" in fields else 1
        amounts = {unit: pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()) for unit, text in fields.items()}
        seconds[found] = sign * sum(TIMES[unit] * np.asarray(amount) for unit, amount in amounts.items())
    return seconds


def without_unit(texts: pa.Array, unit: str) -> tuple[pa.Array, np.ndarray]:
    """Return the texts with a known unit taken off, and the factor that converts each to `unit`."""
    scale, parts = _scale_of(unit), pc.extract_regex(texts, WITH_UNIT)
    written = pc.dictionary_encode(pc.fill_null(pc.struct_field(parts, "unit"), ""))
    sizes = np.array([scale.get(_unit_key(text), np.nan) for text in written.dictionary.to_pylist()], float)
    factors = sizes[np.asarray(written.indices)] / scale[unit]
    return pc.if_else(np.isnan(factors), texts, pc.struct_field(parts, "number")), np.nan_to_num(factors, nan=1.0)


def parse_measures(cells: Cells, unit: str, decimal: str, na: Sequence[str], settled: bool = False) -> Parsed:
    """Read numbers in `unit`, which may be empty. A bare number is in that unit, and one of another scale is stray."""
    if not unit or not is_text(cells):
        return parse_numbers(cells, decimal, na, settled)
    texts, places = distinct(cells)
    bare, factors = without_unit(texts, unit)
    values = parse_numbers(pa.chunked_array([bare]), decimal, na, settled).values * factors
    if unit in TIMES:
        values = np.where(np.isnan(values), _duration_seconds(texts) / TIMES[unit], values)
    missing = is_missing(keys_of(bare), (*NO_NUMBER, *na)) | is_missing(keys_of(texts), na)
    return Parsed.spread(values, missing, texts, places)


def bare_numbers(cells: Cells, unit: str) -> Cells:
    """Return a column's numbers without their unit, so that they can show their decimal mark."""
    if not unit or not is_text(cells):
        return cells
    return pa.chunked_array([without_unit(distinct(cells)[0], unit)[0]])
