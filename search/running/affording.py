"""What a time limit changes before the search begins: a single split, families left out, and warnings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from objectives.table.loading import fingerprint_of
from objectives.table.split.single import single_split
from objectives.table.table import Table
from search.schedule.budget import Budget
from search.schedule.costs import Costs
from search.text import duration
from spaces.space import Space

GOOD_FIT = 5
"""A booster that is worth having takes about this many times its default trees."""
SLOW_SECONDS = 600
"""A candidate that takes this long is worth a warning, even with no time limit."""


def with_single_split_if_short(table: Table, costs: Costs, budget: Budget) -> Table:
    """Where a recipe could not afford a good fit on every fold, it gets one better fit instead."""
    typical = min((costs.guess(name) for name, family in costs.families.items() if family.stop), default=0.0)
    if budget.affords_recipe(GOOD_FIT * typical * costs.fits_a_recipe):
        return table
    return _with_single_split(table)


def with_folds_of(table: Table, fingerprint: str) -> Table | None:
    """Return the table as an earlier run validated it, whatever the time now allows. None if that had other data."""
    table = table if table.fingerprint == fingerprint else _with_single_split(table)
    return table if table.fingerprint == fingerprint else None


def _with_single_split(table: Table) -> Table:
    if (fold_of := single_split(table.targets)) is None:
        return table
    targets, held = replace(table.targets, fold_of=fold_of), int((fold_of == 0).sum())
    fact = (
        f"Validation: a single split of those folds, since {held:,} held-out rows rank models sharply. The saved "
        "models are refitted on all rows only if time allows. --folds 5 cross-validates instead."
    )
    fingerprint = fingerprint_of(table.x, table.schema, targets)
    return replace(table, targets=targets, fingerprint=fingerprint, facts=(*table.facts, fact))


def affordable_spaces(spaces: Sequence[Space], costs: Costs, budget: Budget) -> tuple[Sequence[Space], list[str]]:
    """With warnings. A fit without stops cannot end early, and one of an SVC could eat the whole time."""
    seconds = _recipe_seconds(costs, with_stops=False)
    too_slow = {name for name, cost in seconds.items() if not budget.affords_at_all(cost)}
    kept = [space for space in spaces if space.family.name not in too_slow] or spaces
    warnings = []
    for name, cost in seconds.items():
        if name in too_slow or cost > SLOW_SECONDS:
            is_kept = any(space.family.name == name for space in kept)
            then = "." if is_kept else ", so it is left out. A longer --time brings it back."
            warnings.append(f"One {name} candidate would take roughly {duration(cost)} on this table{then}")
    return kept, warnings


def short_time_warnings(costs: Costs, budget: Budget) -> list[str]:
    if budget.affords_recipe(needed := min(_recipe_seconds(costs, with_stops=True).values(), default=0.0)):
        return []
    return [
        f"{duration(budget.seconds)} is short for a table this large: models may get fewer trees, or only a share "
        "of its rows (row_share), and be weaker than they could be. "
        f"Give --time {math.ceil(budget.time_needed_for(needed) / 60)}m or more."
    ]


def _recipe_seconds(costs: Costs, with_stops: bool) -> Mapping[str, float]:
    families = (name for name, family in costs.families.items() if bool(family.stop) == with_stops)
    return {name: costs.guess(name) * costs.splits for name in families}
