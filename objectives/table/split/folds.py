"""Which fold scores each row."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from objectives.table import limits
from objectives.table.meaning.target import Target
from objectives.table.options import Splits, TableOptions
from objectives.table.read.cells import find_categories
from objectives.table.read.columns import Columns
from objectives.table.read.numbers import parse_numbers
from objectives.table.split.blocks import time_blocks
from objectives.table.split.gap import Gap, make_gap, parse_gap, withheld_rows
from objectives.table.split.split import Comparison, Split
from objectives.table.split.splitter import splitter_targets
from objectives.targets import Targets
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError

# StratifiedGroupKFold loops over groups in Python. With more than this many, chance balances the folds as well.
FEW_GROUPS = 1_000


@dataclass(frozen=True)
class Plan:
    """A split, with what is needed to cut the holdout and the folds by it."""

    split: Split
    times: np.ndarray | None = None
    """The rank of each row's time."""
    groups: np.ndarray | None = None
    gap: Gap | None = None
    comparison: Comparison | None = None
    """This gives the second figure, if the split has an `other`."""

    def keep(self, wanted: np.ndarray) -> "Plan":
        times, groups = (
            None if numbers is None else np.unique(numbers[wanted], return_inverse=True)[1]
            for numbers in (self.times, self.groups)
        )
        return replace(self, times=times, groups=groups, gap=self.gap and Gap(self.gap.clock[wanted], self.gap.length))

    @property
    def withholds(self) -> bool:
        """Whether some earlier rows are too close to later ones to be trained on."""
        return self.times is not None and (self.gap is not None or self.groups is not None)


@dataclass(frozen=True)
class Folds:
    targets: Targets
    description: str


def check_fold_options(options: TableOptions) -> None:
    for option, value, low, high in (
        ("--folds", options.fold_count, 2, limits.FOLDS),
        ("--repeats", options.repeats, 1, limits.REPEATS),
        ("--seed", options.seed, 0, 2**31 - 1),
    ):
        if not isinstance(value, int | np.integer) or not low <= value <= high:
            raise InputError(f"{option} takes a whole number from {low} to {high:,}, not {value}.")
    has_own_folds = (
        options.shuffle or options.repeats > 1 or any((options.folds, options.order_by, options.fold_column))
    )
    if options.cv is not None and has_own_folds:
        raise InputError("cv makes the folds. Leave out folds, repeats, shuffle, order_by and fold_column.")
    if options.shuffle and (options.order_by, options.group, options.fold_column) != (None, None, None):
        raise InputError("--shuffle asks for plain folds. Give it without --order-by, --group and --fold-column.")
    if options.order_by is not None and options.fold_column is not None:
        raise InputError("--order-by makes folds of its own. Give it without --fold-column.")
    if options.gap is not None:
        parse_gap(options.gap)
        if options.order_by is None:
            raise InputError("--gap lies between earlier and later rows. Name the column of times with --order-by.")
    if options.repeats > 1 and (options.order_by is not None or options.fold_column is not None):
        raise InputError("--order-by and --fold-column give the same folds every time. Leave out --repeats.")


def requested_plan(split: Split, columns: Columns) -> Plan:
    options = columns.options
    times = groups = gap = None
    if options.order_by is not None:
        moments, are_dates = _find_times(options.order_by, columns)
        times = np.unique(moments, return_inverse=True)[1]
        gap = None if options.gap is None else make_gap(options.gap, moments, are_dates)
    if options.group is not None:
        groups = find_categories(columns.cells[options.group], options.na).codes
        _check_complete(groups < 0, "--group", options.group, "a value")
    return Plan(split, times, groups, gap)


def _find_times(name: str, columns: Columns) -> tuple[np.ndarray, bool]:
    """The column's values, and whether they are the seconds of dates rather than plain numbers."""
    are_dates = columns.dates(name) is not None
    if are_dates:
        times = columns.seconds(name)
    else:
        times = parse_numbers(columns.cells[name], columns.decimal, columns.options.na).values
    _check_complete(np.isnan(times), "--order-by", name, "a date, time or number")
    return times, are_dates


def _check_complete(lacking: np.ndarray, option: str, name: str, what: str) -> None:
    if lacking.any():
        raise InputError(
            f"{option} needs {what} in every row, but {quoted(name)} has none in {counted(int(lacking.sum()), 'row')} "
            f"(first in labelled row {int(lacking.argmax()) + 1:,}). Fill them in or remove those rows."
        )


def make_folds(target: Target, plan: Plan, columns: Columns) -> Folds:
    options = columns.options
    if options.cv is not None:
        return _of_splitter(options.cv, target, plan, columns)
    if options.fold_column is not None:
        fold_of, description = _given(options.fold_column, target, plan.groups, columns)
    else:
        _check_enough_rows(target, options.fold_count)
        if plan.times is not None:
            fold_of, description = time_blocks(target, plan.times, options.fold_count, quoted(plan.split.column))
        elif plan.groups is not None:
            fold_of, description = _grouped(target, plan.groups, plan.split.column, options)
        else:
            fold_of, description = _shuffled(target, options)
    ordered = plan.times is not None
    if options.repeats > 1:
        description += "; they cannot be repeated" if ordered else f", repeated {options.repeats} times"
    clusters = plan.times if ordered else plan.groups
    targets = Targets(target.task, target.y, len(target.labels), fold_of, ordered, clusters)
    if plan.withholds:
        targets = replace(targets, withheld=withheld_rows(targets, plan.gap, plan.groups))
        description += (
            "" if options.gap is None else f", with a gap of {options.gap}{' rows' * options.gap.isdecimal()}"
        )
        description += "" if options.group is None else f", without rows of its own groups of {quoted(options.group)}"
    return Folds(targets, description)


