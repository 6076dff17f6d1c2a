"""Whether shuffled folds flatter a score, measured with a small forest on a bounded sample of the rows."""

from dataclasses import dataclass

import numpy as np

from objectives.table.meaning.target import Target
from objectives.table.split.split import Comparison

ROWS, MOST_ROWS, ROWS_OF_THE_RARER_CLASS = 1_800, 8_000, 100
MOST_COLUMNS = 60
TREES = 12
LEAF_IN_TIME = 4
"""With smaller leaves, the noise of the last few rows is carried into the whole future and passes for drift."""
FOLDS = 3
STRETCHES = 36
LEAST_GROUPS = 100
LEAST_RATIO = 1.15
"""Shuffled folds flatter if the squared error under the strict split is this many times theirs."""
LEAST_STANDARD_ERRORS = 2.5
LUCK_OF_A_FIT = 6.0
"""Two fits of independent rows differ by up to this over the root of the rows scored. It was set by simulation."""


@dataclass(frozen=True)
class Measured:
    comparison: Comparison
    units: np.ndarray
    """Rows of one unit are not independent evidence."""

    @property
    def ratio(self) -> float:
        shuffled, strict = self._errors()
        return float(strict.sum() / max(shuffled.sum(), 1e-9 * strict.sum(), np.finfo(float).tiny))

    @property
    def flatters(self) -> bool:
        shuffled, strict = self._errors()
        gains = np.bincount(np.unique(self.units, return_inverse=True)[1], strict - shuffled)
        # A few groups differ widely in how much they gain, so a large ratio needs fewer standard errors.
        needed = LEAST_STANDARD_ERRORS if self.ratio < 2 else LEAST_STANDARD_ERRORS - 1
        beyond_luck = gains.mean() * np.sqrt(len(gains)) > needed * gains.std()
        return bool(beyond_luck and self.ratio >= max(LEAST_RATIO, 1 + LUCK_OF_A_FIT / np.sqrt(len(strict))))

    def _errors(self) -> tuple[np.ndarray, np.ndarray]:
        both = self.comparison
        return _squared_errors(both.y, both.shuffled), _squared_errors(both.y, both.strict)


