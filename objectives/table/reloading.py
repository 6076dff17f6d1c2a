"""A run's table, read again as it was first read. Nothing is decided here, so new rules cannot change an old run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from objectives.table.encoder import Encoder
from objectives.table.loading import fingerprint_of, open_table
from objectives.table.options import TableOptions
from objectives.table.read.clutter import totals_row
from objectives.table.read.columns import Columns, read_columns
from objectives.table.schema import Schema
from objectives.table.split.holdout import holdout_from_file, holdout_share
from objectives.table.table import SavedTable, Table, TableChanged
from objectives.table.texts import Texts
from objectives.table.weighing import Weighing
from objectives.wording import counted


def reload_table(source: object, options: TableOptions, saved: SavedTable) -> Table:
    schema = saved.schema
    columns, found = _read(source, options, schema, tuple(saved.targets.columns))
    cells = pa.table(columns.cells)
    searched = _searched_rows(saved, cells.num_rows)
    y = Encoder(schema, found).labels(cells, schema.decimal).values
    if np.isnan(y[searched]).any():
        raise TableChanged
    encoder = Encoder(schema, found)
    x = encoder.x(cells if searched.all() else cells.filter(searched), schema.decimal)
    weights = columns.weighing.only(searched).weights
    targets = replace(saved.targets, y=y[searched].astype(saved.targets.y.dtype), weights=weights)
    if fingerprint_of(x, schema, targets) != saved.fingerprint:
        raise TableChanged

    table = Table(x, targets, schema, saved.fingerprint, saved.facts, positions=saved.positions, texts=encoder.texts)
    holdout, weighing, texts = None, Weighing(), Texts()
    others = ~searched & ~np.isnan(y) & ~totals_row(cells)
    if saved.unscored is not None:
        others &= ~np.isin(np.arange(len(others)), saved.unscored)
    if holdout_share(options) is not None:
        _check_holdout_size(int(others.sum()), saved)
        holdout = encoder.x(cells.filter(others), schema.decimal), y[others].astype(targets.y.dtype)
        weighing, texts = columns.weighing.only(others).checked("the holdout"), encoder.texts
    elif others.any():
        raise TableChanged
    elif options.holdout is not None:
        from_file = holdout_from_file(schema, columns.keep(searched))
        holdout, weighing, texts = (from_file.x, from_file.y), from_file.weighing, from_file.texts
    return replace(table, holdout=holdout, holdout_weighing=weighing, holdout_texts=texts)


def _read(
    source: object, options: TableOptions, schema: Schema, metric_columns: Sequence[str]
) -> tuple[Columns, dict[str, str]]:
    """The cells, and the source's own name for each column that the schema uses."""
    opened, options = open_table(source, options, schema)
    wanted = (schema.target, *(feature.column for feature in schema.features))
    found = {name: column for name in wanted if (column := opened.find(name)) is not None}
    if found.keys() != set(wanted):
        raise TableChanged
    group = None if options.group is None else opened.column(str(options.group), "--group")
    verbatim = {found[feature.column] for feature in schema.features if feature.levels or feature.date or feature.text}
    verbatim |= {found[schema.target], *([group] if group else [])}
    options = replace(options, group=group, decimal=schema.decimal, na=schema.na)
    return read_columns(opened, options, verbatim).weighed(opened, metric_columns), found


def _searched_rows(saved: SavedTable, rows: int) -> np.ndarray:
    positions = np.arange(len(saved.targets.y)) if saved.positions is None else saved.positions
    if positions[-1] >= rows:
        raise TableChanged
    searched = np.zeros(rows, bool)
    searched[positions] = True
    return searched


def _check_holdout_size(rows: int, saved: SavedTable) -> None:
    """The fingerprint leaves the holdout out, so rows that were added to the file would otherwise join it unseen."""
    if not any(fact.startswith(f"Holdout: {counted(rows, 'row')} ") for fact in saved.facts):
        raise TableChanged
