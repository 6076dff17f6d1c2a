"""Tables whose columns have types of their own: Parquet files, DataFrames and arrays."""

import base64
import binascii
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table import limits
from objectives.table.read.cells import Cells
from objectives.table.read.layout import Hints
from objectives.table.read.numbers import plain_numbers
from objectives.table.read.source import Expected, Source, batch_rows, check_width, unique_names
from spaces.errors import InputError

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

TableLike = Any
"""A table in memory is known by its methods, so it may come from any library of frames or arrays."""


def open_parquet(path: Path, hints: Hints) -> Source:
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> InputError:
        return InputError(f"{path} is cut short or damaged ({str(error).strip()}). Save or copy it again.")

    try:
        with ParquetFile(path) as file:
            fields, rows = file.schema_arrow, file.metadata.num_rows
            check_width(len(fields), str(path))
            coded = _coded_columns(file)
    except (pa.ArrowException, OSError, binascii.Error) as error:
        raise damaged(error) from error
    columns = unique_names(fields.names)
    int96_unit = "us" if hints.exact_types else "ns"  # Nanoseconds wrap round in the year 2262.

    def batches(_: Expected) -> Iterator[pa.Table]:
        try:
            with ParquetFile(path, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit=int96_unit) as file:
                for batch in file.iter_batches(batch_rows(len(columns))):
                    simple = [_simplified(pa.chunked_array([cells]), hints) for cells in batch.columns]
                    yield pa.table(simple, names=columns)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    named = dict(zip(columns, fields, strict=True))
    categorical = frozenset(name for name, field in named.items() if field.name in coded)
    durations = frozenset(name for name, field in named.items() if pa.types.is_duration(field.type))
    return Source(str(path), columns, batches, categorical=categorical, rows=rows, typed=True, durations=durations)


def _coded_columns(file: "ParquetFile") -> set[str]:
    """Find the dictionary columns of numbers. One of other text may be ids or dates, so its cells decide."""
    # Arrow restores only dictionaries of text, but the writer's own schema names the others too.
    stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else file.schema_arrow
    names = [field.name for field in written if pa.types.is_dictionary(field.type)]
    first = next(file.iter_batches(1_000, columns=names), None) if names else None
    if first is None:
        return set()
    top = zip(first.column_names, pa.table(first).columns, strict=True)
    return {name for name, cells in top if plain_numbers(_simplified(cells, Hints()), ".") is not None}


def dense(table: TableLike) -> TableLike:
    """A run holds its table as a dense matrix, so a sparse one is checked against the limits and then filled out."""
    if isinstance(table, pd.DataFrame) or not hasattr(table, "toarray"):
        return table
    remedy = "Reduce its columns, as TruncatedSVD does, or use SearchCV, which keeps it sparse."
    limits.check_limit(table.shape[-1], limits.COLUMNS, "The sparse matrix", "columns", remedy)
    limits.check_limit(math.prod(table.shape), limits.CELLS, "The sparse matrix", "cells", remedy)
    return table.toarray()


def open_frame(table: TableLike, hints: Hints) -> Source:
    """Take a DataFrame, a list of dicts, or anything that is rows and columns to NumPy."""
    if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        table = pd.DataFrame(table)
    table = dense(table)
    named = hasattr(table, "columns")
    if not named and np.ndim(table) != 2:
        raise InputError(f"Give a file, a DataFrame or a 2-D array, not this {type(table).__name__}.")
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table, copy=False)
    name = "the DataFrame" if named else "the array"
    check_width(frame.shape[1], name)
    columns = unique_names(map(str, frame.columns))

    def batches(_: Expected) -> Iterator[pa.Table]:
        whole = pa.table([_simplified(_from_pandas(series), hints) for _name, series in frame.items()], names=columns)
        for start in range(0, len(frame), batch_rows(len(columns))):
            yield whole.slice(start, batch_rows(len(columns)))

    kinds = dict(zip(columns, frame.dtypes, strict=True))
    return Source(
        name,
        columns,
        batches,
        named=not isinstance(frame.columns, pd.RangeIndex),
        categorical=frozenset(column for column, kind in kinds.items() if kind == "category"),
        rows=len(frame),
        in_memory=True,
        typed=True,
        durations=frozenset(column for column, kind in kinds.items() if kind.kind == "m"),
    )


def _from_pandas(series: pd.Series) -> Cells:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    try:
        cells = pa.array(series)
    except (pa.ArrowException, OverflowError):
        cells = None
    if cells is None or isinstance(getattr(cells.type, "value_type", cells.type), pa.BaseExtensionType):
        cells = pa.array(series.astype("str"))
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _simplified(cells: Cells, hints: Hints) -> Cells:
    """Numbers stay numbers, and everything else becomes the text that a CSV file would hold."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _simplified(cells.cast(kind.value_type), hints)
    if pa.types.is_decimal(kind) and kind.scale > 0 and hints.exact_types:
        return cells.cast(pa.string()).cast(pa.float64())  # A direct cast does not round correctly.
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells.cast(pa.float32()) if pa.types.is_float16(kind) else cells
    if pa.types.is_boolean(kind):
        return pc.fill_null(pc.if_else(cells, "True", "False"), "")
    if pa.types.is_duration(kind):
        return pa.chunked_array([cells.to_numpy() / np.timedelta64(1, "s")])
    try:
        return pc.fill_null(cells.cast(pa.string()), "")
    except pa.ArrowException:
        return pa.chunked_array([["" if cell is None else str(cell) for cell in cells.to_pylist()]], pa.string())
