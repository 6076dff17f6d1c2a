"""Short codes, in which letter case and the letters NA can mean something."""

import re
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read.cells import MISSING, Cells, is_text

WORDS = ("na", "n/a", "n.a.", "null")
"""The marks of a missing cell that are values in a format with missing cells of its own."""
REGIONS = frozenset(("eu", "emea", "apac", "apj", "latam", "mea", "mena", "anz", "europe", "asia"))
ANSWERS = frozenset(("no", "ok", "on", "up", "hi"))
INITIALS = (frozenset("ynu"), frozenset("tf"), frozenset("mfuox"), frozenset("lmh"))
"""These stand for words, such as yes and no, which people type in either case."""
MOST_SPELLINGS = 5_000


def count_spellings(cells: Cells) -> Counter[str]:
    """Count the rows of each spelling. A column with very many is not one of short codes, and gives none."""
    counted: Counter[str] = Counter()
    if is_text(cells) and len(found := pc.value_counts(cells)) <= MOST_SPELLINGS:
        texts = pc.utf8_trim_whitespace(pc.fill_null(found.field("values"), pa.scalar("")))
        for text, count in zip(texts.to_pylist(), found.field("counts").to_pylist(), strict=True):
            counted[text] += count
    return counted


def na_is_a_code(spellings: Counter[str]) -> bool:
    """NA is North America beside EU, and Namibia or sodium among other two-letter codes in the same case."""
    na = max(("NA", "Na", "na"), key=spellings.__getitem__)
    if not spellings[na]:
        return False
    others = [text for text in spellings if text.lower() not in MISSING]
    folded = {text.lower() for text in others}
    if folded & REGIONS and not folded & {"north america", "americas", "amer", "noram"}:
        return True
    shape = "".join("[A-Z]" if letter.isupper() else "[a-z]" for letter in na)
    alike = [text for text in others if re.fullmatch(shape, text)]
    is_answer = len(folded) <= 2 and bool(folded & ANSWERS)
    return len(alike) >= max(2, len(others) / 2) and not is_answer


def case_matters(spellings: Counter[str]) -> bool:
    """Whether spellings that differ only in case are different codes, and not one word typed in several ways."""
    by_key: dict[str, dict[str, int]] = defaultdict(dict)
    for text, count in spellings.items():
        if text.lower() not in MISSING:
            by_key[text.lower()][text] = count
    clashes = [counts for counts in by_key.values() if len(counts) > 1]
    if any(set(by_key) <= initials for initials in INITIALS):
        return False
    return sum(_are_codes(counts, len(by_key) == 1) for counts in clashes) > len(clashes) / 2


def _are_codes(counts: dict[str, int], alone: bool) -> bool:
    """Judge the spellings of one key. It is `alone` if the column would be constant without them."""
    key, rows = next(iter(counts)).lower(), sum(counts.values())
    usual = [text for text, count in counts.items() if count >= max(2, 0.02 * rows)]
    if len(usual) < 2 or key in ANSWERS:
        return False
    mixed = [text for text in usual if text not in (key, text.upper())]
    if re.fullmatch(r"(?:([a-z])/?\1)+", key):  # These are genotypes, such as Aa and RrYy.
        return bool(mixed) or alone
    if len(key) == 1 or (alone and len(key) == 2):
        return min(counts[text] for text in usual) >= 0.2 * rows
    # Typing gives yes, Yes and YES, but not mW. One such spelling of a longer word is a name, such as PhD.
    irregular = [text for text in mixed if text not in (text.title(), text.capitalize())]
    return len(irregular) >= (1 if len(key) == 2 else 2) and len(key) <= 6
