"""The [prepare] choices, fitted on one fold's training rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare import balance, categories
from objectives.prepare.categories import Lookup
from objectives.prepare.numbers import Numbers
from objectives.truth import Task
from spaces.errors import InputError
from spaces.family import Family


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that is needed to treat new rows as the training rows were treated."""

    sources: tuple[int, ...]
    """For each prepared column, the table's column that it came from."""
    lookups: dict[int, Lookup]
    numbers: Numbers
    shares: np.ndarray | None
    """The classes' true shares, if the learner saw them as equal."""

    def transform(self, x: np.ndarray) -> np.ndarray:
        blocks = {column: lookup(x[:, column]) for column, lookup in self.lookups.items()}
        return self.numbers(categories.expand(x, blocks, self.sources))

    def restore(self, scores: np.ndarray) -> np.ndarray:
        """A learner's probabilities, mapped back to the true class shares."""
        return scores if self.shares is None else balance.restore(scores, self.shares)

    def to_json(self) -> dict[str, Any]:
        return {
            "sources": list(self.sources),
            "lookups": {str(column): lookup.to_json() for column, lookup in self.lookups.items()},
            "numbers": self.numbers.to_json(),
            "shares": None if self.shares is None else self.shares.tolist(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Preparation":
        return cls(
            tuple(saved["sources"]),
            {int(column): Lookup.from_json(lookup) for column, lookup in saved["lookups"].items()},
            Numbers.from_json(saved["numbers"]),
            None if saved["shares"] is None else np.array(saved["shares"]),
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
    x, weights, shares = numbers(x), None, None
    if choices["balance"] != "none":
        shares = np.bincount(y, minlength=classes) / len(y)
        x, y, weights = balance.balance(choices["balance"], x, y, continuous, seed)
    preparation = Preparation(sources, lookups, numbers, shares)
    kept_levels = levels if encode == "native" else (0,) * len(sources)
    return preparation, Fold(task, classes, x, y, weights, preparation.transform(held_x), kept_levels)


def check_choices(values: Mapping[str, Iterable[Any]], task: Task) -> None:
    """Refuse a space's [prepare] values if they do not fit the task."""
    if task == "regression" and (asked := [how for how in values.get("balance", ()) if how != "none"]):
        raise InputError(
            f'balance = "{asked[0]}" evens out classes, but this target is a number to regress. '
            "Remove balance from [prepare], or give --task if the target holds classes."
        )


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
