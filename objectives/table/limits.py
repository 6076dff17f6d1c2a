"""The largest tables that are read. docs/tables.md states the same figures."""

from spaces.errors import InputError

TEXT_BYTES = 4 * 2**30
WORKBOOK_BYTES = 2**30
LINE_CHARACTERS = 2**24
COLUMNS = 50_000
CELLS = 500_000_000
CATEGORIES = 200_000
CLASSES = 1_000
FOLDS = 1_000
REPEATS = 100


def check_limit(count: int, limit: int, subject: str, unit: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{subject} is past the limit of {limit:,} {unit}. {remedy}")
