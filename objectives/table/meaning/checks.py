"""Warnings about a table, each with what it means for the score."""

from collections.abc import Iterator, Sequence

import numpy as np

from objectives.table.meaning.roles import FEW_VALUES, ID_NAME, Role, is_whole
from objectives.table.meaning.target import Target
from objectives.table.schema import Feature
from objectives.targets import Targets
from objectives.wording import counted, listed, quoted

SAMPLE_ROWS = 4_000
SAMPLE_CELLS = 1_000_000
GIVE_AWAY = {"binary": 0.9, "multiclass": 0.93, "regression": 0.98}
MANY_DUPLICATES = 0.05


def check_table(
    x: np.ndarray, features: Sequence[Feature], roles: Sequence[Role], target: Target, targets: Targets
) -> Iterator[str]:
    yield from _give_aways(x, features, target)
    if targets.clusters is None:
        yield from _repeated_ids(x, features, roles, target)
        yield from _duplicates(x)
    yield from _rare_classes(target, targets.folds)


def _sample(target: Target, size: int) -> np.ndarray:
    """Rows in random order, with as many of each class as it can give."""
    random = np.random.default_rng(0)
    if target.task == "regression":
        return random.choice(len(target.y), min(size, len(target.y)), replace=False)
    members = (np.flatnonzero(target.y == label) for label in range(len(target.labels)))
    each = max(size // len(target.labels), 20)
    return random.permutation(np.concatenate([random.choice(m, min(each, len(m)), replace=False) for m in members]))


def _disagreement(y: np.ndarray, target: Target) -> np.ndarray:
    """How much each row's target differs from the next one's, along the last axis."""
    steps = np.diff(y)
    return np.square(steps, dtype=float) if target.task == "regression" else steps != 0


def _comparable(y: np.ndarray, target: Target) -> tuple[np.ndarray, float]:
    """The targets, with a quantity as ranks, and the disagreement of two rows drawn by chance."""
    if target.task == "regression":
        ranks = np.searchsorted(np.sort(y), y)
        return ranks, 2 * float(ranks.var())
    return y, 1 - float(np.square(np.bincount(y) / len(y)).sum())


def _give_aways(x: np.ndarray, features: Sequence[Feature], target: Target) -> Iterator[str]:
    """Sorted by a column that gives the target away, neighbours share their target, whatever the column's kind."""
    rows = _sample(target, max(min(SAMPLE_ROWS, SAMPLE_CELLS // x.shape[1]), 300))
    y, chance = _comparable(target.y[rows], target)
    if len(rows) < 20 or chance == 0:
        return
    order = np.argsort(np.nan_to_num(x[rows].T, nan=np.finfo(float).max).copy(), axis=1)
    changes = _disagreement(y[order], target).sum(axis=1) - max(len(target.labels) - 1, 0)
    skill = 1 - changes / (chance * len(rows))
    suspects = dict.fromkeys(features[at].column for at in np.argsort(-skill) if skill[at] >= GIVE_AWAY[target.task])
    if suspects:
        yield (
            f"{'Each of the columns' if len(suspects) > 1 else 'Column'} {listed(map(quoted, suspects))} nearly gives "
            "away the target by itself. If it is not known when a prediction is needed, the score will be far too "
            "high: leave it out with --drop."
        )


def _repeated_ids(x: np.ndarray, features: Sequence[Feature], roles: Sequence[Role], target: Target) -> Iterator[str]:
    names = [role.column for role in roles if role.repeats > 0.01 * len(x)]
    top = x[:50_000]
    names += [feature.name for at, feature in enumerate(features) if _is_repeated_id(feature, at, top[:, at], target)]
    if names:
        yield (
            f"Column {quoted(names[0])} looks like an id that repeats. Rows of one subject on both sides of a fold "
            f"make the score too high for new subjects: keep them together with --group {quoted(names[0])}."
        )


def _is_repeated_id(feature: Feature, position: int, values: np.ndarray, target: Target) -> bool:
    """By its name; or, for a category or the first column, by rows of one value sharing their target."""
    named = bool(ID_NAME.search(feature.name))
    if feature.date or not (named or position == 0 or len(feature.levels) >= FEW_VALUES) or not is_whole(values):
        return False
    rows = np.random.default_rng(0).permutation(len(values))
    rows = rows[np.argsort(values[rows], kind="stable")]
    same = np.diff(values[rows]) == 0
    if len(np.unique(values[rows])) < FEW_VALUES or same.sum() < max(0.01 * len(rows), 1 if named else 20):
        return False
    y, chance = _comparable(target.y[rows], target)
    return named or bool(_disagreement(y, target)[same].mean() < 0.25 * chance)


def _duplicates(x: np.ndarray) -> Iterator[str]:
    weights = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * 2 + 1
    pieces = np.array_split(x.view(np.uint64), x.size // 2**16 + 1)
    # Round numbers differ only in their high bits, which a product would push out.
    hashes = np.sort(np.concatenate([(bits ^ (bits >> 32)) @ weights for bits in pieces]))
    count = int((np.diff(hashes) == 0).sum())
    if count >= MANY_DUPLICATES * len(x):
        yield (
            f"{counted(count, 'row')} ({count / len(x):.0%}) repeat an earlier row in every column used. If they are "
            "copies and not separate cases, a model is scored on rows it has seen and the score is too high: "
            "remove them, or keep them together with --group."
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
