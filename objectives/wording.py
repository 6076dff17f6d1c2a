"""Counts and lists in messages, short however large the table."""

import re
from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    text = str(text)
    return f"'{text if len(text) <= 60 else text[:57] + '...'}'"


def listed(items: Iterable[str], most: int = 6) -> str:
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def words_of(name: str) -> set[str]:
    """The words of a column's name in lower case, whether it is written as order_date, OrderDate or "order date"."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)}
