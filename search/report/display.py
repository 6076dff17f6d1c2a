"""Numbers and cells in the form that the page holds them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from objectives.table.schema import Feature, Schema
from objectives.wording import counted

MISSING = "(missing)"

Figures = dict[str, Any]
"""What a template or a script is given for one part of the page."""


def readable(schema: Schema) -> Schema:
    """With names that explain themselves. A table with no header has positions, which would pass for values."""
    prefix = "" if schema.named else "column "
    features = tuple(
        replace(feature, name=prefix + (f"{feature.date} (days since 1970)" if feature.part == "day" else feature.name))
        for feature in schema.features
    )
    return replace(schema, features=features, target=prefix + schema.target)


def plotted(values: ArrayLike) -> list:
    """Nested lists for JSON, with as many digits as a plot needs and None where there is no number."""
    array = np.asarray(values, dtype=float)
    if array.ndim > 1:
        return [plotted(row) for row in array]
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in array.tolist()]


def short(value: float, digits: int = 4, grouped: bool = False) -> str:
    """Thousands are grouped from 10,000 up, or always if `grouped`, so that a year has no comma."""
    if not math.isfinite(value):
        return ""
    comma = "," if grouped or abs(value) >= 1e4 else ""
    return f"{value:{comma}.0f}" if 10**digits - 1 <= abs(value) < 1e15 else f"{value + 0.0:{comma}.{digits}g}"


def alike(values: Iterable[float], digits: int = 4, missing: str = MISSING) -> list[str]:
    """Numbers that stand together, in one format."""
    values = list(values)
    grouped = any(abs(value) >= 1e4 for value in values)
    return [short(value, digits, grouped) or missing for value in values]


def cell(feature: Feature, value: float) -> str:
    if math.isnan(value):
        return MISSING
    if feature.text:
        return f"a text of {counted(int(value), 'word')}"
    if feature.levels:
        return feature.levels[int(value)] if value >= 0 else "(a new value)"
    return f"{short(value, 6)} {feature.unit}".rstrip()


def thinned(count: int, most: int) -> np.ndarray:
    """At most `most` positions of a ranking: its leaders, then evenly through the rest."""
    if count <= most:
        return np.arange(count)
    return np.concatenate([np.arange(most // 4), np.linspace(most // 4, count - 1, most - most // 4).astype(int)])
