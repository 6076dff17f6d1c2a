"""The table's columns: how each differs between the classes, and how they go together."""

from typing import Any

import numpy as np

from search.report.bins import Bins, bin_categories, bin_column, bin_numbers
from search.report.budget import Budget
from search.report.display import FEWEST_AVERAGED, plotted, short
from search.report.subject import MOST_GROUPS, Examples

MOST_COLUMNS, MOST_CORRELATED = 60, 14
SECONDS_A_COLUMN = 4e-4


def columns(examples: Examples, budget: Budget) -> dict[str, Any]:
    """Those that say most about the target by themselves come first."""
    features, classes = examples.schema.features, _classes(examples)
    budget.require(len(features) * SECONDS_A_COLUMN)
    outcomes = [examples.y]
    if examples.schema.task == "multiclass":
        outcomes = [(classes.index == place).astype(float) for place in range(len(classes.labels))]
    binned = (bin_column(feature, examples.x[:, column], 8) for column, feature in enumerate(features))
    variances = np.var(outcomes, axis=1)
    strengths = np.array([list(map(bins.explained, outcomes)) for bins in binned]) @ variances / (variances.sum() or 1)
    order = np.argsort(-strengths, kind="stable")[:MOST_COLUMNS].tolist()
    numeric = [column for column in order if not features[column].levels][:MOST_CORRELATED]
    return {
        "total": len(features),
        "classes": classes.labels,
        "columns": [_column(examples, column, classes, strengths[column]) for column in order],
        "correlated": [features[column].name for column in numeric],
        "correlations": plotted(_correlations(examples.x[:, numeric])) if len(numeric) > 1 else [],
    }


def _classes(examples: Examples) -> Bins:
    """A number to regress is cut into thirds."""
    if examples.schema.labels:
        return bin_categories(examples.y, examples.schema.labels, MOST_GROUPS)
    return bin_numbers(examples.y, 3)


def _column(examples: Examples, column: int, classes: Bins, strength: float) -> dict[str, Any]:
    feature, values = examples.schema.features[column], examples.x[:, column]
    bins = bin_column(feature, values, 12 if feature.levels else 16, even=True)
    counts = classes.crossed(bins).counts.reshape(len(classes.labels), -1)
    if feature.levels:
        typical = [bins.labels[commonest] for commonest in counts.argmax(axis=1)]
    else:
        typical = [short(mean) for mean in classes.means(values, FEWEST_AVERAGED)]
    return {
        "name": feature.name,
        "is_category": bool(feature.levels),
        "strength": f"{strength:.0%}",
        "typical": typical,
        "bins": bins.labels,
        "counts": counts.tolist(),
    }


def _correlations(x: np.ndarray) -> np.ndarray:
    """Pearson's, each over the rows that have both numbers."""
    known = (~np.isnan(x)).astype(float)
    with np.errstate(all="ignore"):
        centred = np.nan_to_num(x - np.nansum(x, axis=0) / known.sum(axis=0))
        rows, sums = known.T @ known, centred.T @ known
        variation = (centred**2).T @ known - sums**2 / rows
        return (centred.T @ centred - sums * sums.T / rows) / np.sqrt(variation * variation.T)
