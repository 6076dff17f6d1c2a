"""One row, as typed on the live page, through the same reading and the same model as `predict`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from objectives.model.model import Model
from objectives.table.schema import Feature
from search.report.display import readable
from search.report.explanations import steps
from search.report.shapley import Explainer
from search.report.subject import Examples
from search.text import figure
from spaces.errors import InputError

MOST_CLASSES = 3


class WhatIf:
    def __init__(self, model: Model, examples: Examples | None) -> None:
        self.model, self.examples, self.shown = model, examples, readable(model.schema)
        self.explainer = Explainer(model, examples.x, examples.scores) if examples else None

    def form(self) -> dict[str, Any]:
        features = [{"name": feature.name, "levels": feature.levels} for feature in self.shown.features]
        return {"features": features, "last_row": int(self.examples.numbers[-1]) if self.examples else None}

    def from_sample(self, number: int) -> dict[str, Any]:
        """The answer for the sample row whose number is nearest, with its cells."""
        if self.examples is None:
            raise InputError("The run kept no sample rows. Type the row's cells.")
        row = int(np.abs(self.examples.numbers - float(number)).argmin())
        cells = list(map(self._typed, self.model.schema.features, self.examples.x[row].tolist()))
        return {**self.answer(cells), "row": int(self.examples.numbers[row]), "cells": cells}

    def answer(self, cells: Sequence[str]) -> dict[str, Any]:
        import pandas as pd

        from objectives.table.new_rows import read_rows

        schema = self.model.schema
        if len(cells) != len(schema.features):
            raise InputError(f"The model takes {len(schema.features)} cells, not {len(cells)}. Reload the page.")
        rows = read_rows(pd.DataFrame([cells], columns=[feature.name for feature in schema.features]), schema)
        (chunk,) = rows
        predicted = {name: column.tolist()[0] for name, column in self.model.columns(chunk.x).items()}
        first, *probabilities = predicted.items()
        likeliest = sorted(probabilities, key=lambda pair: -pair[1])[:MOST_CLASSES]
        shown = [(name, own if isinstance(own, str) else figure(own)) for name, own in (first, *likeliest)]
        return {"prediction": shown, "notes": rows.notes, **self._explained(chunk.x)}

    def _explained(self, x: np.ndarray) -> dict[str, Any]:
        if self.explainer is None:
            return {}
        shares = self.explainer(x)[0]
        return {"steps": steps(self.shown, x[0], shares[shares.sum(axis=1).argmax()]), "unit": self.explainer.unit}

    def _typed(self, feature: Feature, value: float) -> str:
        if math.isnan(value):
            return ""
        if feature.levels:
            return feature.levels[int(value)]
        return repr(value).removesuffix(".0").replace(".", self.model.schema.decimal)
