"""What the saved winner relies on: overall, for each kind of outcome, and for single rows."""

import time
from typing import Any

import numpy as np

from objectives.model.model import Model
from objectives.table.schema import Schema
from search.report.bins import Bins
from search.report.budget import Budget, OutOfTime
from search.report.display import cell, plotted, readable, short
from search.report.shapley import Explainer
from search.report.subject import Examples, Subject

LOADING_SECONDS, BYTES_A_SECOND = 0.6, 5e7
MOST_SECONDS, TIME_SHARE = 15.0, 0.7
LEAST_ROWS, MOST_ROWS, WORST_ROWS, SINGLE_ROWS = 24, 400, 6, 46
MOST_CELLS = 4_000_000
MOST_COLUMNS, COLUMNS_A_ROW = 15, 9
BOUNDARY_STEPS, BOUNDARY_POINTS = 70, 600
LIBRARY_MEASURES = {
    "xgboost": "Total gain of the splits on each column",
    "lightgbm": "Total gain of the splits on each column",
    "logistic": "Coefficients, on the columns as prepared for the model (their mean size, with several classes)",
    **dict.fromkeys(("forest", "extra-trees", "tree"), "Each column's share of the fall in impurity"),
}


def loaded(subject: Subject, budget: Budget) -> Model:
    if "model" not in vars(subject):
        budget.require(LOADING_SECONDS + subject.model_bytes / BYTES_A_SECOND)
    return subject.model


def importances(model: Model) -> dict[str, Any] | None:
    """The library's own. A category's one-hot columns are taken together, by their sizes."""
    member, features = model.members[0], readable(model.schema).features
    if (own := member.predictor.importances()) is None:
        return None
    sources = np.array(member.preparation.sources)
    values = np.bincount(sources, np.where(np.bincount(sources)[sources] > 1, np.abs(own), own), len(features))
    order = np.argsort(-np.abs(values), kind="stable")[:MOST_COLUMNS]
    return {
        "measure": LIBRARY_MEASURES.get(member.candidate.family, "The estimator's own importances or coefficients"),
        "names": [features[column].name for column in order],
        "values": plotted(values[order]),
    }


