"""A weighted average of the leaders, found and cross-validated on their stored predictions."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from objectives.targets import Targets
from objectives.tasks.unit import Record
from search.results.results import Results

LEADERS_A_FAMILY = 8
MOST_CELLS = 15_000_000
STEPS = 20
MOST_MEMBERS = 8
FITS_A_MEMBER = 6
"""Each member needs a final fit, which must stay a small part of a small search."""


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    """By candidate id."""
    predictions: np.ndarray
    """Out of fold: each fold is blended with weights found on the others."""


def final_fit_seconds(record: Record, targets: Targets) -> float:
    return record.seconds / targets.splits * (2 if targets.ordered else targets.folds / max(1, targets.folds - 1))


def find_blend(results: Results, seconds: float = math.inf, free: str | None = None) -> Blend | None:
    """`seconds` limits what the members' final fits may cost, apart from `free`, which is fitted anyway."""
    targets = results.targets
    leaders = _leaders(results, seconds, free)
    if not leaders:
        return None
    costs = np.array([0 if record.candidate.id == free else final_fit_seconds(record, targets) for record in leaders])
    fits = targets.splits * len({record.recipe for record in results.records.values()})
    choose = partial(_greedy, costs=costs, seconds=seconds, most=int(np.clip(fits // FITS_A_MEMBER, 2, MOST_MEMBERS)))
    stack = np.stack(results.predictions_of(leaders)[:])
    products = np.array([_error_products(targets, stack, split) for split in range(targets.splits)])
    blended = np.full(targets.shape, np.nan)
    for split, rows in enumerate(targets.held_rows):
        repeat, fold = divmod(split, targets.folds)
        own = products[repeat * targets.folds : (repeat + 1) * targets.folds]
        others = own[:fold] if targets.ordered else np.delete(own, fold, axis=0)
        blended[repeat, rows] = np.tensordot(choose(others.sum(axis=0)), stack[:, repeat, rows], 1)
    weights = choose(products.sum(axis=0))
    order = [position for position in np.argsort(-weights, kind="stable") if weights[position]]
    blended = np.clip(blended, 0, 1) if targets.classes else blended
    return Blend({leaders[position].candidate.id: float(weights[position]) for position in order}, blended)


def _leaders(results: Results, seconds: float, free: str | None) -> Sequence[Record]:
    """The best few recipes of each family, each at its best stop. Every family's best comes before any second best."""
    finished = [record for record in results.with_status("finished") if record.candidate.id in results.kept]
    if seconds < math.inf:
        targets = results.targets
        finished = [one for one in finished if one.candidate.id == free or final_fit_seconds(one, targets) <= seconds]
    places: Counter[str] = Counter()
    placed: dict[str, tuple[int, Record]] = {}
    for record in sorted(finished, key=lambda record: (-record.scored.tie_break, record.candidate.id)):
        if record.recipe not in placed and places[record.candidate.family] < LEADERS_A_FAMILY:
            places[record.candidate.family] += 1
            placed[record.recipe] = places[record.candidate.family], record
    leaders = [record for _, record in sorted(placed.values(), key=lambda pair: pair[0])]
    return leaders[: max(4, MOST_CELLS // math.prod(results.targets.shape))]


def _error_products(targets: Targets, stack: np.ndarray, split: int) -> np.ndarray:
    """Any blend's squared error is a quadratic form in these, so trying one costs nothing for each row."""
    rows = targets.held_rows[split]
    target = np.eye(targets.classes)[targets.y[rows].astype(int)] if targets.task == "multiclass" else targets.y[rows]
    errors = (stack[:, split // targets.folds, rows] - target.astype(float)).reshape(len(stack), -1)
    return errors @ errors.T


def _greedy(products: np.ndarray, costs: np.ndarray, seconds: float, most: int) -> np.ndarray:
    """Forward selection with replacement (Caruana et al. 2004), keeping the best step."""
    counts, best, least = np.zeros(len(costs)), np.zeros(len(costs)), math.inf
    for step in range(1, STEPS + 1):
        errors = (counts @ products @ counts + 2 * products @ counts + products.diagonal()) / step**2
        chosen = counts > 0
        allowed = chosen | ((chosen.sum() < most) & (costs + costs[chosen].sum() <= seconds))
        pick = np.where(allowed, errors, np.inf).argmin()
        counts[pick] += 1
        if errors[pick] < least * (1 - 1e-9):
            best, least = counts / step, errors[pick]
    return best
