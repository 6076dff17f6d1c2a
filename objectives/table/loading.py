"""From a file or a DataFrame to a table that is ready to search."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from objectives.table.encoder import side_by_side
from objectives.table.meaning.checks import check_table
from objectives.table.meaning.facts import describe_columns, describe_source, describe_target
from objectives.table.meaning.roles import Role, find_role
from objectives.table.meaning.target import Target, check_task, find_target, labelled_rows
from objectives.table.options import TableOptions
from objectives.table.read.cells import keys_of
from objectives.table.read.clutter import empty_rows, header_rows, totals_row
from objectives.table.read.columns import Columns, read_columns
from objectives.table.read.layout import Hints
from objectives.table.read.opening import open_source
from objectives.table.read.source import Source
from objectives.table.schema import Schema
from objectives.table.split.folds import check_fold_options, make_folds
from objectives.table.split.holdout import choose_held_rows, holdout_from_file, holdout_from_rows, holdout_share
from objectives.table.table import Table
from objectives.targets import Targets
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError


def load_table(source: Any, options: TableOptions) -> Table:
    """`source` is a path, a DataFrame that includes the target, or None for scikit-learn's breast-cancer table."""
    table = _load(source, options)
    pa.default_memory_pool().release_unused()  # Arrow keeps what it frees, and the workers need it.
    return table


def _load(source: Any, options: TableOptions) -> Table:
    _check_options(options)
    opened, options = open_table(source, options)
    name, options = _resolve_columns(opened, options)
    splitters = _splitters(options)
    columns = read_columns(opened, options, {name, *splitters, *options.categorical})
    columns, left_out = _keep_examples(name, columns, opened)
    rows = len(columns.cells[name])
    held_rows = None
    if (share := holdout_share(options)) is not None:
        held = choose_held_rows(share, name, columns)
        held_rows, columns = columns.rows(held), columns.keep(~held)

    target = find_target(name, columns)
    roles = _find_roles(opened, name, columns)
    schema = _schema(opened, roles, target, columns)
    facts = (describe_source(opened, rows, len(schema.columns), left_out), describe_target(target))
    table = _assemble(schema, roles, target, columns, (*facts, *describe_columns(roles)))
    return table if options.holdout is None else _with_holdout(table, held_rows, columns)


def _assemble(schema: Schema, roles: Sequence[Role], target: Target, columns: Columns, facts: Sequence[str]) -> Table:
    """On a long table these steps take as long as the reading, so they go two at a time."""
    with ThreadPoolExecutor(1) as pool:
        stacking = pool.submit(side_by_side, [values for role in roles for values in role.features.values()])
        folds, x = make_folds(target, columns), stacking.result()
        hashing = pool.submit(fingerprint_of, x, schema, folds.targets)
        warnings = (*columns.warnings, *check_table(x, schema.features, roles, target, folds.targets))
        stated = (*facts, f"Folds: {folds.description}")
        return Table(x, folds.targets, schema, hashing.result(), stated, warnings, positions=columns.positions)


def _check_options(options: TableOptions) -> None:
    check_task(options)
    check_fold_options(options)
    holdout_share(options)
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not {quoted(options.decimal)}.")
    if options.date_order not in (None, "dmy", "mdy"):
        raise InputError(f"--date-order takes dmy or mdy, not {quoted(options.date_order)}.")


def open_table(source: Any, options: TableOptions) -> tuple[Source, TableOptions]:
    if source is not None:
        names = [] if options.target is None else [str(options.target)]
        header = None if options.header is None else str(options.header)
        return open_source(source, Hints(header, options.sheet, names)), options
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer(as_frame=True)
    frame = bundled.data.assign(diagnosis=bundled.target_names[bundled.target])
    opened = replace(open_source(frame, Hints()), name="scikit-learn's breast-cancer table")
    return opened, replace(options, target=options.target or "diagnosis")


def _resolve_columns(source: Source, options: TableOptions) -> tuple[str, TableOptions]:
    """The target, and the options with every column under the source's own name for it."""
    if options.target is None:
        raise InputError(f"Name the column of {source.name} to predict with --target. {source.choices()}")
    if len(source.columns) < 2:
        raise InputError(f"{source.name} has only one column. Separate its cells with commas, semicolons or tabs.")
    target = source.column(str(options.target), "--target")
    resolved: dict[str, Any] = {}
    for field in ("group", "order_by", "fold_column", "drop", "categorical", "numeric"):
        option, given = f"--{field.replace('_', '-')}", getattr(options, field)
        several = field in ("drop", "categorical", "numeric")
        given = given if isinstance(given, tuple | list) else [given]
        names = tuple(source.column(str(name), option) for name in given if name is not None)
        if target in names and field not in ("categorical", "numeric"):
            raise InputError(f"{quoted(target)} is the target, so it cannot be given to {option} too.")
        resolved[field] = names if several else next(iter(names), None)
    resolved["categorical"] += tuple(source.categorical - set(resolved["numeric"]))
    positive = None if options.positive is None else str(options.positive)
    return target, replace(options, **resolved, positive=positive, na=tuple(map(str, options.na)))