def _residuals(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """These have a column for each class of a multiclass task, and otherwise one."""
    return (y - predictions)[:, None] if predictions.ndim == 1 else np.eye(predictions.shape[1])[y] - predictions


def _squared_errors(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.square(_residuals(y, predictions)).sum(axis=1)


def _with_group_effect(y: np.ndarray, predictions: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Adds what a group's other rows say. A search learns that from a category, but a small forest hardly does."""
    residuals = _residuals(y, predictions)
    totals = np.column_stack([np.bincount(group, column) for column in residuals.T])
    effect = (totals[group] - residuals) / np.bincount(group)[group, None]
    trust = np.clip((effect * residuals).sum() / (np.square(effect).sum() or 1), 0, 1)
    return predictions + trust * effect.reshape(predictions.shape)


class QuickFit:
    """A forest memorises as readily as anything that a search will try. Its seeds are fixed, whatever the run's."""

    def __init__(self, x: np.ndarray, target: Target, rows: np.ndarray) -> None:
        """Only `rows` are drawn from."""
        self.x, self.target, self.rows = x, target, rows
        rarer_share = target.counts.min() / len(target.y) if target.task == "binary" else 1.0
        self.size = int(np.clip(ROWS_OF_THE_RARER_CLASS / rarer_share, ROWS, MOST_ROWS))

    def in_time(self, times: np.ndarray) -> Measured | None:
        """Later blocks are scored twice: by a model of the past, and by one that also saw other rows of the block."""
        random = np.random.default_rng(0)
        rows = self._stretches(times)
        edges = np.quantile(times[rows], np.arange(1, FOLDS + 1) / (FOLDS + 1), method="lower")
        block = np.searchsorted(edges, times[rows])
        columns, parts = np.arange(self.x.shape[1]), []
        for later in np.unique(block)[1:]:
            past = random.permutation(rows[block < later])
            scored = random.permutation(rows[block == later])
            if len(scored) < 2:
                continue
            first, second = np.array_split(scored, 2)
            # All three models get as many rows, so that only the split differs.
            shuffled = [
                self._predict(
                    np.concatenate([seen[: len(past) // 2], past])[: len(past)], unseen, columns, LEAF_IN_TIME
                )
                for seen, unseen in ((second, first), (first, second))
            ]
            parts.append((scored, np.concatenate(shuffled), self._predict(past, scored, columns, LEAF_IN_TIME)))
        return self._measured(parts, np.arange(len(times))) if parts else None

    def in_groups(self, groups: np.ndarray, columns: np.ndarray, group_is_input: bool = False) -> Measured:
        """Every row is scored twice: by a model that saw other rows of its group, and by one that saw none."""
        random = np.random.default_rng(0)
        place = random.permutation(groups.max() + 1)[groups]
        rows = self._whole_groups(place)
        group = np.unique(place[rows], return_inverse=True)[1]
        # Groups are dealt out by their mean target, or with few of them even a constant would seem to be flattered.
        rank = (np.bincount(group, self.target.y[rows]) / np.bincount(group)).argsort(kind="stable").argsort()
        by_group = ((rank + rank // FOLDS) % FOLDS)[group]
        by_row = random.permutation(len(rows)) % FOLDS
        shuffled = self._cross_predict(rows, by_row, columns)
        if group_is_input:
            shuffled = _with_group_effect(self.target.y[rows], shuffled, group)
            shuffled = shuffled if self.target.task == "regression" else shuffled.clip(0, 1)
        return self._measured([(rows, shuffled, self._cross_predict(rows, by_group, columns))], groups)

    def _stretches(self, times: np.ndarray) -> np.ndarray:
        """Rows that were drawn one by one would lose the close neighbours that shuffled folds profit from."""
        rows = np.random.default_rng(0).permutation(self.rows)
        rows = rows[np.argsort(times[rows], kind="stable")]
        return np.concatenate([part[: self.size // STRETCHES] for part in np.array_split(rows, STRETCHES)])

    def _whole_groups(self, place: np.ndarray) -> np.ndarray:
        """The groups with the first places. Large ones are thinned, so that there is room for enough of them."""
        enough = np.searchsorted(np.bincount(place[self.rows]).cumsum(), self.size)
        rows = self.rows[place[self.rows] <= max(enough, LEAST_GROUPS)]
        return np.random.default_rng(0).permutation(rows)[: self.size]

    def _cross_predict(self, rows: np.ndarray, fold_of: np.ndarray, columns: np.ndarray) -> np.ndarray:
        parts = [self._predict(rows[fold_of != fold], rows[fold_of == fold], columns) for fold in np.unique(fold_of)]
        return np.concatenate(parts)[np.argsort(np.argsort(fold_of, kind="stable"))]

    def _predict(self, training: np.ndarray, scored: np.ndarray, columns: np.ndarray, leaf: int = 1) -> np.ndarray:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        columns = columns[:: len(columns) // (MOST_COLUMNS + 1) + 1]
        x = _standardised(self.x[np.ix_(np.concatenate([training, scored]), columns)])
        known, new, y = x[: len(training)], x[len(training) :], self.target.y[training]
        settings = {
            "n_estimators": TREES,
            "max_features": min(len(columns), 8),
            "min_samples_leaf": leaf,
            "random_state": 0,
        }
        if self.target.task == "regression":
            centre, scale = y.mean(), y.std() or 1.0
            return centre + scale * ExtraTreesRegressor(**settings).fit(known, (y - centre) / scale).predict(new)
        forest = ExtraTreesClassifier(**settings).fit(known, y)
        shares = np.zeros((len(scored), len(self.target.labels)))
        shares[:, forest.classes_] = forest.predict_proba(new)
        return shares[:, 1] if self.target.task == "binary" else shares

    def _measured(self, parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]], units: np.ndarray) -> Measured:
        scored, shuffled, strict = map(np.concatenate, zip(*parts, strict=True))
        return Measured(Comparison(self.target.y[scored], shuffled, strict), units[scored])


def _standardised(x: np.ndarray) -> np.ndarray:
    """Each column from 0 to 1, which float32 can hold whatever its unit or offset. A missing value lies below."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    return np.nan_to_num((x / 2 - low / 2) / np.where(high > low, high / 2 - low / 2, 1), nan=-0.2).astype(np.float32)
