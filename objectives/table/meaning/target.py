"""The task, the classes and the positive one."""

from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table import limits
from objectives.table.meaning.roles import FEW_VALUES, is_whole, unit_of
from objectives.table.meaning.task import is_quantity
from objectives.table.options import TableOptions
from objectives.table.read.cells import (
    MISSING,
    Categories,
    Cells,
    Parsed,
    distinct,
    find_categories,
    is_missing,
    keys_of,
    level_keys,
    parse_categories,
)
from objectives.table.read.codes import case_matters, count_spellings
from objectives.table.read.columns import Columns
from objectives.table.read.measures import parse_measures
from objectives.table.read.numbers import parse_numbers
from objectives.targets import Task
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError, nearest


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    y: np.ndarray
    labels: tuple[str, ...] = ()
    negatives: tuple[str, ...] = ()
    remark: str = ""
    """A choice that was made for the user, with the option that changes it."""
    unit: str = ""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.y, minlength=len(self.labels))


def labelled_rows(name: str, columns: Columns) -> np.ndarray:
    numbers, _ = _as_numbers(name, columns)
    if is_quantity(name, numbers, columns):
        return ~np.isnan(numbers.values)
    # Among numbers NA is never a class, so that the labels that are kept would suit a quantity too.
    values = columns.marks_as_values(count_spellings(columns.cells[name])) if numbers.unread else ()
    if columns.options.positive is not None:
        values = (*values, *keys_of([columns.options.positive]).to_pylist())
    texts, places = distinct(columns.cells[name])
    return ~is_missing(keys_of(texts), columns.options.na, values)[places]


def _as_numbers(name: str, columns: Columns) -> tuple[Parsed, str]:
    """Read the target as numbers, with their unit. A few values such as 2 days are labels, unless the user says."""
    cells, options = columns.cells[name], columns.options
    unit = unit_of(name, columns)
    is_meant = options.task == "regression" or name in options.numeric or name in columns.durations
    if unit and not is_meant and len(pc.unique(cells)) <= FEW_VALUES:
        unit = ""
    return parse_measures(cells, unit, columns.decimal, options.na), unit


def find_target(name: str, columns: Columns) -> Target:
    """Find the task and the labels, from rows that all have one."""
    cells, options = columns.cells[name], columns.options
    numbers, unit = _as_numbers(name, columns)
    if is_quantity(name, numbers, columns):
        return replace(_quantity(name, numbers.values, options), unit=unit)
    classes = find_categories(cells, options.na, MISSING, case_matters(count_spellings(cells)))
    _check_classes(name, classes)
    labels = tuple(classes.levels.to_pylist())
    task = cast(Task, options.task or ("binary" if len(labels) == 2 or options.positive is not None else "multiclass"))
    if task == "binary" or len(labels) == 2:
        return _binary(name, classes, options.positive, columns.weighing.weights)
    guessed = options.task is None and _all_numbers(classes.levels)
    remark = "Its numbers are taken as classes; for a quantity, give --task regression." if guessed else ""
    return Target(name, task, classes.codes, labels, remark=remark)


def check_task(options: TableOptions) -> None:
    if options.task not in (None, *get_args(Task)):
        raise InputError(f"There is no task {quoted(options.task)}. {nearest(str(options.task), get_args(Task))}")
    if options.positive is not None and options.task not in (None, "binary"):
        raise InputError(f"--positive is for binary tasks. Leave it out, or leave out --task {options.task}.")


def _all_numbers(levels: Cells) -> bool:
    return parse_numbers(pa.chunked_array([levels]), ".", ()).unread == 0


def _quantity(name: str, values: np.ndarray, options: TableOptions) -> Target:
    if np.nanmin(values) == np.nanmax(values):
        raise InputError(f"The target {quoted(name)} is {values[0]:g} in every row: there is nothing to learn.")
    guessed = options.task is None and is_whole(values) and len(np.unique(values)) <= 100
    remark = "Its whole numbers are taken as a quantity; for classes, give --task multiclass." if guessed else ""
    return Target(name, "regression", values, remark=remark)


def _check_classes(name: str, classes: Categories) -> None:
    count, rows = len(classes.levels), len(classes.codes)
    if count == 1:
        raise InputError(
            f"The target {quoted(name)} has one class, {quoted(classes.levels[0])}: there is nothing to learn. "
            "Add rows of another class, or check --target."
        )
    remedy = "Check --target or, for a quantity, give --task regression."
    if count > 2 and count > rows / 2:
        raise InputError(f"The target {quoted(name)} has {count:,} classes in {counted(rows, 'row')}. {remedy}")
    limits.check_limit(count, limits.CLASSES, f"The target {quoted(name)}", "classes", remedy)


def _binary(name: str, classes: Categories, positive: str | None, weights: np.ndarray | None) -> Target:
    labels, counts = classes.levels.to_pylist(), np.bincount(classes.codes, weights)
    remark = ""
    if positive is not None:
        found = parse_categories(pa.chunked_array([[positive]]), level_keys(labels), ())
        if not found.read:
            raise InputError(f"--positive: {quoted(name)} has no label {quoted(positive)}. {nearest(positive, labels)}")
        chosen = int(found.values[0])
    elif len(labels) > 2:
        raise InputError(
            f"A binary task needs two classes, but {quoted(name)} has {len(labels)}: {listed(map(quoted, labels))}. "
            "Name one with --positive to set it against the rest, or give --task multiclass."
        )
    else:
        chosen = int(counts[1] <= counts[0])
        remark = "--positive chooses the other class."
    label = labels.pop(chosen)
    y = (classes.codes == chosen).astype(np.int64)
    if len(labels) == 1:
        return Target(name, "binary", y, (labels[0], label), remark=remark)
    remark = f"The negative class is {listed(map(quoted, labels))} together."
    return Target(name, "binary", y, (f"not {label}", label), tuple(labels), remark)
