"""Tables whose columns have types of their own: Parquet files, DataFrames and arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from objectives.table.read.cells import Cells
from objectives.table.read.source import Expected, Source, batch_rows, check_width, unique_names
from spaces.errors import InputError


def open_parquet(path: Path) -> Source:
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> InputError:
        return InputError(f"{path} is cut short or damaged ({str(error).strip()}). Save or copy it again.")

    try:
        with ParquetFile(path) as file:
            fields, rows = file.schema_arrow, file.metadata.num_rows
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error
    check_width(len(fields), str(path))
    columns = unique_names(fields.names)

    def batches(_: Expected) -> Iterator[pa.Table]:
        try:
            with ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
                for batch in file.iter_batches(batch_rows(len(columns))):
                    yield pa.table([_simplified(pa.chunked_array([cells])) for cells in batch.columns], names=columns)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    return Source(str(path), columns, batches, rows=rows)


def open_frame(table: Any) -> Source:
    """A DataFrame, or anything that is rows and columns to NumPy."""
    named = hasattr(table, "columns")
    if not named and np.ndim(table) != 2:
        raise InputError(f"Give a file, a DataFrame or a 2-D array, not this {type(table).__name__}.")
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table, copy=False)
    name = "the DataFrame" if named else "the array"
    check_width(frame.shape[1], name)
    columns = unique_names(map(str, frame.columns))

    def batches(_: Expected) -> Iterator[pa.Table]:
        whole = pa.table([_simplified(_from_pandas(series)) for _name, series in frame.items()], names=columns)
        for start in range(0, len(frame), batch_rows(len(columns))):
            yield whole.slice(start, batch_rows(len(columns)))

    categorical = frozenset(name for name, kind in zip(columns, frame.dtypes, strict=True) if kind == "category")
    named = not isinstance(frame.columns, pd.RangeIndex)
    return Source(name, columns, batches, named, categorical, rows=len(frame), in_memory=True)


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


def _simplified(cells: Cells) -> Cells:
    """Numbers stay numbers, and everything else becomes the text that a CSV file would hold."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _simplified(cells.cast(kind.value_type))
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