def contributions(model: Model, examples: Examples, shows_rows: bool, budget: Budget) -> dict[str, Any]:
    within = Budget.of(min(MOST_SECONDS, TIME_SHARE * budget.left))
    explainer, worst = Explainer(model, examples.x, examples.scores), examples.worst[: WORST_ROWS if shows_rows else 0]
    most = max(LEAST_ROWS, MOST_CELLS // (examples.x.shape[1] * examples.scores[0].size))
    rows = np.concatenate([worst, _in_turns(examples.outcomes)[: min(most, MOST_ROWS)]])
    shares = _while_in_time(explainer, examples.x[rows], within, budget)
    rows = rows[: len(shares)]
    outputs = examples.called[rows] if shares.shape[1] > 1 else np.zeros(len(rows), int)
    own, drawn = shares[np.arange(len(rows)), outputs], slice(len(worst), None)
    groups = Bins(examples.outcomes.labels, examples.outcomes.index[rows[drawn]])
    # Rare outcomes were drawn as often as common ones, so each row stands for a different number of others.
    weights = examples.outcomes.counts[groups.index] / groups.counts[groups.index]
    sizes = np.average(np.abs(shares[drawn, :, :-1]).mean(axis=1), axis=0, weights=weights)
    order = np.argsort(-sizes, kind="stable")[:MOST_COLUMNS]
    singles = list(dict(zip(rows.tolist(), range(len(rows)), strict=True)).items())[: SINGLE_ROWS if shows_rows else 0]
    return {
        "is_own": explainer.is_own,
        "unit": explainer.unit,
        "explained": len(groups.index),
        "names": [examples.schema.features[column].name for column in order],
        "sizes": plotted(sizes[order]),
        "groups": groups.labels,
        "group_rows": groups.counts.tolist(),
        "group_means": plotted([groups.means(own[drawn, column]) for column in order]),
        "swarm": _swarm(examples, rows[drawn], own[drawn], order) if shows_rows else None,
        "rows": [
            {
                **examples.about(row),
                "group": "Worst rows" if row in worst else examples.outcomes.labels[examples.outcomes.index[row]],
                **steps(examples.schema, examples.x[row], own[place]),
            }
            for row, place in singles
        ],
    }


def steps(schema: Schema, x: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
    """One row's way from the base value to its output: its largest shares, then all the others as one."""
    features, order = schema.features, np.argsort(-np.abs(shares[:-1]), kind="stable")
    largest, rest = order[:COLUMNS_A_ROW], order[COLUMNS_A_ROW:]
    names = [f"{features[column].name} = {cell(features[column], x[column])}" for column in largest]
    return {
        "base": float(shares[-1]),
        "output": short(shares.sum()),
        "names": names + [f"{len(rest):,} more"] * bool(len(rest)),
        "shares": plotted([*shares[largest], *[shares[rest].sum()] * bool(len(rest))]),
    }


def boundary(model: Model, examples: Examples, shows_rows: bool, budget: Budget) -> dict[str, Any]:
    """The model's output over the plane of a table's two columns."""
    schema = examples.schema
    across, down = (_axis(len(feature.levels), examples.x[:, column]) for column, feature in enumerate(schema.features))
    plane = np.stack(np.meshgrid(across, down), axis=-1)
    started = time.monotonic()
    model.scores(plane[0])
    budget.require((time.monotonic() - started) * len(down) / 4)  # a small call is mostly overhead
    scores = model.scores(plane.reshape(-1, 2))
    shown = np.linspace(0, len(examples.y) - 1, min(len(examples.y), BOUNDARY_POINTS) * shows_rows).astype(int)
    return {
        "task": schema.task,
        "labels": schema.labels,
        "cut": model.cut,
        "axes": [
            {"name": feature.name, "values": plotted(axis), "levels": feature.levels[: len(axis)]}
            for feature, axis in zip(schema.features, (across, down), strict=True)
        ],
        "output": plotted((scores.argmax(axis=1) if scores.ndim > 1 else scores).reshape(plane.shape[:2])),
        "points": plotted([*examples.x[shown].T, examples.y[shown]]),
    }


def _axis(levels: int, values: np.ndarray) -> np.ndarray:
    if levels:
        return np.arange(min(levels, BOUNDARY_STEPS), dtype=float)
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.005, 0.995]) if len(known) else (0.0, 0.0)
    margin = (high - low) / 20 or 1
    return np.linspace(low - margin, high + margin, BOUNDARY_STEPS)


def _in_turns(groups: Bins) -> np.ndarray:
    """Rows drawn at random from each group in turn, so that the first few already show every kind of outcome."""
    shuffled = np.random.default_rng(0).permutation(len(groups.index))
    by_group = shuffled[np.argsort(groups.index[shuffled], kind="stable")]
    turn = np.arange(len(by_group)) - (np.cumsum(groups.counts) - groups.counts)[groups.index[by_group]]
    return by_group[np.argsort(turn, kind="stable")]


def _while_in_time(explainer: Explainer, x: np.ndarray, wanted: Budget, limit: Budget) -> np.ndarray:
    """For the first rows, in growing batches: the least that is worth showing within `limit`, more within `wanted`."""
    parts, done, size = [], 0, 1
    while size > 0:
        started = time.monotonic()
        parts.append(explainer(x[done : done + size]))
        done, pace = done + size, (time.monotonic() - started) / size + 1e-9
        left = (wanted if done >= LEAST_ROWS else limit).left
        size = int(
            min(2 * size if done >= LEAST_ROWS else min(2 * size, LEAST_ROWS - done), len(x) - done, left / pace)
        )
    if done < min(LEAST_ROWS, len(x)):
        raise OutOfTime
    return np.concatenate(parts)


def _swarm(examples: Examples, rows: np.ndarray, shares: np.ndarray, order: np.ndarray) -> dict[str, Any]:
    """For each column and row: its share, its cell, and how high that stands in the column (None if no number)."""
    features, x, heights = examples.schema.features, examples.x, []
    for column in order:
        values, known = x[rows, column], np.sort(x[~np.isnan(x[:, column]), column])
        ranks = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
        heights.append(
            np.where(np.isnan(values) | bool(features[column].levels), np.nan, ranks / (2 * len(known) or 1))
        )
    return {
        "group": examples.outcomes.index[rows].tolist(),
        "shares": plotted(shares[:, order].T),
        "heights": plotted(np.round(heights, 2)),
        "cells": [[cell(features[column], value)[:60] for value in x[rows, column].tolist()] for column in order],
    }
