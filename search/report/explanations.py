"""SHAP values: overall from the saved model, and for outcomes and single rows from models that had not seen them."""

import time
from contextlib import suppress
from functools import cached_property
from typing import Protocol

import numpy as np

from objectives.table.schema import Schema
from search.report import surrogate
from search.report.bins import Bins, bin_categories
from search.report.budget import Budget, OutOfTime
from search.report.display import Figures, alike, cell, plotted, short
from search.report.examples import Examples
from search.report.fold_models import FoldModels
from search.report.privacy import FEWEST_ROWS
from search.report.saved_model import loaded
from search.report.shapley import Explainer
from search.report.subject import Subject
from search.report.surrogate import Surrogate, log_odds
from spaces.errors import InputError

MOST_SECONDS = 10.0
"""More rows are not worth a longer wait than this, for each chart."""
LEAST_ROWS, MOST_ROWS, SINGLE_ROWS = 24, 400, 40
MOST_CELLS = 4_000_000
MOST_COLUMNS, COLUMNS_A_ROW, COLOURED_LEVELS = 15, 9, 6


class RowExplainer(Protocol):
    @property
    def method(self) -> str: ...

    @property
    def in_log_odds(self) -> bool: ...

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        """The shares of these sample rows, in the form that an `Explainer` gives."""


class SavedModel:
    def __init__(self, explainer: Explainer, examples: Examples) -> None:
        self.explainer, self.examples, self.in_log_odds = explainer, examples, explainer.in_log_odds
        source = (
            "The library's own SHAP values" if explainer.is_own else "SHAP values estimated from sampled permutations"
        )
        self.method = f"{source}, for the saved model"

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        return self.explainer(self.examples.x[positions])


