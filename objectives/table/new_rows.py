"""Reads rows for a saved model, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.conventions import Conventions, check_conventions
from objectives.table.encoder import Encoder
from objectives.table.read.cells import as_text
from objectives.table.read.clutter import totals_row
from objectives.table.read.layout import Hints
from objectives.table.read.measures import SECONDS
from objectives.table.read.opening import open_source
from objectives.table.read.source import Expected, Source
from objectives.table.schema import Schema
from objectives.table.texts import Texts
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError


@dataclass(frozen=True)
class Chunk:
    x: np.ndarray
    y: np.ndarray | None
    """Class numbers or values as float64, NaN where a row has no label. None unless labels were asked for."""
    kept: dict[str, np.ndarray]
    texts: Texts

    @property
    def labels(self) -> np.ndarray:
        if self.y is None:
            raise ValueError("These rows were read without labelled=True.")
        return self.y


class Rows:
    """Iterate for the chunks; `notes` is complete after the last."""

    def __init__(self, conventions: Conventions, kept: dict[str, str]) -> None:
        self.source, self.schema, self.found = conventions.source, conventions.schema, conventions.found
        self.conventions, self.kept = conventions, kept
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Chunk]:
        encoder = Encoder(self.schema, self.found)
        # One chunk behind, so that a file of one chunk is refused before any of it is handed on.
        for chunk, following in pairwise(chain(self._chunks(encoder), [None])):
            if following is None:
                encoder.check_readable(self.source.name)
                self.notes = [*self._remarks(), *self.conventions.notes, *encoder.notes()]
            if chunk is not None:
                yield chunk
        if encoder.rows == 0:
            raise InputError(f"{self.source.name} has no rows of data. Give a table with a row for each prediction.")

    def _remarks(self) -> list[str]:
        remarks = [remark for remark in self.source.remarks if remark != "no header"]
        return [f"Read {self.source.name}: {'; '.join(remarks)}."] if remarks else []

    def _chunks(self, encoder: Encoder) -> Iterator[Chunk]:
        expected, conventions = Expected(), self.conventions
        for batch in self.source.batches(expected):
            if batch.num_rows == 0:
                continue
            conventions.settle(batch)
            encoder.marks, encoder.orders = conventions.marks, conventions.orders
            expected.decimal = conventions.decimal or self.schema.decimal
            kept = {name: np.asarray(as_text(batch[column])) for name, column in self.kept.items()}
            batch = self._prepared(batch, expected)
            y = self._labels(encoder, batch, expected.decimal) if self.schema.target in self.found else None
            yield Chunk(encoder.x(batch, expected.decimal), y, kept, encoder.texts)

    def _prepared(self, batch: pa.Table, expected: Expected) -> pa.Table:
        """Convert plain numbers, so that the next batch can skip their text, and give durations their unit."""
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        kept = set(self.kept.values())
        for feature in self.conventions.numbers:
            name = self.found[feature.name]
            if feature.unit and name in self.source.durations:
                columns[name] = pc.binary_join_element_wise(as_text(columns[name]), SECONDS, " ")
            elif name not in kept and self.conventions.marks.get(feature.name) == expected.decimal:
                columns[name] = expected.convert(name, columns[name])
        return pa.table(columns)

    def _labels(self, encoder: Encoder, batch: pa.Table, decimal: str) -> np.ndarray:
        schema, clutter = self.schema, totals_row(batch)
        labels = encoder.labels(batch.filter(~clutter) if clutter.any() else batch, decimal)
        if labels.unread and (schema.labels or labels.unread > labels.read):
            known = listed(map(quoted, (*schema.labels, *schema.negatives))) or "numbers"
            raise InputError(
                f"{self.source.name} has the label {quoted(labels.example)} in {quoted(schema.target)}, but the model "
                f"knows only {known}. Correct it or, if it means a missing label, give it to --na."
            )
        return np.insert(labels.values, np.flatnonzero(clutter), np.nan)


def read_rows(
    source: object,
    schema: Schema,
    keep: Sequence[str] = (),
    labelled: bool = False,
    header: str | None = None,
    sheet: str | None = None,
    na: Sequence[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Rows:
    """`source` is a file, a DataFrame or a 2-D array. Columns are found by name, or by position if there are none."""
    used = list(dict.fromkeys(feature.column for feature in schema.features))
    check_conventions(decimal, date_order)
    opened = open_source(source, hints_for(schema, header, sheet, used if schema.named else (), encoding))
    if header is None and opened.named and not schema.named and _names_are_values(opened, schema):
        opened = open_source(source, hints_for(schema, "none", sheet, (), encoding))
    named = _named_as_in_training(opened, schema, used, insisted=header is not None)
    own_name = dict(zip(named.columns, opened.columns, strict=True))
    found = {name: own_name[column] for name, column in _find_columns(named, schema, labelled).items()}
    kept = {name: opened.find(name) if opened.named else None for name in map(str, keep)}
    columns = {name: column or own_name[named.column(name, "--keep")] for name, column in kept.items()}
    return Rows(Conventions(opened, replace(schema, na=(*schema.na, *na)), found, decimal, date_order), columns)


def hints_for(
    schema: Schema, header: str | None, sheet: str | None, names: Sequence[str], encoding: str | None
) -> Hints:
    """Say how to open a table so that its cells come as the training table's did."""
    return Hints(header, sheet, names, encoding, schema.encoding, schema.exact_types)


