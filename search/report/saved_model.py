"""What the saved model shows of itself: its library's importances, and its output over a table of two columns."""

import time

import numpy as np

from objectives.learners.base import Predictor
from objectives.model.model import Model
from objectives.table.schema import Feature
from search.report.budget import Budget, import_seconds
from search.report.display import Figures, plotted, readable
from search.report.examples import Examples
from search.report.privacy import FEWEST_ROWS
from search.report.subject import Subject

BYTES_A_SECOND = 5e7
MOST_COLUMNS = 15
BOUNDARY_STEPS, BOUNDARY_POINTS = 70, 600
LIBRARY_MEASURES = {
    **dict.fromkeys(("xgboost", "lightgbm"), "Total gain of the splits on each column"),
    **dict.fromkeys(("forest", "extra-trees", "tree"), "Each column's share of the fall in impurity"),
}
LINEAR_MEASURE = "Each coefficient times its column's standard deviation; for a category, the spread of its effect"


def loaded(subject: Subject, budget: Budget) -> Model:
    if "model" not in vars(subject):
        budget.require(import_seconds() + subject.model_bytes / BYTES_A_SECOND)
    return subject.model


def importances(model: Model, examples: Examples | None) -> Figures | None:
    """The library's own, with a category's one-hot columns taken together. A blend gives its heaviest member's."""
    member, features = max(model.members, key=lambda own: own.weight), readable(model.schema).features
    family, own_names = member.candidate.family, member.preparation.names([feature.name for feature in features])
    names, inputs = np.unique(own_names, return_inverse=True)
    if (coefficients := _coefficients(member.predictor)) is not None:
        if examples is None:
            return None
        measure, values = (
            LINEAR_MEASURE,
            _linear_effects(coefficients, member.preparation.transform(examples.x), inputs),
        )
        values *= member.preparation.target.spread if member.preparation.target else 1
    elif (own := member.predictor.importances()) is not None:
        measure = LIBRARY_MEASURES.get(family, "The estimator's own importances")
        values = np.bincount(inputs, own)
    else:
        return None
    order = np.argsort(-np.abs(values), kind="stable")[:MOST_COLUMNS]
    return {
        "measure": measure + f", in the blend's heaviest member ({family})" * (len(model.members) > 1),
        "names": names[order].tolist(),
        "values": plotted(values[order]),
    }


def _coefficients(predictor: Predictor) -> np.ndarray | None:
    """Those of a linear model, built in or the user's own, as (outputs, prepared columns)."""
    own = getattr(predictor, "coefficients", getattr(getattr(predictor, "estimator", None), "coef_", None))
    return None if own is None or predictor.importances() is None else np.atleast_2d(own)


def _linear_effects(coefficients: np.ndarray, prepared: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A coefficient alone overrates a rare category or a column in small units, which move few predictions far."""
    effects = np.zeros(inputs.max() + 1)
    for column in range(len(effects)):
        own = np.flatnonzero(inputs == column)
        sign = np.sign(coefficients[0, own[0]]) if coefficients[:, own].size == 1 else 1
        effects[column] = sign * (np.nan_to_num(prepared[:, own]) @ coefficients[:, own].T).std(axis=0).mean()
    return effects


def boundary(subject: Subject, examples: Examples, budget: Budget) -> Figures:
    model, schema = loaded(subject, budget), examples.schema
    across, down = (_axis(feature, examples.x[:, column]) for column, feature in enumerate(schema.features))
    plane = np.stack(np.meshgrid(across, down), axis=-1)
    started = time.monotonic()
    model.scores(plane[0])
    budget.require((time.monotonic() - started) * len(down) / 4)  # A small call is mostly overhead.
    scores = model.scores(plane.reshape(-1, 2))
    points = min(len(examples.y), BOUNDARY_POINTS) if subject.shows_rows else 0
    shown = np.linspace(0, len(examples.y) - 1, points).astype(int)
    output = scores.astype(float)
    if scores.ndim > 1:
        hidden = np.array([label in subject.hidden_classes for label in schema.labels])
        output = np.where(hidden[scores.argmax(axis=1)], np.nan, scores.argmax(axis=1))
    return {
        "task": schema.task,
        "labels": [None if label in subject.hidden_classes else label for label in schema.labels],
        "cut": model.cut,
        "axes": [_axis_figures(*pair) for pair in zip(schema.features, (across, down), strict=True)],
        "output": plotted(output.reshape(plane.shape[:2])),
        "points": plotted([*examples.x[shown].T, examples.y[shown]]),
    }


def _axis(feature: Feature, values: np.ndarray) -> np.ndarray:
    """Rare categories and the outermost numbers are left off it. A category axis with none left shows a missing one."""
    known = np.sort(values[~np.isnan(values)])
    if feature.levels:
        common = np.flatnonzero(np.bincount(known.astype(int)) >= FEWEST_ROWS)[:BOUNDARY_STEPS]
        return common.astype(float) if len(common) else np.array([np.nan])
    tail = min(max(len(known) // 200, FEWEST_ROWS - 1), (len(known) - 1) // 2)
    low, high = (known[tail], known[-1 - tail]) if len(known) else (0.0, 0.0)
    margin = (high - low) / 10 or 1
    return np.linspace(low - margin, high + margin, BOUNDARY_STEPS)


def _axis_figures(feature: Feature, axis: np.ndarray) -> Figures:
    levels = [feature.levels[int(code)] for code in axis if not np.isnan(code)] if feature.levels else []
    return {"name": feature.name, "values": plotted(np.nan_to_num(axis)), "levels": levels}
