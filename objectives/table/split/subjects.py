"""Columns that may name subjects, such as patients or machines, that have several rows each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from objectives.table.meaning.checks import comparable, disagreement
from objectives.table.meaning.roles import ID_NAME, Role, is_whole
from objectives.table.meaning.target import Target
from objectives.table.read.cells import find_categories
from objectives.table.read.columns import Columns
from objectives.wording import words_of

SUBJECT_WORDS = {"patient", "subject", "participant", "person", "user", "customer", "client", "speaker", "student"}
NAMING_WORDS = {"id", "no", "nr", "nbr", "num", "number", "code", "key", "name", "ref"}
LASTING_WORDS = {"city", "town", "zip", "zipcode", "postcode", "postal", "region", "state", "country", "county"}
LASTING_WORDS |= {"district", "area", "neighborhood", "neighbourhood", "province", "location", "place", "store", "shop"}
LASTING_WORDS |= {"branch", "product", "item", "sku", "brand", "make", "model", "category", "type"}
"""New rows are usually of the places and products that a table already has."""
LEAST_SUBJECTS = 10
LARGEST_SHARE = 0.25
LEAST_AGREEMENT = 0.1


@dataclass(frozen=True)
class SubjectSuspect:
    column: str
    groups: np.ndarray
    name_says: Literal["subject", "lasting", "nothing"]
    agreement: float
    """0 if two rows of one value agree on the target no more than any two do, and 1 if they always agree."""
    arbitrary: bool
    """Whether its values are mere labels. If adjacent values have like targets, they may be a measurement."""

    @property
    def one_target_each(self) -> bool:
        return self.agreement >= 0.98

    @property
    def is_worth_a_fit(self) -> bool:
        if self.name_says == "nothing":
            return self.arbitrary or self.agreement >= 0.6
        return self.name_says == "subject" or self.one_target_each


def subject_suspects(roles: Sequence[Role], target: Target, columns: Columns, rows: np.ndarray) -> list[SubjectSuspect]:
    """The columns whose equal values share their target, among `rows`. The likeliest come first."""
    # The pairs that a sample holds of small groups grow with the square of its size.
    size = max(int(20 * np.sqrt(len(rows))), 2_000)
    sample = np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)
    y, chance = comparable(target.y[sample], target)
    found = []
    for role, values in _labelling_columns(roles, columns):
        name_says = _name_says(role)
        least = columns.options.fold_count if name_says == "subject" else LEAST_SUBJECTS
        if chance == 0 or (pairs := _pairs(values[sample], least)) is None:
            continue
        same, adjacent = (disagreement(y[pair], target) / chance for pair in pairs)
        agreement = 1 - float(same.mean())
        luck = 3 * float(disagreement(y, target).std()) / chance / np.sqrt(len(same))
        arbitrary = adjacent.mean() - same.mean() > 0.6 * agreement
        if agreement > max(LEAST_AGREEMENT, luck):
            found.append(SubjectSuspect(role.column, _groups(values), name_says, agreement, bool(arbitrary)))
    found = [one for one in found if one.is_worth_a_fit]
    return sorted(
        found, key=lambda one: (one.name_says != "subject", not one.arbitrary, -one.agreement, -one.groups.max())
    )


def _labelling_columns(roles: Sequence[Role], columns: Columns) -> Iterator[tuple[Role, np.ndarray]]:
    """Categories, whole numbers and ids that repeat, with NaN for a missing value."""
    for role in roles:
        if role.kind == "id" and role.repeats:
            codes = find_categories(columns.cells[role.column], columns.options.na).codes
            yield role, np.where(codes < 0, np.nan, codes)
        elif role.kind in ("number", "category") and is_whole((values := next(iter(role.features.values())))[:1_000]):
            yield role, values


def _name_says(role: Role) -> Literal["subject", "lasting", "nothing"]:
    words = words_of(role.column)
    if role.kind != "id" and words & LASTING_WORDS:
        return "lasting"
    names_a_subject = words & SUBJECT_WORDS and words <= SUBJECT_WORDS | NAMING_WORDS
    return "subject" if role.kind == "id" or names_a_subject or ID_NAME.search(role.column) else "nothing"


def _pairs(values: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Pairs of rows with one value, and pairs with adjacent values. None if the values cannot be subjects."""
    if not np.fmax.reduce(values) - np.fmin.reduce(values) >= least - 1:
        return None
    order = np.argsort(values, kind="stable")[: int((~np.isnan(values)).sum())]
    same = np.diff(values[order]) == 0
    sizes = np.diff(np.flatnonzero(np.concatenate([[True], ~same, [True]])))
    if len(sizes) < least or same.sum() < 15 or sizes.max() > LARGEST_SHARE * len(values):
        return None
    further = np.arange(len(order)) + np.repeat(sizes, sizes)
    inside = further < len(order)
    return np.column_stack([order[:-1], order[1:]])[same], np.column_stack([order[inside], order[further[inside]]])


def _groups(values: np.ndarray) -> np.ndarray:
    """A row with no value is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]
