"""Folds from a scikit-learn splitter, or from a list of (training rows, scored rows), given in Python as `cv`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from objectives.table import limits
from objectives.table.meaning.target import Target
from objectives.table.options import Splits, Splitter
from objectives.targets import Targets
from spaces.errors import InputError


class Masks(NamedTuple):
    training: np.ndarray
    scored: np.ndarray


def splitter_targets(cv: Splits, target: Target, groups: np.ndarray | None, positions: np.ndarray | None) -> Targets:
    """`positions` says where the searched rows stood in the user's table, if any rows were left out."""
    if isinstance(cv, int):
        from sklearn.model_selection import check_cv

        limits.check_limit(cv, limits.FOLDS, "cv", "folds", "Give fewer.")
        cv = check_cv(cv, target.y, classifier=target.task != "regression")
    assert not isinstance(cv, int)
    splits = _splits(cv, target.y, groups, np.arange(len(target.y)) if positions is None else positions)
    _check(splits, target)
    repeats = _in_repeats(splits)
    limits.check_limit(len(repeats), limits.REPEATS, "cv", "repeats", "Give it fewer splits.")
    fold_of = np.full((len(repeats), len(target.y)), -1, np.int32)
    for number, repeat in enumerate(repeats):
        for fold, split in enumerate(repeat):
            fold_of[number, split.scored] = fold
    ordered = len(repeats) == 1 and _looks_forward(splits)
    clusters = np.arange(len(target.y)) if ordered else groups
    targets = Targets(target.task, target.y, len(target.labels), fold_of, ordered, clusters)
    if all(len(targets.training_rows(number)) == split.training.sum() for number, split in enumerate(splits)):
        return targets
    return replace(targets, withheld=np.array([~split.training & ~split.scored for split in splits]))


def _splits(
    cv: Splitter | Sequence[tuple[ArrayLike, ArrayLike]],
    y: np.ndarray,
    groups: np.ndarray | None,
    positions: np.ndarray,
) -> list[Masks]:
    """Lists and `PredefinedSplit` count the rows of the user's table. Any other splitter divides the searched rows."""
    try:
        if isinstance(cv, Sequence):
            pairs = iter(cv)
        elif hasattr(cv, "test_fold"):
            pairs = cv.split(None, None, None)
        else:
            pairs, positions = cv.split(np.empty((len(y), 1)), y, groups), np.arange(len(y))
        splits = [Masks(*(_mask(rows, positions) for rows in pair)) for pair in islice(pairs, limits.FOLDS + 1)]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cv cannot split this table: {str(error).rstrip('.')}. Give a splitter that suits the target, with "
            "group= if it needs groups, or a list of (training rows, scored rows)."
        ) from None
    limits.check_limit(len(splits), limits.FOLDS, "cv", "splits", "Give it fewer.")
    return splits


def _mask(rows: ArrayLike, positions: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows)
    return np.isin(positions, np.flatnonzero(rows) if rows.dtype == bool else rows)


def _check(splits: Sequence[Masks], target: Target) -> None:
    if not splits:
        raise InputError("cv gives no split. Give a splitter, or a list of (training rows, scored rows).")
    for number, (training, scored) in enumerate(splits, 1):
        if not (training.any() and scored.any()):
            raise InputError(f"Split {number} of cv has no row to train on or none to score. Check its positions.")
        if (training & scored).any():
            raise InputError(f"Split {number} of cv scores rows that it trains on. Keep the two apart.")
        if target.task == "binary" and np.ptp(target.y[scored]) == 0:
            raise InputError(f"Split {number} of cv scores only one class. Give a stratified splitter, or fewer folds.")


def _in_repeats(splits: Sequence[Masks]) -> list[list[Masks]]:
    """A repeat scores a row at most once, and all repeats have as many folds."""
    repeats, scored = [[splits[0]]], splits[0].scored
    for split in splits[1:]:
        if (scored & split.scored).any():
            repeats.append([split])
            scored = split.scored
        else:
            repeats[-1].append(split)
            scored = scored | split.scored
    return repeats if len(set(map(len, repeats))) == 1 else [[split] for split in splits]


def _looks_forward(splits: Sequence[Masks]) -> bool:
    """Whether each split trains only on rows before those that it scores, and follows the split before it."""
    steps = [*splits, *((first.scored, second.scored) for first, second in pairwise(splits))]
    return len(splits) > 1 and all(np.flatnonzero(before)[-1] < after.argmax() for before, after in steps)
