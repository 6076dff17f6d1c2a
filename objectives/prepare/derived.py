"""Inputs made from the table's own columns, as a saved model computes them. `deriving` chooses them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from objectives.prepare.categories import Lookup
from spaces.annotations import JsonObject

OPERATORS = {"-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True)
class Pair:
    """The difference, product or ratio of two numbers."""

    columns: tuple[int, int]
    operator: str
    low: float = -np.inf
    high: float = np.inf
    """The result is held between `low` and `high`, since a ratio's extremes would rule a linear model."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            values = OPERATORS[self.operator](*(x[:, column] for column in self.columns))
        return np.where(np.isfinite(values), values.clip(self.low, self.high), np.nan)

    def names(self, names: Sequence[str]) -> list[str]:
        return [f" {self.operator} ".join(names[column] for column in self.columns)]


@dataclass(frozen=True, eq=False)
class Cross:
    """The target's means, and then the count of rows, for each combination of values. One column is a cross too."""

    columns: tuple[int, ...]
    values: tuple[np.ndarray, ...]
    """Each column's values in the training rows, sorted."""
    lookup: Lookup

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.lookup(cross_codes(x, self.columns, self.values))

    @property
    def width(self) -> int:
        return self.lookup.table.shape[1]

    def names(self, names: Sequence[str]) -> list[str]:
        name = " x ".join(names[column] for column in self.columns)
        return [f"{name} (target mean)"] * (self.width - 1) + [f"{name} (count)"]


def cross_codes(x: np.ndarray, columns: Sequence[int], values: Sequence[np.ndarray]) -> np.ndarray:
    """A number for each row's combination. Missing and unknown values share the place after a column's own."""
    codes = np.zeros(len(x), dtype=np.intp)
    for column, known in zip(columns, values, strict=True):
        cells = np.ascontiguousarray(x[:, column])
        places = np.searchsorted(known, cells)
        places[np.append(known, np.nan)[places] != cells] = len(known)
        codes = codes * (len(known) + 1) + places
    return codes


@dataclass(frozen=True, eq=False)
class Derived:
    pairs: tuple[Pair, ...] = ()
    crosses: tuple[Cross, ...] = ()

    def blocks(self, x: np.ndarray) -> list[np.ndarray]:
        return [*(pair(x) for pair in self.pairs), *(cross(x) for cross in self.crosses)]

    @property
    def parents(self) -> list[tuple[int, ...]]:
        """For each derived column, the table's columns that it is made of."""
        crossed = [cross.columns for cross in self.crosses for _ in range(cross.width)]
        return [*(pair.columns for pair in self.pairs), *crossed]

    def names(self, names: Sequence[str]) -> list[str]:
        inputs: list[Pair | Cross] = [*self.pairs, *self.crosses]
        return [name for one in inputs for name in one.names(names)]

    def to_json(self) -> JsonObject:
        crosses = [
            {"columns": one.columns, "values": [own.tolist() for own in one.values], "lookup": one.lookup.to_json()}
            for one in self.crosses
        ]
        return {"pairs": [asdict(pair) for pair in self.pairs], "crosses": crosses}

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Derived":
        pairs = [Pair(**{**own, "columns": tuple(own["columns"])}) for own in saved.get("pairs", ())]
        crosses = [
            Cross(tuple(own["columns"]), tuple(map(np.array, own["values"])), Lookup.from_json(own["lookup"]))
            for own in saved.get("crosses", ())
        ]
        return cls(tuple(pairs), tuple(crosses))
