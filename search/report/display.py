"""Numbers and cells in the form that the page holds them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from objectives.table.schema import Feature, Schema

MISSING = "(missing)"
FEWEST_AVERAGED = 5
"""A mean of fewer rows is mostly noise, and comes close to showing a row."""


def readable(schema: Schema) -> Schema:
    """With names that explain themselves. A table with no header has positions, which would pass for values."""
    prefix = "" if schema.named else "column "
    features = tuple(
        replace(feature, name=prefix + (f"{feature.date} (days since 1970)" if feature.part == "day" else feature.name))
        for feature in schema.features
    )
    return replace(schema, features=features, target=prefix + schema.target)


def plotted(values: Any) -> list:
    """Nested lists for JSON, with as many digits as a plot needs and None where there is no number."""
    array = np.asarray(values, dtype=float)
    if array.ndim > 1:
        return [plotted(row) for row in array]
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in array.tolist()]


def short(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def cell(feature: Feature, value: float) -> str:
    if math.isnan(value):
        return MISSING
    return feature.levels[int(value)] if feature.levels else short(value, 6)


def thinned(count: int, most: int) -> np.ndarray:
    """At most `most` positions of a ranking: its leaders, then evenly through the rest."""
    if count <= most:
        return np.arange(count)
    return np.concatenate([np.arange(most // 4), np.linspace(most // 4, count - 1, most - most // 4).astype(int)])
