"""One row, as typed on the live page, through the same reading and the same model as `predict`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from objectives.model.model import Model
from objectives.table.new_rows import read_rows
from objectives.table.read.dates import DAY, PARTS
from objectives.table.schema import Feature
from objectives.table.texts import Texts
from search.report.display import Figures, readable
from search.report.examples import Examples
from search.report.explanations import steps
from search.report.shapley import Explainer
from search.text import figure
from spaces.errors import InputError

MOST_CLASSES = 3
ANY_DAYS = np.arange("2000", "2028", dtype="datetime64[D]").astype(float)
"""These 28 years hold every pairing of a date with a weekday."""


class WhatIf:
    def __init__(self, model: Model, examples: Examples | None) -> None:
        self.model, self.examples = model, examples
        self.fields: dict[str, dict[int, Feature]] = {}
        """Each column of the user's table that the model reads, with the features that it gives, by position."""
        for position, feature in enumerate(model.schema.features):
            self.fields.setdefault(feature.column, {})[position] = feature

    def form(self) -> Figures:
        prefix, fields = "" if self.model.schema.named else "column ", []
        for name, features in self.fields.items():
            first = next(iter(features.values()))
            hint = "year-month-day hh:mm" if first.date else first.unit
            fields.append({"name": prefix + name, "levels": () if first.date else first.levels, "hint": hint})
        return {"fields": fields, "last_row": int(self.examples.numbers[-1]) if self.examples else None}

    def from_sample(self, number: int) -> Figures:
        """The answer for the sample row whose number is nearest, with its cells."""
        if self.examples is None:
            raise InputError("The run kept no sample rows. Type the row's cells.")
        row = int(np.abs(self.examples.numbers - float(number)).argmin())
        x = self.examples.x[row].tolist()
        cells = [self._typed({own: x[place] for place, own in field.items()}) for field in self.fields.values()]
        return {**self.answer(cells), "row": int(self.examples.numbers[row]), "cells": cells}

    def answer(self, cells: Sequence[str]) -> Figures:
        if len(cells) != len(self.fields):
            raise InputError(f"The model takes {len(self.fields)} cells, not {len(cells)}. Reload the page.")
        rows = read_rows(pd.DataFrame([cells], columns=list(self.fields)), self.model.schema)
        (chunk,) = rows
        model = self.model.with_texts(Texts.joined([chunk.texts, *([self.examples.texts] if self.examples else [])]))
        return {
            "prediction": self._prediction(model, chunk.x),
            "notes": rows.notes,
            "steps": self._steps(model, chunk.x),
        }

    def _prediction(self, model: Model, x: np.ndarray) -> list[tuple[str, str]]:
        schema, scores = model.schema, model.scores(x)[0]
        if schema.task == "regression":
            return [("prediction", figure(float(scores)))]
        called = ("prediction", str(model.columns(x)["prediction"][0]))
        if schema.task == "binary":
            probability = (f"probability of “{schema.labels[1]}”", figure(float(scores)))
            return [called, probability, ("decision threshold", figure(self.model.cut))]
        likeliest = np.argsort(-scores, kind="stable")[:MOST_CLASSES]
        return [called, *((f"probability of “{schema.labels[own]}”", figure(float(scores[own]))) for own in likeliest)]

    def _steps(self, model: Model, x: np.ndarray) -> Figures | None:
        if self.examples is None:
            return None
        explainer = Explainer(model, self.examples.x, self.examples.scores)
        return steps(readable(model.schema), x[0], explainer(x)[0], model.scores(x)[0], explainer.in_log_odds)

    def _typed(self, values: Mapping[Feature, float]) -> str:
        """A cell that is read as these features' values."""
        feature, value = next(iter(values.items()))
        if math.isnan(value):
            return ""
        if feature.date:
            return _moment({own.part: part for own, part in values.items()})
        if feature.text and self.examples:
            return self.examples.texts.by_key[value]
        if feature.levels:
            return feature.levels[int(value)]
        number = repr(value).removesuffix(".0").replace(".", feature.decimal or self.model.schema.decimal)
        return f"{number} {feature.unit}".rstrip()


def _moment(parts: Mapping[str, float]) -> str:
    """A date or a time that has these parts. The folder keeps no others, and the model reads no others."""
    days = np.array([parts["day"]]) if "day" in parts else ANY_DAYS
    seconds = days * DAY + round(parts.get("hour", 0) * 3600, 6)
    matches = np.logical_and.reduce([np.isclose(PARTS[part](seconds), value) for part, value in parts.items()])
    moment = str(np.datetime64(round(seconds[matches.argmax()] * 1e6), "us")).removesuffix(".000000")
    date, time = moment.split("T")
    return time if parts.keys() == {"hour"} else f"{date} {time}" if "hour" in parts else date
