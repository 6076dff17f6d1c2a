"""One XGBoost fit also answers the lower depth limits that none of its leaves reached."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import xgboost

from spaces.annotations import Params

HISTOGRAM = (None, "auto", "hist")
LARGE_ROWS = 2000
Wanted = TypeVar("Wanted")


def shares_depths(params: Params) -> bool:
    """Only trees that grow level by level, and are not pruned afterwards, show how deep they went."""
    return (
        params.get("tree_method") in HISTOGRAM
        and params.get("grow_policy") in (None, "depthwise")
        and params.get("multi_strategy") is None
    )


def depth_limit(params: Params) -> float:
    limit = params.get("max_depth")
    return 6 if limit is None else limit or math.inf


def deepest_first(
    wanted: Iterable[Wanted],
    limit_of: Callable[[Wanted], float],
    grow: Callable[[Wanted], xgboost.Booster | None],
    has_trees_for: Callable[[Wanted, Wanted], bool],
    rows: int,
) -> Iterator[tuple[Wanted, xgboost.Booster, list[Wanted]]]:
    """Grow the deepest model that is still wanted, and yield it with its booster and the others that it answers.

    `grow` returns None for a fit that failed. `has_trees_for(grown, other)` says whether one has the other's trees.
    """
    waiting = sorted(wanted, key=limit_of)
    while waiting:
        deepest = waiting.pop()
        if (booster := grow(deepest)) is None:
            continue
        others = [other for other in waiting if has_trees_for(deepest, other)]
        least = _lowest_equal_limit(booster, limit_of(deepest), map(limit_of, others), rows)
        answered = [other for other in others if limit_of(other) >= least]
        waiting = [other for other in waiting if other not in answered]
        yield deepest, booster, answered


def _lowest_equal_limit(booster: xgboost.Booster, own: float, limits: Iterable[float], rows: int) -> float:
    """Under any limit from this one up to its own, the booster would have grown the same trees."""
    lower = [limit for limit in limits if limit < own]
    # Large trees are slow to dump, and the first alone usually shows that they reached every limit.
    if not lower or (rows > LARGE_ROWS and _first_unreached_depth(booster[:1]) > max(lower)):
        return own
    return min(own, _first_unreached_depth(booster))


def _first_unreached_depth(booster: xgboost.Booster) -> int:
    """The test is strict: a leaf exactly at the limit saves the column sampler a draw, and later trees differ."""
    trees = "".join(booster.get_dump())  # Each level is indented by one more tab.
    return next(depth for depth in itertools.count(1) if "\t" * depth not in trees)
