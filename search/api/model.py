"""A saved model on tables in memory."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypedDict, TypeGuard, Unpack

import numpy as np
import pandas as pd

from objectives.model.drift import LEAST_ROWS
from objectives.model.model import Model
from objectives.model.verdict import Verdict
from objectives.table.new_rows import Rows, read_rows
from objectives.table.records import RecordEncoder
from search.api.columns import with_columns, with_target
from search.models.predicting import evaluate_model, predicted_chunks, scores_in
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
    """Preprocessing, learner and cut together. A table is a DataFrame, a 2-D array, a file, or dicts."""

    def __init__(self, model: Model, trust: bool = False) -> None:
        self._model, self._trust = model, trust
        self._labels = typed_labels(model.schema.labels, model.schema.text_labels)
        self._records = RecordEncoder(model.schema)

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
        return self._labels.copy()

    def predict(self, table: object, **reading: Unpack[Reading]) -> np.ndarray:
        return self._columns(self._model, table, reading)["prediction"]

    def predict_proba(self, table: object, **reading: Unpack[Reading]) -> np.ndarray:
        if not self._model.schema.labels:
            raise InputError("A regression model has no probabilities. Use `predict`.")
        scores = scores_in(self._columns(self._model, table, reading))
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
        columns = self._columns(model.with_interval(interval), table, reading)
        return pd.DataFrame(columns, table.index if isinstance(table, pd.DataFrame) else None)

    def evaluate(
        self, table: object, target: object = None, weight: object = None, **reading: Unpack[Reading]
    ) -> Verdict:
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

    def _columns(self, model: Model, table: object, reading: Reading) -> dict[str, np.ndarray]:
        if isinstance(table, Mapping):
            table = _as_table(table)
        if _is_few_records(table) and not reading and (x := self._records.x(table)) is not None:
            return model.columns(x, self._labels)
        with self._rows(table, stacklevel=5, **reading) as rows:
            parts = [predicted for _, predicted in predicted_chunks(model, rows, self._labels)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @contextmanager
    def _rows(
        self,
        table: object,
        labelled: bool = False,
        stacklevel: int = 4,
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
            warnings.warn(note, stacklevel=stacklevel)


def _as_table(cells: Mapping[str, object]) -> object:
    """A dict is one row, unless it holds whole columns."""
    has_columns = isinstance(next(iter(cells.values()), None), list | tuple | np.ndarray | pd.Series)
    return pd.DataFrame(cells) if has_columns else [cells]


def _is_few_records(table: object) -> TypeGuard[list[dict[str, object]]]:
    """More rows than this are enough to show drift, so they go through the full reader."""
    return isinstance(table, list) and 0 < len(table) < LEAST_ROWS and all(type(row) is dict for row in table)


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
