"""Noticing that new rows are unlike the training rows. A model keeps summaries for this, and no rows.

A change is named only if it is both large and beyond chance, so that neither a short file nor a long one raises
false alarms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from objectives.table.schema import Feature, Schema
from objectives.wording import listed, quoted
from spaces.annotations import JsonObject

LEAST_ROWS = 10
MOST_ROWS = 4000
MOST_CELLS = 1_000_000
CHANCE = 0.001
"""This bounds the chance that some column of an unchanged table passes one of the tests."""
LARGE_SHIFT = 0.25
"""A column has moved if this share of its rows would have to change."""
LARGE_ODDS_RATIO = 2.5
LEVELS = np.linspace(0.05, 0.95, 19)
COMMON_CATEGORIES = 20
MOST_NAMED = 20


@dataclass(frozen=True)
class Summary:
    """This describes one feature in a sample of the training rows."""

    rows: int
    filled: int
    zeros: int = 0
    quantiles: list[float] = field(default_factory=list)
    """These are at `LEVELS` and leave out zeros, which stay zero in any unit."""
    common: list[list[int]] = field(default_factory=list)
    """Each is a category's position and its count."""
    singles: int = 0
    """Categories that came once show how often a new row will bring a new one."""
    weighted: "Summary | None" = None
    """After `--weight`, new rows may be like the rows as they were given or as they were counted. Either is right."""

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Summary":
        return cls(**{**saved, "weighted": cls.from_json(saved["weighted"]) if saved.get("weighted") else None})


@dataclass(frozen=True)
class Flagged:
    """This gives the share of rows whose probability is at or above a decision threshold."""

    cut: float
    shares: list[float]
    """With `--weight` there are two: by rows, and by weight."""
    rows: int


@dataclass(frozen=True)
class Reference:
    """New rows are compared with this. It is empty for a model that was saved without it."""

    summaries: Sequence[Summary] = ()
    flagged: Flagged | None = None
    """It is taken from out-of-fold predictions."""

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Reference":
        flagged = Flagged(**saved["flagged"]) if saved.get("flagged") else None
        return cls(list(map(Summary.from_json, saved.get("summaries", ()))), flagged)


def summarise(x: np.ndarray, schema: Schema, weights: np.ndarray | None = None) -> list[Summary]:
    random, count = np.random.default_rng(0), min(len(x), _sample_rows(schema))
    plain = list(map(_summary, schema.features, x[random.choice(len(x), count, replace=False)].T))
    if weights is None:
        return plain
    weighted = map(_summary, schema.features, x[random.choice(len(x), count, p=weights / weights.sum())].T)
    return [replace(own, weighted=other) for own, other in zip(plain, weighted, strict=True)]