def _names_are_values(source: Source, schema: Schema) -> bool:
    """In a short file of words, the first row can pass for a header."""
    return any(source.find(level) for feature in schema.features for level in feature.levels[:100])


def _named_as_in_training(source: Source, schema: Schema, used: list[str], insisted: bool) -> Source:
    """Columns are matched by position if either table has no header."""
    features = [feature.name for feature in schema.features]
    if source.named and (schema.named or all(map(source.find, used)) or all(map(source.find, features))):
        return source
    if schema.named and not source.in_memory and not insisted:
        raise InputError(
            f"{source.name} has no header that names the model's columns ({listed(map(quoted, used))}). "
            "Add one or, if its columns are in the order of the training table, give --header none."
        )
    inputs = [name for name in schema.columns if name != schema.target]
    orders = {len(names): names for names in (features, used, inputs, schema.columns) if names}
    width = len(source.columns)
    if width > len(schema.columns):
        width = max(_filled_width(source), len(schema.columns))
    if width not in orders:
        raise InputError(
            f"{source.name} has {counted(len(source.columns), 'column')}, which can be matched only by position. "
            f"Give the {len(schema.columns)} of the training table in their order, with or without the target."
        )
    spare = (f"Unnamed: {position}" for position in range(width, len(source.columns)))
    return replace(source, columns=(*orders[width], *spare), named=True)


def _filled_width(source: Source) -> int:
    """The width without the empty columns that trailing separators make."""
    batch = next(source.batches(Expected()), None)
    filled = [pc.any(pc.not_equal(as_text(cells), "")).as_py() for cells in batch.columns] if batch else []
    return max((position + 1 for position, has_cells in enumerate(filled) if has_cells), default=0)


def _find_columns(source: Source, schema: Schema, labelled: bool) -> dict[str, str]:
    """A part of a date may be given directly, under its feature's name."""
    names = [
        f.name if f.date and not source.find(f.date) and source.find(f.name) else f.column for f in schema.features
    ]
    found = {name: source.find(name) for name in (*names, *([schema.target] if labelled else []))}
    if missing := [name for name, column in found.items() if column is None]:
        what = "the labels to compare with" if missing == [schema.target] else "which the model needs"
        raise InputError(
            f"{source.name} has no column {listed(map(quoted, missing))}, {what}. Add or rename it. "
            f"{source.choices()}{source.encoding_advice()}"
        )
    return {name: column for name, column in found.items() if column is not None}
