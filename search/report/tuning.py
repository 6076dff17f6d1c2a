"""How the search went: its progress, what each family's parameters did, and what a score costs."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from search.report.bins import Bins, bin_categories, bin_numbers, heat_maps
from search.report.display import Figures, plotted, thinned
from search.report.subject import Subject
from search.results.leaderboard import Row
from search.strategies.history import UNFINISHED
from spaces.annotations import Params, ParamValue
from spaces.families import FAMILIES
from spaces.values import is_number

MOST_POINTS, MOST_RECIPES, MOST_PARAMETERS, MOST_CURVES = 1200, 500, 16, 5
LEAST_FOR_IMPORTANCE, MOST_BINS = 10, 6


def tuning(subject: Subject) -> Figures:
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
        "families": [_family(name, own, _pruned(subject, name)) for name, own in by_family.items()],
    }


def progress(subject: Subject) -> dict[str, list]:
    return _best_so_far(subject.board.candidates, _ended(subject))


def _ended(subject: Subject) -> np.ndarray:
    return np.array([subject.results.records[row.id].ended for row in subject.board.candidates])


def _best_so_far(rows: Sequence[Row], along: np.ndarray) -> dict[str, list]:
    """The candidates that outrank all before them, in the order of `along`, and the winner again at its far end."""
    if not rows:
        return {"x": [], "score": []}
    order = np.argsort(along, kind="stable")
    steps = order[order == np.minimum.accumulate(order)]
    return {"x": plotted([*along[steps], along.max()]), "score": plotted([rows[step].score for step in (*steps, 0)])}


def _pruned(subject: Subject, family: str) -> list[Params]:
    """The parameters of each of the family's recipes that were given up, none of whose candidates finished."""
    finished = {row.recipe for row in subject.board.candidates}
    lost = (record for record in subject.results.with_status("dropped") if record.cause != UNFINISHED)
    dropped = (record for record in lost if record.candidate.family == family)
    return list(
        {record.recipe: record.candidate.params for record in dropped if record.recipe not in finished}.values()
    )


def _family(name: str, rows: Sequence[Row], pruned: Sequence[Params]) -> Figures:
    """Each recipe counts once, at its best stop: otherwise its poor early stops would drown the other parameters."""
    recipes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        recipes[row.recipe].append(row)
    best, stop = [own[0] for own in recipes.values()], FAMILIES[name].stop if name in FAMILIES else None
    scores, shown = np.array([row.score for row in best]), thinned(len(best), MOST_RECIPES)
    ignored = stop if len(rows) > 1.5 * len(best) else None  # A random search draws one stop for each recipe.
    values = _varied([row.params for row in best], ignored)
    importance = _importance(best, pruned, stop if pruned else ignored)
    order = sorted(values, key=lambda key: -importance.get(key, 0))[:MOST_PARAMETERS]
    return {
        "name": name,
        "recipes": len(best),
        "pruned": len(pruned),
        "score": plotted(scores[shown]),
        "parameters": [{"name": key, "values": [values[key][place] for place in shown]} for key in order],
        "importance": sorted(importance.items(), key=lambda pair: -pair[1])[:MOST_PARAMETERS],
        "heat": heat_maps({key: _binned(values[key]) for key in order}, scores),
        "stops": _stops(stop, list(recipes.values())) if stop else None,
    }


def _importance(best: Sequence[Row], pruned: Sequence[Params], stop: str | None) -> dict[str, float]:
    """How much of the recipes' order each parameter explains. It is empty if none explains more than chance would.

    Ranks keep one recipe that diverged from deciding. Pruned recipes share the last rank: most of a timed search's
    evidence is in which recipes lost early.
    """
    if (count := len(best) + len(pruned)) < LEAST_FOR_IMPORTANCE:
        return {}
    changes = np.diff([row.score for row in best], prepend=best[0].score) != 0
    ranks = np.maximum.accumulate(np.arange(len(best)) * changes)  # Equal scores share a rank.
    ranks = np.append(ranks, np.full(len(pruned), (len(best) + count - 1) / 2))
    varied = _varied([*(row.params for row in best), *pruned], stop)
    bins = {name: _binned(values) for name, values in varied.items()}
    shares = {name: own.explained(ranks) for name, own in bins.items()}
    return shares if any(_beats_chance(shares[name], own) for name, own in bins.items()) else {}


def _beats_chance(adjusted_share: float, bins: Bins) -> bool:
    """The Kruskal-Wallis test at 5%, with Wilson and Hilferty's approximation of the chi-squared quantile."""
    freedom = max(1, int(np.count_nonzero(bins.counts)) - 1)
    statistic = freedom + adjusted_share * (len(bins.index) - 1 - freedom)
    return statistic > freedom * (1 - 2 / (9 * freedom) + 1.645 * math.sqrt(2 / (9 * freedom))) ** 3


def _varied(recipes: Sequence[Params], stop: str | None) -> dict[str, list]:
    """Each parameter that took several values: as numbers if they all are, otherwise as text."""
    varied = {}
    for name in dict.fromkeys(name for params in recipes for name in params if name != stop):
        values = [params.get(name, "(default)") for params in recipes]
        values = values if all(map(is_number, values)) else list(map(str, values))
        if len(set(values)) > 1:
            varied[name] = values
    return varied


def _binned(values: Sequence[ParamValue]) -> Bins:
    most = MOST_BINS if len(set(values)) <= MOST_BINS else int(np.clip(math.sqrt(len(values)), 3, MOST_BINS))
    if not isinstance(values[0], str):
        return bin_numbers(np.array(values, float), most, fewest=1)
    levels, codes = np.unique(values, return_inverse=True)
    return bin_categories(codes, levels.tolist(), 2 * most, fewest=1)


def _stops(stop: str, recipes: Sequence[Sequence[Row]]) -> Figures | None:
    ladders = ([row for row in own if stop in row.params] for own in recipes)
    leading = [own for own in ladders if len(own) > 1][:MOST_CURVES]
    if not leading:
        return None
    curves = [sorted(own, key=lambda row: row.params[stop]) for own in leading]
    return {
        "name": stop,
        "verdict": _would_more_help(stop, leading[0]),
        "curves": [
            {"rank": own[0].rank, "x": [row.params[stop] for row in curve], "y": plotted([row.score for row in curve])}
            for own, curve in zip(leading, curves, strict=True)
        ],
    }


def _would_more_help(stop: str, rows: Sequence[Row]) -> str:
    """For one recipe's candidates, best first. Ties are the leaderboard's, so the two cannot disagree."""
    best, last = rows[0].params[stop], max(row.params[stop] for row in rows)
    fewest_tied = min((row.params[stop] for row in rows if row.tied), default=best)
    tie = f" At {fewest_tied:,} it is already statistically tied with the winner" if fewest_tied < best else ""
    if best < last:
        return f"The best of them peaks at {best:,}, so more would not help.{tie}{'.' if tie else ''}"
    if tie:
        return f"The best of them does best at {best:,}, the most that was tried.{tie}, so more would add little."
    return f"The best of them is still improving at {best:,}, the most that was tried, so more may help."