def _splitters(options: TableOptions) -> dict[str, str]:
    """The columns that shape the folds, each with its option."""
    given = {options.group: "--group", options.order_by: "--order-by", options.fold_column: "--fold-column"}
    return {name: option for name, option in given.items() if name is not None}


def _keep_examples(name: str, columns: Columns, source: Source) -> tuple[Columns, dict[str, int]]:
    """The rows that are data and have a label, and how many were left out for each reason."""
    table = pa.table(columns.cells)
    labelled = labelled_rows(name, columns)
    reasons = {"empty": empty_rows(table, ~labelled), "totals": totals_row(table)}
    reasons["the header again"] = header_rows(table, name) if source.named else np.zeros_like(labelled)
    del table
    clutter = np.logical_or.reduce(list(reasons.values()))
    reasons["no label"] = ~labelled & ~clutter
    if not (labelled & ~clutter).any():
        what = "a number" if columns.options.task == "regression" else "a label"
        raise InputError(f"No row of {source.name} has {what} in {quoted(name)}. Check --target, --task and --na.")
    return columns.keep(labelled & ~clutter), {reason: int(rows.sum()) for reason, rows in reasons.items()}


def _find_roles(source: Source, target: str, columns: Columns) -> list[Role]:
    options = columns.options
    set_aside = dict.fromkeys(options.drop, "--drop") | _splitters(options)
    kinds = dict.fromkeys(options.categorical, "category") | dict.fromkeys(options.numeric, "number")

    def role_of(name: str) -> Role:
        if name in set_aside:
            return Role(name, set_aside[name])
        role = find_role(name, columns, kinds.get(name))
        if role.kind != "date":  # Dates stay, since one column's can settle another's.
            del columns.cells[name]  # Or the table would be in memory three times over.
        return role

    # Threads pay only on long columns, where the time is spent outside Python.
    with ThreadPoolExecutor(2 if len(columns.cells[target]) > 100_000 else 1) as pool:
        roles = list(pool.map(role_of, [name for name in source.columns if name != target]))
    pa.default_memory_pool().release_unused()
    # Separators at the ends of lines make columns that the user never had.
    while roles and roles[-1].kind == "empty" and _is_spare(roles[-1].column, source, target):
        roles.pop()
    if not any(role.features for role in roles):
        reasons = listed(f"{role.column} ({role.kind})" for role in roles)
        raise InputError(
            f"No column of {source.name} is left to learn from: {reasons}. --numeric or --categorical keeps a column."
        )
    return roles


def _is_spare(name: str, source: Source, target: str) -> bool:
    unnamed = name.startswith("Unnamed: ") or not source.named
    return unnamed and source.columns.index(name) > source.columns.index(target)


def _schema(source: Source, roles: Sequence[Role], target: Target, columns: Columns) -> Schema:
    return Schema(
        features=tuple(feature for role in roles for feature in role.features),
        target=target.name,
        task=target.task,
        labels=target.labels,
        negatives=target.negatives,
        columns=source.columns[: len(roles) + 1],
        named=source.named,
        na=columns.options.na,
        decimal=columns.decimal,
    )


def fingerprint_of(x: np.ndarray, schema: Schema, targets: Targets) -> str:
    levels: list[list[str]] = [keys_of(f.levels).to_pylist() if f.levels else [] for f in schema.features]
    digest = hashlib.sha256(repr((x.shape, targets.task, targets.ordered, levels)).encode())
    for array in (x, targets.y, targets.fold_of, targets.clusters):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


def _with_holdout(table: Table, rows: pa.Table | None, columns: Columns) -> Table:
    if rows is None:
        holdout = holdout_from_file(table.schema, columns)
    else:
        holdout = holdout_from_rows(rows, table.schema, columns.options)
    held = f"{counted(len(holdout.y), 'row')} {holdout.origin}"
    fact = f"Holdout: {held}, scored once at the end. The search, and the shares above, use {len(table.x):,} rows."
    return replace(
        table, holdout=(holdout.x, holdout.y), facts=(*table.facts, fact), warnings=table.warnings + holdout.warnings
    )
