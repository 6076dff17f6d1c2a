"""Columns that may put a table's rows in time order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from objectives.table.meaning.checks import comparable, disagreement
from objectives.table.meaning.roles import Role, is_whole
from objectives.table.meaning.target import Target
from objectives.table.read.columns import Columns
from objectives.table.read.numbers import parse_numbers
from objectives.wording import words_of

TIME_WORDS = {"date", "datetime", "time", "timestamp", "ts", "t", "epoch", "unix", "period", "step"}
TIME_WORDS |= {"day", "week", "month", "quarter", "year", "yr"}
BIRTH = re.compile(r"(?i)birth|born|dob\b|yob\b|bday|geburt|naissance|nacimiento|nascimento")
LIFETIME_DAYS = 30 * 365
MOST_MISSING = 0.1


@dataclass(frozen=True)
class TimeSuspect:
    column: str | None
    """None for the order of the file itself."""
    values: np.ndarray
    in_order: bool
    """Whether the file runs by it, forwards or backwards."""
    likely: bool
    """Whether it is more likely when a row happened than a fact about the row, such as the year of a car."""

    @property
    def times(self) -> np.ndarray:
        """Ranks. A row with no time counts as the earliest, so that it is never scored."""
        return np.unique(np.nan_to_num(self.values, nan=np.nanmin(self.values)), return_inverse=True)[1]


def time_suspects(roles: Sequence[Role], target: Target, columns: Columns) -> list[TimeSuspect]:
    """The likeliest first."""
    found = [
        suspect
        for role in roles
        if not BIRTH.search(role.column)
        for suspect in (_as_date(role) if role.kind == "date" else _as_number(role, columns))
        if np.isnan(suspect.values).mean() <= MOST_MISSING
        and len(np.unique(suspect.values)) > columns.options.fold_count
    ]
    if not any(suspect.in_order for suspect in found) and _neighbours_agree(target) and not _is_sorted(roles):
        found.append(TimeSuspect(None, np.arange(len(target.y), dtype=float), in_order=True, likely=False))
    return sorted(found, key=lambda suspect: (not suspect.likely, not suspect.in_order))


def _as_date(role: Role) -> Iterator[TimeSuspect]:
    parts = {feature.part: values for feature, values in role.features.items()}
    if "day" not in parts and "hour" not in parts:
        return
    days = np.asarray(parts.get("day", 0) + parts.get("hour", 0) / 24)
    in_order = _runs_one_way(days)
    if "day" in parts:
        lifelong = np.nanmax(days) - np.nanmin(days) > LIFETIME_DAYS
        yield TimeSuspect(role.column, days, in_order, in_order or not lifelong or words_of(role.column) <= TIME_WORDS)
    elif _runs_one_way(days, strictly=True):
        yield TimeSuspect(role.column, days, in_order=True, likely=True)


def _as_number(role: Role, columns: Columns) -> Iterator[TimeSuspect]:
    """A file may be sorted by any number, so only one that looks like a time or is named as one counts."""
    words = words_of(role.column)
    named = bool(words & TIME_WORDS)
    if role.kind == "number":
        values = next(iter(role.features.values()))
    elif role.kind == "row number":
        values = parse_numbers(columns.cells[role.column], columns.decimal, columns.options.na).values
    else:
        return
    sample = values[:: len(values) // 200 + 1]
    low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
    years = low >= 1800 and high <= 2100 and is_whole(sample) and role.kind == "number"
    epoch = any(low >= 6e8 * unit and high <= 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    if not (named or years or epoch):
        return
    # A month or an hour that goes round runs one way at most steps too, so these numbers must never turn back.
    if _runs_one_way(values, strictly=not (years or epoch or role.kind == "row number" or high - low > 60)):
        yield TimeSuspect(role.column, values, in_order=True, likely=True)
    elif epoch or (named and role.kind == "row number"):
        yield TimeSuspect(role.column, values, in_order=False, likely=True)
    elif years and words <= TIME_WORDS:
        yield TimeSuspect(role.column, values, in_order=False, likely=False)


def _runs_one_way(values: np.ndarray, strictly: bool = False) -> bool:
    """Unless `strictly`, a few steps may go back, as where one shop's days end and the next shop's begin."""
    steps = np.diff(values)
    fewer, more = sorted([int((steps > 0).sum()), int((steps < 0).sum())])
    return fewer <= (0 if strictly else more / 9)


def _is_sorted(roles: Sequence[Role]) -> bool:
    """Whether the file is sorted by an input, other than by one that ticks as evenly as a clock."""
    inputs = (values for role in roles for values in role.features.values())
    return any(_runs_one_way(values, strictly=True) and not np.allclose(np.diff(values, 2), 0) for values in inputs)


def _neighbours_agree(target: Target) -> bool:
    """Whether rows resemble the next ones in the file, for another reason than that it is sorted by the target."""
    y, chance = comparable(target.y[:20_000], target)
    steps = np.diff(target.y)
    turns = min((steps > 0).sum(), (steps < 0).sum())
    return bool(turns > 3 * max(len(target.labels), 3) and disagreement(y, target).mean() < 0.5 * chance)
