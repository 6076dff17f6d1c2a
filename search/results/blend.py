"""A weighted average of the leaders, found and cross-validated on their stored predictions."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from objectives.metrics.losses import Loss
from objectives.metrics.metric import Metric
from objectives.table.options import DEFAULT_FOLDS
from objectives.targets import Targets
from objectives.tasks.unit import Record
from search.results.blend_errors import Errors, RowLosses, SquaredErrors, squared_errors
from search.results.blend_limits import NOTE, BlendLimits
from search.results.bootstrap import draw_blocks
from search.results.results import Results

LEADERS_A_FAMILY = 8
MOST_CELLS = 15_000_000
MOST_CELLS_OF_A_SMALL_TABLE = 50_000
MOST_CHOICES = 10
"""Of leaders. Where there are more folds than this, several share a choice that was made without any of them."""
MOST_LEADERS_BY_ROW = 12
"""A loss other than the squared error is worked out row by row, for each leader at each step."""
STEPS = 20
MOST_MEMBERS = 8
FITS_A_MEMBER = 6
"""Each member needs a final fit, which must stay a small part of a small search."""


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    """By candidate id."""
    predictions: np.ndarray
    """Out of fold: each fold is blended with members and weights found on the others."""


def blend_of_run(results: Results, metric: Metric) -> Blend | None:
    """Find it within the limits that the run's time put on its final fits."""
    if len(results.runs) == 1 and (blend := _refitted_blend(results)):
        return blend
    limits = results.first.store.note(NOTE) if len(results.runs) == 1 else None
    return find_blend(results, metric, BlendLimits(**(limits or {})))


def _refitted_blend(results: Results) -> Blend | None:
    """A refit keeps the weights of the blend that it was made from, as it keeps every other setting."""
    weights = results.first.manifest.get("refit", {}).get("weights", {})
    finished = {record.candidate.id for record in results.with_status("finished")} & results.kept
    if len(weights) < 2 or not weights.keys() <= finished:
        return None
    blended = np.tensordot(list(weights.values()), np.stack(results.read(list(weights))), 1)
    return Blend(weights, np.clip(blended, 0, 1) if results.targets.classes else blended)


