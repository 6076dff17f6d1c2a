"""The table's columns: how each differs between the classes, and how they go together."""

import numpy as np

from search.report.bins import Bins, bin_categories, bin_column, bin_numbers
from search.report.budget import Budget
from search.report.display import Figures, alike, plotted
from search.report.examples import MOST_GROUPS, Examples
from search.report.privacy import FEWEST_ROWS, without_small_counts

MOST_COLUMNS, MOST_CORRELATED = 60, 14
SECONDS = 0.04


def columns(examples: Examples, budget: Budget) -> Figures:
    """Those that say most about the target by themselves come first."""
    budget.require(SECONDS)
    features, classes = examples.schema.features, _classes(examples)
    is_multiclass = examples.schema.task == "multiclass"
    strengths = examples.strengths(examples.by_class(examples.y) if is_multiclass else examples.y[None])
    order = list(strengths)[:MOST_COLUMNS]
    numeric = [column for column in order if not (features[column].levels or features[column].text)][:MOST_CORRELATED]
    return {
        "total": len(features),
        "classes": classes.labels,
        "class_rows": without_small_counts(classes.counts),
        "columns": [_column(examples, column, classes, strengths[column]) for column in order],
        "correlated": [features[column].name for column in numeric],
        "correlations": plotted(_correlations(examples.x[:, numeric])) if len(numeric) > 1 else [],
    }


def _classes(examples: Examples) -> Bins:
    """A number to regress is cut into thirds."""
    if examples.schema.labels:
        return bin_categories(examples.y, examples.schema.labels, MOST_GROUPS)
    return bin_numbers(examples.y, 3)


def _column(examples: Examples, column: int, classes: Bins, strength: float) -> Figures:
    feature, values = examples.schema.features[column], examples.x[:, column]
    # A small table gets fewer bins, or most of them would be too small to show.
    most = 12 if feature.levels else int(np.clip(np.median(classes.counts) // 12, 4, 16))
    bins = bin_column(feature, values, most, even=True)
    counts = classes.crossed(bins).counts.reshape(len(classes.labels), -1)
    if feature.levels or feature.text:
        typical = [bins.labels[own.argmax()] if own.max() >= FEWEST_ROWS else "" for own in counts]
    else:
        typical = alike(classes.means(values, FEWEST_ROWS), missing="")
    return {
        "name": feature.name,
        "is_category": bool(feature.levels or feature.text),
        "strength": f"{strength:.0%}",
        "typical": typical,
        "bins": bins.labels,
        "counts": without_small_counts(counts),
    }


def _correlations(x: np.ndarray) -> np.ndarray:
    """Pearson's, each over the rows that have both numbers."""
    known = (~np.isnan(x)).astype(float)
    with np.errstate(all="ignore"):
        centred = np.nan_to_num(x - np.nansum(x, axis=0) / known.sum(axis=0))
        rows, sums = known.T @ known, centred.T @ known
        variation = (centred**2).T @ known - sums**2 / rows
        correlations = (centred.T @ centred - sums * sums.T / rows) / np.sqrt(variation * variation.T)
    return np.where(rows >= FEWEST_ROWS, correlations, np.nan)
