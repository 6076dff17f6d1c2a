"""Finding out whether a user's pipeline needs the table's own columns in place of a prepared matrix."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from objectives.learners.base import Fold, describe
from objectives.table.table import Table
from objectives.targets import Targets
from objectives.tasks.folds import Folds
from spaces.errors import InputError
from spaces.space import Space
from spaces.values import Choice

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

TRIED_ROWS, ROWS_A_CLASS = 200, 20


def with_own_columns(space: Space, table: Table) -> Space:
    """A pipeline whose first steps fail on the matrix, as those that name columns do, gets a DataFrame."""
    if (estimator := space.family.estimator) is None:
        if "none" in space.params.get("encode", ()):
            raise InputError(f'encode = "none" is for a pipeline of your own. Remove it from {space.name}.')
        return space
    pipelines = [own for own in (estimator, *estimator.get_params().values()) if len(getattr(own, "steps", ())) > 1]
    if "encode" in space.params or not pipelines:
        return space
    folds = Folds(_few_rows(table), seed=0)
    if (failure := _failure(pipelines[0], folds.get(None, space.family, {}).fold)) is None:
        return space
    other = _failure(pipelines[0], folds.get(None, space.family, {"encode": "none"}).fold)
    # A cause that a DataFrame does not mend, such as too few rows here, is no reason to switch.
    if other is None or (other != failure and "dataframe" in failure.lower()):
        return space.with_values("encode", Choice(("none",)))
    return space


def _failure(pipeline: "Pipeline", fold: Fold) -> str | None:
    from sklearn.base import clone

    try:
        with warnings.catch_warnings(action="ignore"):
            clone(pipeline)[:-1].fit(fold.x.copy(), fold.y.copy())
    except Exception as error:  # A user's step can raise anything.
        return describe(error)
    return None


def _few_rows(table: Table) -> Table:
    y, classes = table.targets.y, table.targets.classes
    of_classes = (np.flatnonzero(y == label)[:ROWS_A_CLASS] for label in range(classes))
    rows = np.unique(np.concatenate([np.arange(0, len(y), len(y) // TRIED_ROWS + 1), *of_classes]))
    targets = Targets(table.targets.task, y[rows], classes, np.zeros((1, len(rows)), int))
    return replace(table, x=table.x[rows], targets=targets)
