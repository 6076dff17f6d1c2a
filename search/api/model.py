"""A saved model on tables in memory."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from objectives.model.model import Model
from objectives.table.new_rows import Rows, read_rows
from search.api.columns import with_columns, with_target
from search.models.predicting import evaluate_model
from search.running.options import parse_cut
from spaces.errors import InputError


class Reading(TypedDict, total=False):
    """How to read a table, as the options of `predict` with these names say it."""

    header: int | str | None
    sheet: str | None
    na: str | Sequence[str]
    decimal: str | None
    date_order: str | None
    encoding: str | None


class FittedModel:
    """Preprocessing, learner and cut together. A table is a DataFrame, a 2-D array, a list of dicts or a file."""

    def __init__(self, model: Model, trust: bool = False) -> None:
        self._model, self._trust = model, trust

    def __repr__(self) -> str:
        families = " + ".join(member.candidate.family for member in self._model.members)
        return f"<FittedModel: {families} for '{self._model.schema.target}'>"

    @property
    def cut(self) -> float | None:
        """With two classes, a row is called positive at this probability or above."""
        return self._model.cut

    @property
    def classes_(self) -> np.ndarray:
        """In the order of `predict_proba`. Of two, the positive one is the second."""
        return typed_labels(self._model.schema.labels, self._model.schema.text_labels)

    def predict(self, table: object, **reading: Unpack[Reading]) -> np.ndarray:
        return self.predictions(table, **reading)["prediction"].to_numpy()

    def predict_proba(self, table: object, **reading: Unpack[Reading]) -> np.ndarray:
        if not self._model.schema.labels:
            raise InputError("A regression model has no probabilities. Use `predict`.")
        scores = self.predictions(table, **reading).iloc[:, 1:].to_numpy()
        return np.column_stack([1 - scores, scores]) if self._model.schema.task == "binary" else scores

    def predictions(
        self, table: object, cut: float | None = None, interval: str | float | None = None, **reading: Unpack[Reading]
    ) -> pd.DataFrame:
        """The columns that the `predict` command writes, on the table's own index."""
        if cut is not None and self.cut is None:
            raise InputError(
                f"--cut applies to two classes, and this is a {self._model.schema.task} model. Leave it out."
            )
        model = self._model if cut is None else replace(self._model, cut=parse_cut(cut))
        model = model.with_interval(interval)
        with self._rows(table, **reading) as rows:
            parts = [pd.DataFrame(model.with_texts(chunk.texts).columns(chunk.x)) for chunk in rows]
        frame = pd.concat(parts, ignore_index=True)
        if labels := model.schema.labels:
            frame["prediction"] = self.classes_[pd.Index(labels).get_indexer(frame["prediction"])]
        return frame.set_axis(table.index) if isinstance(table, pd.DataFrame) else frame

    def evaluate(
        self, table: object, target: object = None, weight: object = None, **reading: Unpack[Reading]
    ) -> dict[str, Any]:
        """What `evaluate --format json` prints. `target` gives the labels, if they are not a column of the table.

        `weight` is a column or a value for each row. By default it is the run's column, if the table has it.
        """
        if target is not None:
            table = with_target(table, target, self._model.schema)
        if np.ndim(weight):  # type: ignore[arg-type]
            table, names = with_columns(table, {"weight": weight})
            weight = names["weight"]
        with self._rows(table, labelled=True, **reading) as rows:
            return evaluate_model(self._model, rows, self._trust, None if weight is None else str(weight))

    @contextmanager
    def _rows(
        self,
        table: object,
        labelled: bool = False,
        header: int | str | None = None,
        sheet: str | None = None,
        na: str | Sequence[str] = (),
        decimal: str | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
    ) -> Iterator[Rows]:
        header, na = None if header is None else str(header), [na] if isinstance(na, str) else list(map(str, na))
        rows = read_rows(table, self._model.schema, (), labelled, header, sheet, na, decimal, date_order, encoding)
        yield rows
        for note in rows.notes:
            warnings.warn(note, stacklevel=4)


def typed_labels(labels: Sequence[str], were_text: bool = False) -> np.ndarray:
    """A folder keeps labels as text. Those that spell booleans or numbers come back as such, if they were."""
    if were_text:
        return np.array(labels, dtype=object)
    for read in ({"False": False, "True": True}.__getitem__, int, float):
        with suppress(KeyError, ValueError):
            values = [read(label) for label in labels]  # type: ignore[operator]
            if all(
                label in (str(value), str(value).removesuffix(".0"))
                for label, value in zip(labels, values, strict=True)
            ):
                return np.array(values)
    return np.array(labels, dtype=object)