def _sample_rows(schema: Schema) -> int:
    return min(MOST_ROWS, max(200, MOST_CELLS // len(schema.features)))


def _summary(feature: Feature, cells: np.ndarray) -> Summary:
    values = cells[~np.isnan(cells)]
    if feature.levels:
        counts = np.bincount(values.astype(int))
        commonest = np.argsort(-counts, kind="stable")[:COMMON_CATEGORIES].tolist()
        common = [[position, int(counts[position])] for position in commonest]
        return Summary(len(cells), len(values), common=common, singles=int((counts == 1).sum()))
    if not feature.is_number:  # Dates are expected to move on.
        return Summary(len(cells), len(values))
    others = np.sort(values[values != 0])
    quantiles = others[(LEVELS * len(others)).astype(int)].tolist() if len(others) >= LEAST_ROWS else []
    return Summary(len(cells), len(values), len(values) - len(others), quantiles)


class ColumnDrift:
    """Keeps an even sample of the rows that it is given, however many they are, and compares it at the end."""

    def __init__(self, schema: Schema, summaries: Sequence[Summary]) -> None:
        self.schema, self.summaries = schema, summaries
        self.sample, self.keys = np.empty((0, len(schema.features))), np.empty(0)
        self.random = np.random.default_rng(0)

    def add(self, x: np.ndarray) -> None:
        most, keys = _sample_rows(self.schema), self.random.random(len(x))
        new = _lowest(keys, most)
        keys = np.concatenate([self.keys, keys[new]])
        kept = _lowest(keys, most)
        self.sample, self.keys = np.concatenate([self.sample, x[new]])[kept], keys[kept]

    def notes(self) -> list[str]:
        if len(self.sample) < LEAST_ROWS:
            return []
        surprise = math.log(2 * len(self.schema.features) / CHANCE)
        changes: dict[str, str] = {}
        for feature, summary, cells in zip(self.schema.features, self.summaries, self.sample.T, strict=False):
            values, forms = cells[~np.isnan(cells)], filter(None, (summary, summary.weighted))
            found = [_change(feature, form, values, len(cells), surprise) for form in forms]
            if all(found) and (change := found[0]):
                changes.setdefault(quoted(feature.column), change)
        notes = [f"Drift: {column} {change}." for column, change in list(changes.items())[:MOST_NAMED]]
        others = list(changes)[MOST_NAMED:]
        return notes + [f"Drift: these have changed too: {listed(others, 200)}."] * bool(others)


class Drift:
    """Watches the columns and the share of flagged rows. That is counted at the saved cut, whatever `--cut` says."""

    def __init__(self, schema: Schema, reference: Reference) -> None:
        self.columns, self.expected = ColumnDrift(schema, reference.summaries), reference.flagged
        self.flagged = self.rows = 0

    def add(self, x: np.ndarray, probabilities: np.ndarray | None) -> None:
        self.columns.add(x)
        if self.expected and probabilities is not None:
            self.flagged += int((probabilities >= np.float64(self.expected.cut)).sum())
            self.rows += len(x)

    def notes(self) -> list[str]:
        return self.columns.notes() + (_flagged_notes(self.expected, self.flagged, self.rows) if self.expected else [])


def _flagged_notes(expected: Flagged, flagged: int, rows: int) -> list[str]:
    now = flagged / max(rows, 1)
    for then in expected.shares:
        odds = sorted((then * (1 - now), now * (1 - then)))
        is_large = odds[1] > LARGE_ODDS_RATIO * odds[0]
        if rows < LEAST_ROWS or not is_large or _surprise(then, expected.rows, now, rows) < math.log(2 / CHANCE):
            return []
    return [
        f"Drift: the model flags {now:.1%} of these rows, against {expected.shares[-1]:.1%} in training. "
        "Check the columns or, if the rows have really changed, use `refit`."
    ]


def _lowest(keys: np.ndarray, most: int) -> np.ndarray | slice:
    return np.argpartition(keys, most)[:most] if len(keys) > most else slice(None)


def _change(feature: Feature, summary: Summary, values: np.ndarray, rows: int, surprise: float) -> str | None:
    then, now = summary.filled / summary.rows, len(values) / rows
    if now < (1 - LARGE_SHIFT) * then and _surprise(then, summary.rows, now, rows) > surprise:
        return f"is blank in {1 - now:.0%} of the rows, against {1 - then:.0%} in training"
    if not len(values) or not summary.filled:
        return None
    if feature.levels:
        return _category_change(feature, summary, values, surprise)
    return _number_change(summary, values, surprise) if feature.is_number else None


def _category_change(feature: Feature, summary: Summary, values: np.ndarray, surprise: float) -> str | None:
    counts = np.bincount(values.astype(int) + 1, minlength=len(feature.levels) + 1)  # An unseen category is -1.
    then, now = summary.singles / summary.filled, counts[0] / len(values)
    if now > then + LARGE_SHIFT / 2 and _surprise(then, summary.filled, now, len(values)) > surprise:
        return f"has a category that training never saw in {now:.0%} of its cells, so some may have been renamed"
    for position, count in summary.common:
        then, now = count / summary.filled, counts[position + 1] / len(values)
        if _has_shifted(then, summary.filled, now, len(values), surprise):
            return f"is {quoted(feature.levels[position])} in {now:.0%} of its cells, against {then:.0%} in training"
    return None


def _number_change(summary: Summary, values: np.ndarray, surprise: float) -> str | None:
    others = np.sort(values[values != 0])
    then, now = summary.zeros / summary.filled, 1 - len(others) / len(values)
    if _has_shifted(then, summary.filled, now, len(values), surprise):
        return f"is 0 in {now:.0%} of its cells, against {then:.0%} in training"
    if not len(others) or not summary.quantiles:
        return None
    quantiles = np.array(summary.quantiles)
    slack = 1e-6 * np.abs(quantiles)  # A value that was saved in single precision has not moved.
    below, up_to = np.searchsorted(others, [quantiles - slack, quantiles + slack]) / len(others)
    shares = np.clip(LEVELS, below, up_to)
    furthest = np.abs(shares - LEVELS).argmax()
    if not _has_shifted(LEVELS[furthest], summary.filled - summary.zeros, shares[furthest], len(others), surprise):
        return None
    new = others[(LEVELS * len(others)).astype(int)]
    return (
        f"has moved: most of its values are from {new[1]:.6g} to {new[-2]:.6g}, "
        f"against {quantiles[1]:.6g} to {quantiles[-2]:.6g} in training. Check its unit"
    )


def _has_shifted(then: float, rows_then: int, now: float, rows_now: int, surprise: float) -> bool:
    return abs(now - then) > LARGE_SHIFT and _surprise(then, rows_then, now, rows_now) > surprise


def _surprise(then: float, rows_then: int, now: float, rows_now: int) -> float:
    """Return the log likelihood ratio of two shares against one. By chance it passes s about once in exp(s)."""
    pooled = (then * rows_then + now * rows_now) / (rows_then + rows_now)
    return rows_then * _divergence(then, pooled) + rows_now * _divergence(now, pooled)


def _divergence(share: float, other: float) -> float:
    return sum(own * math.log(own / theirs) for own, theirs in ((share, other), (1 - share, 1 - other)) if own > 0)
