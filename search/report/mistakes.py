"""Where the out-of-fold errors are: over pairs of columns, and in the worst rows."""

import numpy as np

from search.report.bins import MOST_CROSSED, bin_column, heat_maps
from search.report.budget import Budget
from search.report.display import Figures, alike, cell
from search.report.examples import Examples
from search.report.privacy import FEWEST_ROWS

WORST_COLUMNS = 30
TEXT_CHARACTERS = 200
SECONDS = 0.04


def mistakes(examples: Examples, shows_rows: bool, budget: Budget) -> Figures:
    """Columns are in the order of how much they say about the errors."""
    budget.require(SECONDS)
    features, order = examples.schema.features, examples.columns_by_errors[:WORST_COLUMNS]
    bins = {features[own].name: bin_column(features[own], examples.x[:, own], 6) for own in order[:MOST_CROSSED]}
    worst = examples.worst if shows_rows else examples.worst[:0]
    cells = zip(*(_cells(examples, worst, column) for column in order), strict=True)
    return {
        "is_rate": bool(examples.schema.labels),
        "heat": heat_maps(bins, examples.errors, FEWEST_ROWS),
        "id_column": next(iter(examples.ids), None),
        "columns": [features[column].name for column in order],
        "worst": [{**examples.about(row), "cells": own} for row, own in zip(worst, cells, strict=True)],
    }


def _cells(examples: Examples, rows: np.ndarray, column: int) -> list[str]:
    feature, values = examples.schema.features[column], examples.x[rows, column]
    if feature.text:
        return [text[:TEXT_CHARACTERS] for text in examples.texts.cells(values)]
    return [cell(feature, value) for value in values] if feature.levels else alike(values, 6)
