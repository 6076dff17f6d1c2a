"""What scoring needs of each row besides its label: its weight, and any columns that the metric asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from objectives.table.read.cells import Cells, as_text
from objectives.table.read.numbers import parse_numbers
from objectives.targets import Targets
from objectives.wording import counted, quoted
from spaces.errors import InputError


@dataclass(frozen=True)
class Weighing:
    name: str | None = None
    """This is the column that the weights came from."""
    weights: np.ndarray | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def read(
        cls, cells_of: Callable[[str], Cells], weight: str | None, names: Sequence[str], decimal: str, na: Sequence[str]
    ) -> "Weighing":
        """A metric gets a column as numbers or, if it holds anything else, as text."""
        columns = {}
        for name in names:
            numbers = parse_numbers(cells_of(name), decimal, na)
            columns[name] = np.asarray(as_text(cells_of(name))).astype(str) if numbers.unread else numbers.values
        return cls(weight, None if weight is None else parse_numbers(cells_of(weight), decimal, na).values, columns)

    def only(self, rows: np.ndarray) -> "Weighing":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Weighing(self.name, None if self.weights is None else self.weights[rows], columns)

    def checked(self, where: str) -> "Weighing":
        if (weights := self.weights) is None:
            return self
        about, remedy = f"The weight in {quoted(self.name)}", "Give every row with a label a number of 0 or more."
        if missing := int(np.isnan(weights).sum()):
            raise InputError(f"{about} is missing or not a number in {counted(missing, 'row')} of {where}. {remedy}")
        if negative := int((weights < 0).sum()):
            raise InputError(f"{about} is negative in {counted(negative, 'row')} of {where}. {remedy}")
        if not weights.any():
            raise InputError(f"{about} is 0 in every row of {where}. Give some rows a weight, or name another column.")
        return self

    def applied_to(self, targets: Targets, labels: Sequence[str]) -> Targets:
        """Refuse weights that leave a class or a fold with nothing to count."""
        if (weights := self.weights) is not None:
            about = f"The weight in {quoted(self.name)} is 0 in every row"
            if labels and not (by_class := np.bincount(targets.y, weights, len(labels))).all():
                label = quoted(labels[int(by_class.argmin())])
                raise InputError(f"{about} of the class {label}. Give those rows a weight, or leave them out.")
            splits = range(targets.splits)
            if not all(weights[rows].any() for rows in (*targets.held_rows, *map(targets.training_rows, splits))):
                raise InputError(f"{about} of one fold. Leave the rows of weight 0 out, or give fewer --folds.")
        return replace(targets, weights=weights, columns=self.columns)

    def describe(self, targets: Targets) -> list[str]:
        if (weights := self.weights) is None:
            return []
        what = f"Weights: {self.name}, from {weights.min():.4g} to {weights.max():.4g}, {weights.sum():,.7g} in all"
        mean = np.average(targets.y, weights=weights)
        by_task = {
            "binary": f"; by weight, {100 * mean:.3g}% are positive",
            "regression": f"; the weighted mean is {mean:.4g}",
        }
        return [what + by_task.get(targets.task, "")]
