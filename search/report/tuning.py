"""How the search went: its progress, what each family's parameters did, and what a score costs."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from search.report.bins import Bins, bin_categories, bin_numbers, heat_maps
from search.report.display import plotted, thinned
from search.report.subject import Subject
from search.results.leaderboard import Row
from spaces.families import FAMILIES
from spaces.values import is_number

MOST_POINTS, MOST_RECIPES, MOST_PARAMETERS, MOST_CURVES = 1200, 500, 16, 5
LEAST_FOR_IMPORTANCE, MOST_BINS = 10, 6
EDGE = 0.05
"""The outer part of a range that counts as its edge."""
SHARES = re.compile("sample|fraction|features|ratio")
"""Parameters that cannot go above 1."""


def tuning(subject: Subject) -> dict[str, Any]:
    rows = subject.board.candidates
    ended, costs = _ended(subject), np.array([row.seconds for row in rows])
    by_family: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_family[row.family].append(row)
    shown = thinned(len(rows), MOST_POINTS)
    return {
        "metric": subject.board.metric,
        "total": len(rows),
        "points": {
            "rank": (shown + 1).tolist(),
            "family": [rows[place].family for place in shown],
            "score": plotted([rows[place].score for place in shown]),
            "ended": plotted(ended[shown]),
            "cost": plotted(costs[shown]),
        },
        "progress": _best_so_far(rows, ended),
        "frontier": _best_so_far(rows, costs),
        "families": [_family(name, own) for name, own in by_family.items()],
    }


def progress(subject: Subject) -> dict[str, list]:
    return _best_so_far(subject.board.candidates, _ended(subject))


def edges(winner: Row, spaces: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A sentence for each of the winner's parameters that a wider space might improve."""
    own = [space["values"] for space in spaces if space["family"] == winner.family]
    for name, value in winner.params.items():
        tried = [values[name] for values in own if name in values]
        if is_number(value) and (edge := _edge(name, value, tried)):
            yield f"The winner's {name}, {value:g}, is at the {edge} A wider space may score better."


def _edge(name: str, value: float, tried: Sequence[Any]) -> str | None:
    ranges = [values for values in tried if isinstance(values, dict)]
    points = {point for values in tried if isinstance(values, list) for point in values if is_number(point)}
    points |= {values[end] for values in ranges for end in ("low", "high")}
    if not ranges and len(points) < 3:  # either of two values is an edge
        return None
    low, high, margin = min(points), max(points), EDGE if ranges else 0
    scale = math.log if low > 0 and any(values["log"] for values in ranges) else float
    place = (scale(value) - scale(low)) / (scale(high) - scale(low))
    at_low = place <= margin and low != 0 and not (low == 1 and isinstance(value, int))
    at_high = place >= 1 - margin and not (high == 1 and SHARES.search(name))
    return f"{'low' if at_low else 'high'} end of the {low:g} to {high:g} searched." if at_low or at_high else None


def _ended(subject: Subject) -> np.ndarray:
    return np.array([subject.results.records[row.id].ended for row in subject.board.candidates])


def _best_so_far(rows: Sequence[Row], along: np.ndarray) -> dict[str, list]:
    """The candidates that outrank all before them, in the order of `along`, and the winner again at its far end."""
    if not rows:
        return {"x": [], "score": []}
    order = np.argsort(along, kind="stable")
    steps = order[order == np.minimum.accumulate(order)]
    return {"x": plotted([*along[steps], along.max()]), "score": plotted([rows[step].score for step in (*steps, 0)])}


def _family(name: str, rows: Sequence[Row]) -> dict[str, Any]:
    """Each recipe counts once, at its best stop: otherwise its poor early stops would drown the other parameters."""
    recipes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        recipes[row.recipe].append(row)
    best, stop = [own[0] for own in recipes.values()], FAMILIES[name].stop if name in FAMILIES else None
    scores, shown = np.array([row.score for row in best]), thinned(len(best), MOST_RECIPES)
    values = _varied(best, stop if len(rows) > 1.5 * len(best) else None)  # a random search draws one stop a recipe
    bins = {key: _binned(own) for key, own in values.items()}
    # Ranks, so that one recipe that diverged does not decide what mattered.
    ranks = np.searchsorted(np.sort(scores), scores).astype(float)
    importance = {key: own.explained(ranks) for key, own in bins.items()}
    order = sorted(bins, key=lambda key: -importance[key])[:MOST_PARAMETERS]
    return {
        "name": name,
        "recipes": len(best),
        "score": plotted(scores[shown]),
        "parameters": [{"name": key, "values": [values[key][place] for place in shown]} for key in order],
        "importance": plotted([importance[key] for key in order]) if len(best) >= LEAST_FOR_IMPORTANCE else [],
        "heat": heat_maps({key: bins[key] for key in order}, scores),
        "stops": _stops(stop, list(recipes.values())) if stop else None,
    }


def _varied(rows: Sequence[Row], stop: str | None) -> dict[str, list]:
    """Each parameter that took several values: as numbers if they all are, otherwise as text."""
    varied = {}
    for name in dict.fromkeys(name for row in rows for name in row.params if name != stop):
        values = [row.params.get(name, "(default)") for row in rows]
        values = values if all(map(is_number, values)) else list(map(str, values))
        if len(set(values)) > 1:
            varied[name] = values
    return varied


def _binned(values: Sequence[Any]) -> Bins:
    most = MOST_BINS if len(set(values)) <= MOST_BINS else int(np.clip(math.sqrt(len(values)), 3, MOST_BINS))
    if not isinstance(values[0], str):
        return bin_numbers(np.array(values, float), most)
    levels, codes = np.unique(values, return_inverse=True)
    return bin_categories(codes, levels.tolist(), 2 * most)


def _stops(stop: str, recipes: Sequence[Sequence[Row]]) -> dict[str, Any] | None:
    ladders = ([row for row in own if stop in row.params] for own in recipes)
    leading = [own for own in ladders if len(own) > 1][:MOST_CURVES]
    if not leading:
        return None
    curves = [sorted(own, key=lambda row: row.params[stop]) for own in leading]
    return {
        "name": stop,
        "level": _levels_off(stop, leading[0]),
        "curves": [
            {"rank": own[0].rank, "x": [row.params[stop] for row in curve], "y": plotted([row.score for row in curve])}
            for own, curve in zip(leading, curves, strict=True)
        ],
    }


def _levels_off(stop: str, rows: Sequence[Row]) -> int | None:
    """The first stop within a standard error of the recipe's best, taken as a quarter of its 95% interval."""
    best = rows[0]
    if best.low is None or best.high is None:
        return None
    return min(row.params[stop] for row in rows if abs(row.score - best.score) <= (best.high - best.low) / 4)
