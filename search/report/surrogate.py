"""An approximate explanation that needs no model: a table of effects, fitted to the out-of-fold predictions.

It serves where there is no time to load or fit a model. It never sees a row's label, so it cannot memorise one.
"""

from itertools import combinations

import numpy as np

from search.report.bins import Bins, bin_column
from search.report.examples import Examples

SECONDS = 0.08
MOST_COLUMNS, MOST_BINS, MOST_LEVELS = 20, 12, 30
PAIRED_COLUMNS, BINS_A_PAIR, ROWS_FOR_PAIRS = 4, 5, 400
PENALTY = 2.0
"""A ridge penalty, in rows. It shares an effect evenly between columns that say the same."""

Term = tuple[tuple[int, ...], Bins]


class Surrogate:
    """An effect for each bin of the strongest columns, and then for each cell of the strongest pairs."""

    def __init__(self, examples: Examples) -> None:
        self.examples, rows = examples, len(examples.y)
        self.in_log_odds = examples.schema.task == "binary"
        outputs = (log_odds(examples.scores) if self.in_log_odds else examples.scores).reshape(rows, -1)
        series = examples.by_class(examples.called) if outputs.shape[1] > 1 else outputs.T
        columns = list(examples.strengths(series))[: int(np.clip(rows // 25, 3, MOST_COLUMNS))]
        self.base = outputs.mean(axis=0)
        self.effects: list[tuple[Term, np.ndarray]] = []
        most = int(np.clip(rows // 50, 3, MOST_BINS))
        rest = self._fit([((column,), self._bins(column, most)) for column in columns], outputs - self.base)
        if rows >= ROWS_FOR_PAIRS and len(columns) > 1:
            coarse = {column: self._bins(column, BINS_A_PAIR, BINS_A_PAIR) for column in columns[:PAIRED_COLUMNS]}
            rest = self._fit([((a, b), coarse[a].crossed(coarse[b])) for a, b in combinations(coarse, 2)], rest)
        self.fidelity = float(1 - rest.var(axis=0).sum() / (outputs.var(axis=0).sum() or 1))

    @property
    def method(self) -> str:
        return (
            "Approximate values, from a simpler model of the out-of-fold predictions "
            f"that explains {self.fidelity:.0%} of their variance"
        )

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(positions), len(self.base), self.examples.x.shape[1] + 1))
        shares[:, :, -1] = self.base
        for (columns, bins), effects in self.effects:
            for column in columns:
                shares[:, :, column] += effects[bins.index[positions]] / len(columns)
        return shares

    def _bins(self, column: int, most: int, most_levels: int = MOST_LEVELS) -> Bins:
        feature = self.examples.schema.features[column]
        return bin_column(feature, self.examples.x[:, column], most_levels if feature.levels else most)

    def _fit(self, terms: list[Term], outputs: np.ndarray) -> np.ndarray:
        """Adds the terms' effects, and returns what they leave unexplained."""
        design = np.hstack([np.eye(len(bins.labels), dtype=np.float32)[bins.index] for _, bins in terms])
        solved = np.linalg.solve(design.T @ design + PENALTY * np.eye(design.shape[1]), design.T @ outputs)
        starts = np.cumsum([len(bins.labels) for _, bins in terms])[:-1]
        for term, effects in zip(terms, np.split(solved, starts), strict=True):
            effects = effects - effects[term[1].index].mean(axis=0)
            self.effects.append((term, effects))
            outputs = outputs - effects[term[1].index]
        return outputs


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """A forest can give exactly 0 or 1, which is taken as half of the nearest distance that any row has from them."""
    distances = np.minimum(probabilities, 1 - probabilities)
    margin = max(1e-12, distances[distances > 0].min(initial=0.02) / 2)
    inside = np.clip(probabilities, margin, 1 - margin)
    return np.log(inside / (1 - inside))
