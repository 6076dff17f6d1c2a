"""The [prepare] choices, fitted on one fold's training rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare import balance, categories
from objectives.prepare.categories import Lookup
from objectives.prepare.numbers import Numbers
from objectives.targets import Task
from spaces.errors import InputError
from spaces.family import Family

FEWEST_TO_CALIBRATE = 15


class CalibrationSplit(NamedTuple):
    """A split of the training rows alone, balanced as they are."""

    fold: Fold
    held_y: np.ndarray


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that is needed to treat new rows as the training rows were treated."""

    sources: tuple[int, ...]
    """For each prepared column, the table's column that it came from."""
    lookups: dict[int, Lookup]
    numbers: Numbers
    factors: np.ndarray | None = None
    """After balancing, what each class's probability is scaled by: at first, its true share."""
    calibration: CalibrationSplit | None = None
    """For `restoring`, which tunes the factors to each model. It is not saved."""

    def transform(self, x: np.ndarray) -> np.ndarray:
        blocks = {column: lookup(x[:, column]) for column, lookup in self.lookups.items()}
        return self.numbers(categories.expand(x, blocks, self.sources))

    def restore(self, scores: np.ndarray) -> np.ndarray:
        """A learner's probabilities, mapped back to the true class shares."""
        return scores if self.factors is None else balance.restore(scores, self.factors)

    def to_json(self) -> dict[str, Any]:
        return {
            "sources": list(self.sources),
            "lookups": {str(column): lookup.to_json() for column, lookup in self.lookups.items()},
            "numbers": self.numbers.to_json(),
            "factors": None if self.factors is None else self.factors.tolist(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Preparation":
        return cls(
            tuple(saved["sources"]),
            {int(column): Lookup.from_json(lookup) for column, lookup in saved["lookups"].items()},
            Numbers.from_json(saved["numbers"]),
            None if saved["factors"] is None else np.array(saved["factors"]),
        )


def prepare(
    x: np.ndarray,
    y: np.ndarray,
    held_x: np.ndarray,
    levels: tuple[int, ...],
    task: Task,
    classes: int,
    family: Family,
    choices: Mapping[str, Any],
    seed: int,
) -> tuple[Preparation, Fold]:
    """Learn from `x` and `y`, and apply to `held_x`. An array that needs no change is passed on uncopied."""
    encode = "one-hot" if choices["encode"] == "native" and not family.takes_categories else choices["encode"]
    lookups, blocks = _encode(encode, x, y, levels, task, seed)
    widths = [blocks[column].shape[1] if count else 1 for column, count in enumerate(levels)]
    sources = tuple(column for column, width in enumerate(widths) for _ in range(width))
    continuous = np.array([encode == "target" or not levels[column] for column in sources], dtype=bool)
    x = categories.expand(x, blocks, sources)
    numbers = Numbers.learn(
        x, continuous, log=choices["log_skewed"], impute=not family.takes_missing, scale=choices["scale"]
    )
    preparation = Preparation(sources, lookups, numbers)
    kept_levels = levels if encode == "native" else (0,) * len(sources)
    fold = Fold(task, classes, numbers(x), y, None, preparation.transform(held_x), kept_levels)
    if choices["balance"] == "none":
        return preparation, fold
    shares = np.bincount(y, minlength=classes) / len(y)
    calibration = _calibration_split(fold, choices["balance"], continuous, seed)
    return replace(preparation, factors=shares, calibration=calibration), _balanced(
        fold, choices["balance"], continuous, seed
    )


def check_choices(values: Mapping[str, Iterable[Any]], task: Task) -> None:
    """Refuse a space's [prepare] values if they do not fit the task."""
    if task == "regression" and (asked := [how for how in values.get("balance", ()) if how != "none"]):
        raise InputError(
            f'balance = "{asked[0]}" evens out classes, but this target is a number to regress. '
            "Remove balance from [prepare], or give --task if the target holds classes."
        )


def _balanced(fold: Fold, how: str, continuous: np.ndarray, seed: int) -> Fold:
    x, y, weights = balance.balance(how, fold.x, fold.y, continuous, seed)
    return replace(fold, x=x, y=y, weights=weights, cache={})


def _calibration_split(fold: Fold, how: str, continuous: np.ndarray, seed: int) -> CalibrationSplit | None:
    """None unless two classes have enough rows to say more than Bayes' rule does."""
    if np.count_nonzero(np.bincount(fold.y) >= FEWEST_TO_CALIBRATE) < 2:
        return None
    aside = balance.set_aside(fold.y, seed)
    inner = replace(fold, x=fold.x[~aside], y=fold.y[~aside], held_x=fold.x[aside])
    return CalibrationSplit(_balanced(inner, how, continuous, seed), fold.y[aside])


def _encode(
    how: str, x: np.ndarray, y: np.ndarray, levels: tuple[int, ...], task: Task, seed: int
) -> tuple[dict[int, Lookup], dict[int, np.ndarray]]:
    """For each categorical column, its encoding and the training rows' encoded values."""
    lookups, blocks = {}, {}
    categorical = {column: count for column, count in enumerate(levels) if count}
    for column, count in categorical.items():
        values = np.ascontiguousarray(x[:, column])
        if how == "target":
            lookups[column], blocks[column] = categories.target(values, count, y, task, seed)
            continue
        if how == "native":
            lookups[column] = categories.native(values, count)
        else:
            lookups[column] = categories.one_hot(values, count, categories.one_hot_width(len(x), len(categorical)))
        blocks[column] = lookups[column](values)
    return lookups, blocks
