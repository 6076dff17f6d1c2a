"""Warnings about a table, each with what it means for the score."""

from collections.abc import Iterator, Sequence

import numpy as np

from objectives.table.meaning.target import Target
from objectives.table.schema import Feature
from objectives.targets import Targets
from objectives.wording import counted, listed, quoted

SAMPLE_ROWS = 4_000
SAMPLE_CELLS = 1_000_000
GIVE_AWAY = {"binary": 0.9, "multiclass": 0.93, "regression": 0.98}


def check_table(
    x: np.ndarray, features: Sequence[Feature], target: Target, targets: Targets, ordered_by: str | None
) -> Iterator[str]:
    yield from _give_aways(x, features, target, ordered_by)
    yield from _rare_classes(target, targets.folds)
    if targets.ordered and target.task == "binary":
        yield from _late_labels(target, targets)


def _sample(target: Target, size: int) -> np.ndarray:
    """Rows in random order, with as many of each class as it can give."""
    random = np.random.default_rng(0)
    if target.task == "regression":
        return random.choice(len(target.y), min(size, len(target.y)), replace=False)
    members = (np.flatnonzero(target.y == label) for label in range(len(target.labels)))
    each = max(size // len(target.labels), 20)
    return random.permutation(np.concatenate([random.choice(m, min(each, len(m)), replace=False) for m in members]))


def disagreement(y: np.ndarray, target: Target) -> np.ndarray:
    """How much each row's target differs from the next one's, along the last axis."""
    steps = np.diff(y)
    return np.square(steps, dtype=float) if target.task == "regression" else steps != 0


def comparable(y: np.ndarray, target: Target) -> tuple[np.ndarray, float]:
    """The targets, with a quantity as ranks, and the disagreement of two rows drawn by chance."""
    if target.task == "regression":
        ranks = np.searchsorted(np.sort(y), y)
        return ranks, 2 * float(ranks.var())
    return y, 1 - float(np.square(np.bincount(y) / len(y)).sum())


def _give_aways(x: np.ndarray, features: Sequence[Feature], target: Target, ordered_by: str | None) -> Iterator[str]:
    """Sorted by a column that gives the target away, neighbours share their target, whatever the column's kind."""
    rows = _sample(target, max(min(SAMPLE_ROWS, SAMPLE_CELLS // x.shape[1]), 300))
    y, chance = comparable(target.y[rows], target)
    if len(rows) < 20 or chance == 0:
        return
    order = np.argsort(np.nan_to_num(x[rows].T, nan=np.finfo(float).max).copy(), axis=1)
    changes = disagreement(y[order], target).sum(axis=1) - max(len(target.labels) - 1, 0)
    skill = 1 - changes / (chance * len(rows))
    skill[[feature.column == ordered_by for feature in features]] = 0  # Ordered folds already deal with drift.
    suspects = dict.fromkeys(features[at].column for at in np.argsort(-skill) if skill[at] >= GIVE_AWAY[target.task])
    if suspects:
        yield (
            f"{'Each of the columns' if len(suspects) > 1 else 'Column'} {listed(map(quoted, suspects))} nearly gives "
            "away the target by itself. If it is not known when a prediction is needed, the score will be far too "
            "high: leave it out with --drop."
        )


def _late_labels(target: Target, targets: Targets) -> Iterator[str]:
    """Speaks if the latest block's share of positives is far outside those of all earlier blocks, beyond luck."""
    block = targets.fold_of[0] + 1
    rows, positives = np.bincount(block), np.bincount(block, target.y)
    shares, earlier = positives / rows, positives[:-1].sum() / rows[:-1].sum()
    beyond_luck = abs(shares[-1] - earlier) > 3 * np.sqrt(earlier * (1 - earlier) / rows[-1])
    outside = not shares[:-1].min() <= shares[-1] <= shares[:-1].max()
    if beyond_luck and outside and not 2 / 3 < shares[-1] / earlier < 3 / 2:
        yield (
            f"{shares[-1]:.2%} of the latest block is positive, and {earlier:.2%} of the rows before it. If the latest "
            "labels are not final yet, scores and the decision threshold (--cut) will mislead: leave those rows out."
        )


def _rare_classes(target: Target, folds: int) -> Iterator[str]:
    if target.task == "regression":
        return
    counts = dict(zip(target.labels, target.counts.tolist(), strict=True))
    if rare := [f"{quoted(label)} ({counted(count, 'row')})" for label, count in counts.items() if count < folds]:
        yield (
            f"Too rare for each of {folds} folds to have one: class {listed(rare)}. Such a class is hardly learnt, yet "
            "counts as much as any other in a macro average: merge it with another, or leave its rows out with --na."
        )
    elif few := [f"{quoted(label)} ({counted(count, 'row')})" for label, count in counts.items() if count < 3 * folds]:
        yield f"A fold has only one or two rows of class {listed(few)}, so luck will have a large part in the ranking."