def _of_splitter(cv: Splits | str, target: Target, plan: Plan, columns: Columns) -> Folds:
    if isinstance(cv, str):
        raise InputError(
            f"cv = {quoted(cv)} is only a name. Give a scikit-learn splitter from Python, or leave it out."
        )
    targets = splitter_targets(cv, target, plan.groups, columns.positions)
    if targets.ordered and columns.options.holdout is not None and not Path(columns.options.holdout).is_file():
        raise InputError("cv goes forward in time, but this holdout would be drawn at random. Give order_by instead.")
    return Folds(targets, f"{counted(targets.splits, 'split')} from cv")


def _check_enough_rows(target: Target, folds: int) -> None:
    if target.task == "regression":
        need, have, what = 2 * folds, len(target.y), "rows"
    else:
        which = int(target.counts.argmin() if target.task == "binary" else target.counts.argmax())
        need, have, what = folds, int(target.counts[which]), f"rows of class {quoted(target.labels[which])}"
    if have < need:
        raise InputError(f"{folds} folds need at least {need} {what}, but there are {have}. Lower --folds or add rows.")


def _numbered(splits: Iterable[tuple[np.ndarray, np.ndarray]], rows: int, options: TableOptions) -> np.ndarray:
    fold_of = np.empty((options.repeats, rows), np.int32)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # The checks say it better.
        for split, (_, held) in enumerate(splits):
            fold_of[split // options.fold_count, held] = split % options.fold_count
    return fold_of


def _deal(strata: np.ndarray, stratified: bool, options: TableOptions) -> np.ndarray:
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    kind = RepeatedStratifiedKFold if stratified else RepeatedKFold
    splitter = kind(n_splits=options.fold_count, n_repeats=options.repeats, random_state=options.seed)
    return _numbered(splitter.split(strata, strata), len(strata), options)


def _shuffled(target: Target, options: TableOptions) -> tuple[np.ndarray, str]:
    stratified = target.task != "regression"
    description = f"{options.fold_count}, {'stratified and ' if stratified else ''}shuffled with seed {options.seed}"
    return _deal(target.y, stratified, options), description


def group_strata(target: Target, groups: np.ndarray) -> np.ndarray:
    """For each group, the rank by rarity of the rarest class in it."""
    strata = np.full(groups.max() + 1, len(target.labels))
    if target.task != "regression":
        np.minimum.at(strata, groups, target.counts.argsort(kind="stable").argsort()[target.y])
    return strata


def _grouped(target: Target, groups: np.ndarray, column: str | None, options: TableOptions) -> tuple[np.ndarray, str]:
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    count, name = int(groups.max()) + 1, "copies" if column is None else quoted(column)
    if count < options.fold_count:
        raise InputError(f"{options.fold_count} folds need as many groups, but {name} has {count}. Lower --folds.")
    description = (
        f"{options.fold_count}, shuffled with seed {options.seed}, each of the {count:,} groups of {name} whole"
    )
    if count <= FEW_GROUPS:
        kind = GroupKFold if target.task == "regression" else StratifiedGroupKFold
        splitter = kind(options.fold_count, shuffle=True, random_state=np.random.RandomState(options.seed))
        splits = (split for _ in range(options.repeats) for split in splitter.split(groups, target.y, groups))
        fold_of = _numbered(splits, len(groups), options)
        if _lacking_fold(target, fold_of, options.fold_count) is None:
            return fold_of, description
    strata = group_strata(target, groups)
    fold_of = _deal(strata, np.bincount(strata).max() >= options.fold_count, options)[:, groups]
    if _lacking_fold(target, fold_of, options.fold_count) is not None:
        spread = [
            f"{quoted(label)} in {len(np.unique(groups[target.y == at]))}" for at, label in enumerate(target.labels)
        ]
        raise InputError(
            f"Each of {options.fold_count} folds needs both classes, but too few groups of {name} have them "
            f"({', '.join(spread)}). Lower --folds or add groups."
        )
    return fold_of, description


def _lacking_fold(target: Target, fold_of: np.ndarray, folds: int) -> int | None:
    """A fold that is empty or, in a binary task, holds one class: most metrics have no value there."""
    classes = [target.y == 0, target.y == 1] if target.task == "binary" else [slice(None)]
    fewest = np.min([np.bincount(repeat[rows], minlength=folds) for repeat in fold_of for rows in classes], axis=0)
    return int(fewest.argmin()) if fewest.min() == 0 else None


def _given(name: str, target: Target, groups: np.ndarray | None, columns: Columns) -> tuple[np.ndarray, str]:
    given = find_categories(columns.cells[name], columns.options.na)
    _check_complete(given.codes < 0, "--fold-column", name, "a value")
    folds, fold_of = len(given.levels), given.codes[None].astype(np.int32)
    if not 2 <= folds <= min(limits.FOLDS, len(target.y) // 2):
        raise InputError(
            f"--fold-column needs 2 to {limits.FOLDS:,} values with several rows each, but {quoted(name)} has "
            f"{folds:,}. To keep rows together without naming their folds, give --group."
        )
    if (lacking := _lacking_fold(target, fold_of, folds)) is not None:
        raise InputError(
            f"Fold {quoted(given.levels[lacking])} of {quoted(name)} holds only one class, so it cannot be scored. "
            "Join it to another fold, or give the column to --group instead."
        )
    if groups is not None and len(np.unique(groups * folds + given.codes)) > groups.max() + 1:
        raise InputError(
            f"{quoted(name)} puts rows of one group of {quoted(columns.options.group)} in different folds. "
            "Leave out --fold-column or --group."
        )
    return fold_of, f"{folds}, from column {quoted(name)} ({listed(given.levels.to_pylist(), 10)})"
