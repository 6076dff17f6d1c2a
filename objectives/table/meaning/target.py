"""The task, the classes and the positive one."""

from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table import limits
from objectives.table.meaning.roles import is_whole
from objectives.table.options import TableOptions
from objectives.table.read.cells import Categories, Cells, distinct, find_categories, is_missing, keys_of
from objectives.table.read.columns import Columns
from objectives.table.read.numbers import parse_numbers
from objectives.targets import Task
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError, nearest

MOST_INTEGER_CLASSES = 20


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    y: np.ndarray
    labels: tuple[str, ...] = ()
    negatives: tuple[str, ...] = ()
    remark: str = ""
    """A choice that was made for the user, with the option that changes it."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.y, minlength=len(self.labels))


def labelled_rows(name: str, columns: Columns) -> np.ndarray:
    cells, options = columns.cells[name], columns.options
    if _is_quantity(name, columns):
        return ~np.isnan(parse_numbers(cells, columns.decimal, options.na).values)
    texts, places = distinct(cells)
    return ~is_missing(keys_of(texts), options.na)[places]


def _is_quantity(name: str, columns: Columns) -> bool:
    options = columns.options
    if options.task is not None or options.positive is not None:
        return options.task == "regression"
    numbers = parse_numbers(columns.cells[name], columns.decimal, options.na)
    values = np.unique(numbers.values[~np.isnan(numbers.values)])
    if len(values) <= 2 or numbers.unread > numbers.read / 4:
        return False
    if len(values) > MOST_INTEGER_CLASSES:
        return True
    return numbers.unread == 0 and (not is_whole(values) or numbers.read < 5 * len(values))


def find_target(name: str, columns: Columns) -> Target:
    """From rows that all have a label."""
    cells, options = columns.cells[name], columns.options
    if _is_quantity(name, columns):
        return _quantity(name, parse_numbers(cells, columns.decimal, options.na).values, options)
    classes = find_categories(cells, options.na)
    _check_classes(name, classes)
    labels = tuple(classes.levels.to_pylist())
    task = cast(Task, options.task or ("binary" if len(labels) == 2 or options.positive is not None else "multiclass"))
    if task == "binary" or len(labels) == 2:
        return _binary(name, classes, options.positive)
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


def _binary(name: str, classes: Categories, positive: str | None) -> Target:
    labels, counts = classes.levels.to_pylist(), classes.counts
    remark = ""
    if positive is not None:
        chosen = pc.index(keys_of(labels), keys_of([positive])[0]).as_py()
        if chosen < 0:
            raise InputError(f"--positive: {quoted(name)} has no label {quoted(positive)}. {nearest(positive, labels)}")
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