class Explanations:
    """Each part is exact if its budget allows and the models can be had. Otherwise the surrogate stands in."""

    def __init__(self, subject: Subject, examples: Examples) -> None:
        self.subject, self.examples = subject, examples
        most = max(LEAST_ROWS, MOST_CELLS // (examples.x.shape[1] * examples.scores[0].size))
        self.most_rows = min(most, MOST_ROWS)
        self.singles = list(dict.fromkeys([*examples.worst.tolist(), *examples.in_turns.tolist()]))[:SINGLE_ROWS]

    @cached_property
    def surrogate(self) -> Surrogate:
        return Surrogate(self.examples)

    @cached_property
    def fold_models(self) -> FoldModels | None:
        with suppress(InputError):
            return FoldModels(self.subject, self.examples)
        return None

    def overall(self, budget: Budget) -> Figures:
        examples, explainer = self.examples, self._standing_by(budget)
        rows = examples.in_turns[: self.most_rows]
        shares = explainer(rows)
        with suppress(OutOfTime, InputError):
            model = loaded(self.subject, budget)
            saved = SavedModel(Explainer(model, examples.x, examples.scores), examples)
            shares, explainer = _while_in_time(saved, rows, budget.share(0.6)), saved
        sizes = np.average(np.abs(shares[:, :, :-1]).mean(axis=1), axis=0, weights=self._weights(rows[: len(shares)]))
        order = np.argsort(-sizes, kind="stable")[:MOST_COLUMNS]
        return {**self._about(explainer, len(shares), order, "each class"), "sizes": plotted(sizes[order])}

    def by_outcome(self, budget: Budget) -> Figures:
        examples, explainer = self.examples, self._standing_by(budget)
        rows = examples.in_turns[: self.most_rows]
        shares = explainer(rows)
        with suppress(OutOfTime, InputError):
            models, folds = self._fitted(budget.share(0.4), 1)
            unseen = examples.in_turns[models.fold_of[examples.in_turns] < folds][: self.most_rows]
            shares, explainer = _while_in_time(models, unseen, budget.share(0.4)), models
            rows = unseen[: len(shares)]
        own = shares[np.arange(len(rows)), examples.called[rows] if shares.shape[1] > 1 else 0]
        sizes = np.average(np.abs(own[:, :-1]), axis=0, weights=self._weights(rows))
        order, groups = np.argsort(-sizes, kind="stable")[:MOST_COLUMNS], self._groups(rows)
        shown = np.flatnonzero(groups.counts >= FEWEST_ROWS)
        return {
            **self._about(explainer, len(rows), order, "the predicted class"),
            "groups": [groups.labels[group] for group in shown],
            "means": plotted([groups.means(own[:, column])[shown] for column in order]),
            "swarm": _swarm(examples, rows, own, order) if self.subject.shows_rows else None,
        }

    def single_rows(self, budget: Budget | None) -> list[Figures]:
        """The worst rows, then some of each outcome. With no budget their steps are left for the live page to ask."""
        examples = self.examples
        explained: list[Figures | None] = [None] * len(self.singles)
        if budget is not None:
            explainer = self._standing_by(budget)
            shares = explainer(np.array(self.singles))
            with suppress(OutOfTime, InputError):
                models, _ = self._fitted(budget.share(0.6), self.subject.run.targets.folds)
                shares, explainer = _while_in_time(models, np.array(self.singles), budget), models
            explained = [self._steps(explainer, *pair) for pair in zip(self.singles, shares, strict=False)]
        outcomes = examples.outcomes
        return [
            {
                **examples.about(row),
                "group": "Worst rows" if row in examples.worst else outcomes.labels[outcomes.index[row]],
                "steps": steps,
            }
            for row, steps in zip(self.singles, explained, strict=False)
        ]

    def single_row(self, position: int, budget: Budget) -> Figures:
        if position not in self.singles:
            raise InputError("This row is not among those that the page lists. Reload the page.")
        with suppress(InputError):
            if (models := self.fold_models) and models.affordable(budget.left):
                return self._steps(models, position, models(np.array([position]))[0])
        return self._steps(self.surrogate, position, self.surrogate(np.array([position]))[0])

    def _standing_by(self, budget: Budget) -> RowExplainer:
        """The surrogate is fitted before any model is tried, so that a slow model cannot leave the page with none."""
        budget.require(0 if "surrogate" in vars(self) else surrogate.SECONDS)
        return self.surrogate

    def _fitted(self, budget: Budget, least: int) -> tuple[FoldModels, int]:
        """The fold models, of which the first few are now fitted, and how many those are."""
        if (models := self.fold_models) is None or (folds := models.affordable(budget.left)) < least:
            raise OutOfTime
        for fold in range(folds):
            models.explainer(fold)
        return models, folds

    def _groups(self, rows: np.ndarray) -> Bins:
        return Bins(self.examples.outcomes.labels, self.examples.outcomes.index[rows])

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        """Rare outcomes were drawn as often as common ones, so each row stands for a different number of others."""
        groups = self._groups(rows)
        return self.examples.outcomes.counts[groups.index] / groups.counts[groups.index]

    def _about(self, explainer: RowExplainer, rows: int, columns: np.ndarray, of_class: str) -> Figures:
        schema = self.examples.schema
        return {
            "method": f"{explainer.method}, on {rows:,} rows.",
            "is_exact": not isinstance(explainer, Surrogate),
            "unit": unit(schema, explainer.in_log_odds, of_class),
            "names": [schema.features[column].name for column in columns],
        }

    def _steps(self, explainer: RowExplainer, position: int, shares: np.ndarray) -> Figures:
        schema, x, scores = self.examples.schema, self.examples.x[position], self.examples.scores[position]
        return {**steps(schema, x, shares, scores, explainer.in_log_odds), "method": f"{explainer.method}."}


def unit(schema: Schema, in_log_odds: bool, of_class: str) -> str:
    """`of_class` names the output of a model with more than two classes."""
    if not schema.labels:
        return f"units of {schema.target}"
    of_class = f"“{schema.labels[1]}”" if schema.task == "binary" else of_class
    return f"{'log-odds' if in_log_odds else 'probability'} of {of_class}"


def steps(schema: Schema, x: np.ndarray, shares: np.ndarray, scores: np.ndarray, in_log_odds: bool) -> Figures:
    """One row's way from the base value to its prediction: its largest shares, then all the others as one."""
    output = int(np.argmax(scores))
    own, end = shares[output], float((log_odds(np.ravel(scores)) if in_log_odds else np.ravel(scores))[output])
    order = np.argsort(-np.abs(own[:-1]), kind="stable")
    features, largest, rest = schema.features, order[:COLUMNS_A_ROW], order[COLUMNS_A_ROW:]
    bars = [(f"{features[column].name} = {cell(features[column], x[column])}", own[column]) for column in largest]
    if len(rest):
        bars.append((f"{len(rest):,} more", own[rest].sum()))
    if abs(end - own.sum()) > 0.01 * np.abs(own[:-1]).sum():
        bars.append(("not explained", end - own.sum()))
    start_text, end_text = alike([own[-1], end])
    named = unit(schema, in_log_odds, f"“{schema.labels[output]}”" if schema.labels else "")
    probability = f", which is a probability of {short(float(np.max(scores)), 3)}" * in_log_odds
    return {
        "base": float(own[-1]),
        "names": [name for name, _ in bars],
        "shares": plotted([share for _, share in bars]),
        "unit": named,
        "caption": f"From a base of {start_text} to {end_text}, in {named}{probability}.",
    }


def _while_in_time(explainer: RowExplainer, rows: np.ndarray, budget: Budget) -> np.ndarray:
    """The shares of as many of the first rows as the time allows, worked out in growing batches."""
    parts, done, size, enough = [], 0, 1, Budget.of(MOST_SECONDS)
    least = min(LEAST_ROWS, len(rows))
    while size > 0 and budget.left > 0:
        started = time.monotonic()
        parts.append(explainer(rows[done : done + size]))
        done, pace = done + size, (time.monotonic() - started) / size + 1e-9
        left = budget.left if done < least else min(budget.left, enough.left)
        size = int(min(3 * size, len(rows) - done, left / pace))
    if done < least or not parts:
        raise OutOfTime
    return np.concatenate(parts)


def _swarm(examples: Examples, rows: np.ndarray, shares: np.ndarray, order: np.ndarray) -> Figures:
    outcomes = examples.outcomes
    return {
        "outcomes": [outcomes.labels[group] for group in outcomes.index[rows]],
        "columns": [{"shares": plotted(shares[:, column]), **_swarm_cells(examples, rows, column)} for column in order],
    }


def _swarm_cells(examples: Examples, rows: np.ndarray, column: int) -> Figures:
    """Each row's cell, and its kind: which of the commonest categories it is, or which third of the numbers."""
    feature, values = examples.schema.features[column], examples.x[:, column]
    cells = [cell(feature, value)[:60] for value in values[rows].tolist()]
    if feature.levels:
        bins = bin_categories(values, feature.levels, COLOURED_LEVELS)
        return {"cells": cells, "levels": bins.labels, "kinds": bins.index[rows].tolist()}
    known = np.sort(values[~np.isnan(values)])
    ranks = (np.searchsorted(known, values[rows]) + np.searchsorted(known, values[rows], "right")) / (
        2 * len(known) or 1
    )
    thirds = np.where(np.isnan(values[rows]), 1, np.minimum(2, 3 * ranks)).astype(int)
    return {"cells": cells, "levels": None, "kinds": thirds.tolist()}
