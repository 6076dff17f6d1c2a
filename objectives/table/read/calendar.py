"""What a column of dates leaves unsaid: the century of a short year, and whether digits are a date at all."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby

import numpy as np
import pyarrow.compute as pc

from objectives.table.read import names
from objectives.table.read.cells import Cells, is_missing, is_text, keys_of, matches, sample_of
from objectives.table.read.dates import COMPACT, COMPACT_MONTH, DAY, NO_COMPACT_DATE, short_years, spellings


def first_year_of(name: str, cells: Cells) -> int | None:
    """Choose the hundred years that hold a column's two-digit years, or return None if it has none.

    The century turns in the longest stretch of unused years around the present, so that neighbours stay together.
    """
    used = short_years(cells) if is_text(cells) else None
    if not used:
        return None
    now = date.today().year
    stretches = groupby(range(now - 15, now + 46), lambda year: year % 100 in used)
    gaps = [list(years) for is_used, years in stretches if not is_used]
    if names.says(name, names.BIRTH):
        gaps = [gap for gap in gaps if gap[0] <= now + 1]
    if not gaps:
        return now - 99
    gap = max(reversed(gaps), key=len)
    return gap[len(gap) // 2] - 100


def first_year_around(seconds: np.ndarray) -> int:
    """Choose the hundred years around these dates, for new rows that shorten their years."""
    return 1970 + int(np.nanmedian(seconds) / (365.25 * DAY)) - 50


def holds_compact_dates(name: str, cells: Cells, na: Sequence[str]) -> bool:
    """Few numbers spell a date by chance, so a column in which nearly all do is one of dates."""
    if not _may_be_compact(cells, na):
        return False
    keys = keys_of(spellings(cells)[0])
    keys = keys.filter(~is_missing(keys, na) & ~matches(keys, NO_COMPACT_DATE))
    named = names.says(name, names.TIME | names.BIRTH)
    if matches(keys, COMPACT).sum() >= max(0.95 * len(keys), 1 if named else 5):
        return True
    if not len(keys) or not matches(keys, f"^{COMPACT_MONTH}$").all():
        return False
    return named or (len(keys) > 12 and len(pc.unique(pc.utf8_slice_codeunits(keys, 4))) == 12)


def _may_be_compact(cells: Cells, na: Sequence[str]) -> bool:
    """Rule out most columns by a few of their cells."""
    if not is_text(cells) and (pc.max(cells).as_py() or 0) < 190_001:
        return False
    texts = sample_of(cells, na) if is_text(cells) else spellings(cells.drop_null()[:500])[0]
    return bool(matches(texts, rf"^{COMPACT_MONTH}\d*(\.0+)?$").sum() > matches(texts, r"^[1-8]").sum() / 2)