def find_blend(results: Results, metric: Metric | None = None, limits: BlendLimits | None = None) -> Blend | None:
    limits = limits or BlendLimits()
    loss = metric if isinstance(metric, Loss) and type(metric) is not Loss else None  # Squared errors have a shortcut.
    if not (candidates := _candidates(results, loss, limits)):
        return None
    targets, errors = _in_several_folds(results.targets), _errors_by_split(results, candidates, loss)
    fits = targets.splits * len({record.recipe for record in results.records.values()})
    most = int(np.clip(fits // FITS_A_MEMBER, 2, MOST_MEMBERS))

    @lru_cache(maxsize=MOST_CHOICES)
    def leaders_on(splits: tuple[int, ...]) -> Leaders:
        """With no splits, they keep their order on all rows."""
        order = range(len(candidates)) if errors is None else errors[:, list(splits)].sum(axis=1).argsort(kind="stable")
        return Leaders(results, _leaders([candidates[place] for place in order], targets, loss), targets, loss, limits)

    overall, blended = leaders_on(()), np.full(targets.shape, np.nan)
    # The free ones were picked with every fold in view, so a fold's own choice must not favour them.
    seconds = limits.seconds + overall.costs[overall.is_free].sum()
    for split in range(targets.splits):
        repeat, rows = targets.cells(split)
        own = range(repeat * targets.folds, split if targets.ordered else (repeat + 1) * targets.folds)
        others = [other for other in own if other != split]
        apart = tuple(other for other in others if (other - split) % MOST_CHOICES)
        leaders = overall if errors is None else leaders_on(apart)
        weights = _greedy(leaders.errors_on(others), leaders.costs, leaders.warm_ups, seconds, most)
        blended[repeat, rows] = np.tensordot(weights, leaders.stack[:, repeat, rows], 1)
    costs = np.where(overall.is_free, 0, overall.costs)
    weights = _greedy(overall.errors_on(range(targets.splits)), costs, overall.warm_ups, limits.seconds, most)
    order = [position for position in np.argsort(-weights, kind="stable") if weights[position]]
    blended = np.clip(blended, 0, 1) if targets.classes else blended
    return Blend({overall.ids[position]: float(weights[position]) for position in order}, blended)


class Leaders:
    """The candidates that a blend may take, with their predictions and what their final fits cost."""

    def __init__(
        self, results: Results, records: Sequence[Record], targets: Targets, loss: Loss | None, limits: BlendLimits
    ) -> None:
        self.ids = [record.candidate.id for record in records]
        self.costs = np.array([limits.cost(record, results.targets) for record in records])
        self.warm_ups = limits.workers * np.array([limits.warm_up(record) for record in records])
        self.is_free = np.array([id_ in limits.free for id_ in self.ids])
        self.stack = np.stack(results.read(self.ids))
        self.errors_on = (RowLosses(targets, self.stack, loss) if loss else SquaredErrors(targets, self.stack)).on


def _in_several_folds(targets: Targets) -> Targets:
    """The held-out rows of a single split are divided, so that the blend's weights are cross-validated there too."""
    if targets.folds > 1:
        return targets
    return replace(targets, fold_of=np.where(targets.fold_of < 0, -1, draw_blocks(targets).block % DEFAULT_FOLDS))


def _candidates(results: Results, loss: Loss | None, limits: BlendLimits) -> list[Record]:
    """Those that could be members, best first."""
    if loss:
        ranked = results.ranked(loss)
    else:
        ranked = sorted(results.with_status("finished"), key=lambda one: (-one.scored.tie_break, one.candidate.id))
    return [one for one in ranked if one.candidate.id in results.kept and limits.allows(one, results.targets)]


def _errors_by_split(results: Results, candidates: Sequence[Record], loss: Loss | None) -> np.ndarray | None:
    """(candidates, splits). With these, each fold's leaders and their stops are chosen without its rows.

    None for a large table, where that would be slow and the choice owes little to luck.
    """
    targets, cells = results.targets, math.prod(results.targets.shape)
    if targets.folds == 1 or cells > MOST_CELLS_OF_A_SMALL_TABLE or cells * len(candidates) > MOST_CELLS:
        return None
    if loss:
        return np.nan_to_num(np.array([record.scored.by_fold for record in candidates], dtype=float))
    return squared_errors(targets, np.stack(results.predictions_of(candidates)[:]))


def _leaders(ranked: Sequence[Record], targets: Targets, loss: Loss | None) -> Sequence[Record]:
    """The best few recipes of each family, each at its best stop. Every family's best comes before any second best."""
    places: Counter[str] = Counter()
    placed: dict[str, tuple[int, Record]] = {}
    for record in ranked:
        if record.recipe not in placed and places[record.candidate.family] < LEADERS_A_FAMILY:
            places[record.candidate.family] += 1
            placed[record.recipe] = places[record.candidate.family], record
    leaders = [record for _, record in sorted(placed.values(), key=lambda pair: pair[0])]
    leaders = leaders[:MOST_LEADERS_BY_ROW] if loss else leaders
    return leaders[: max(4, MOST_CELLS // math.prod(targets.shape))]


def _greedy(errors_with_each: Errors, costs: np.ndarray, warm_ups: np.ndarray, seconds: float, most: int) -> np.ndarray:
    """Forward selection with replacement (Caruana et al. 2004), keeping the best step."""
    counts, best, least = np.zeros(len(costs)), np.zeros(len(costs)), math.inf
    for step in range(1, STEPS + 1):
        errors = errors_with_each(counts)
        chosen = counts > 0
        with_each = costs + costs[chosen].sum() + np.maximum(warm_ups, warm_ups[chosen].max(initial=0))
        allowed = chosen | ((chosen.sum() < most) & (with_each <= seconds))
        pick = np.where(allowed, errors, np.inf).argmin()
        counts[pick] += 1
        if errors[pick] < least * (1 - 1e-9):
            best, least = counts / step, errors[pick]
    return best
