"""From a file or a DataFrame to a table that is ready to search."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from objectives.table.conventions import check_conventions
from objectives.table.encoder import side_by_side
from objectives.table.meaning.checks import check_table
from objectives.table.meaning.facts import describe_columns, describe_source, describe_target
from objectives.table.meaning.roles import ID_NAME, Role, find_role
from objectives.table.meaning.target import Target, check_task, find_target, labelled_rows
from objectives.table.new_rows import hints_for
from objectives.table.options import TableOptions
from objectives.table.read.cells import as_text, is_text, keys_of
from objectives.table.read.clutter import empty_rows, header_rows, totals_row
from objectives.table.read.columns import Columns, read_columns
from objectives.table.read.layout import Hints
from objectives.table.read.opening import open_source
from objectives.table.read.source import Source
from objectives.table.schema import Feature, Schema
from objectives.table.segments import find_segments
from objectives.table.split.choosing import choose_plans, describe_choice
from objectives.table.split.folds import Plan, check_fold_options, make_folds, requested_plan
from objectives.table.split.holdout import (
    HeldRows,
    choose_held_rows,
    holdout_from_file,
    holdout_from_rows,
    holdout_share,
    scorable_rows,
)
from objectives.table.split.split import requested_split
from objectives.table.table import Table
from objectives.table.texts import Texts
from objectives.targets import Targets
from objectives.wording import counted, listed, quoted
from spaces.errors import InputError

COLUMN_LISTS = ("drop", "categorical", "numeric", "text", "by")


@dataclass(frozen=True)
class _Loaded:
    """A source's rows that have a label."""

    source: Source
    target: str
    columns: Columns
    rows: int
    left_out: Mapping[str, int]
    """How many other rows there were, by the reason."""


@dataclass(frozen=True)
class _Inputs:
    """What the columns mean, and the matrix that they give."""

    target: Target
    roles: Sequence[Role]
    x: np.ndarray
    columns: Columns

    @property
    def features(self) -> list[Feature]:
        return [feature for role in self.roles for feature in role.features]

    def without(self, column: str | None, reason: str) -> "_Inputs":
        kept = [feature.column != column for feature in self.features]
        if all(kept):
            return self
        roles = [Role(role.column, reason) if role.column == column else role for role in self.roles]
        return replace(self, roles=roles, x=self.x.compress(kept, axis=1))


def load_table(source: object, options: TableOptions, metric_columns: Sequence[str] = ()) -> Table:
    """`source` is a path, a DataFrame that includes the target, or None for scikit-learn's breast-cancer table."""
    table = _load(source, options, metric_columns)
    pa.default_memory_pool().release_unused()  # Arrow keeps what it frees, and the workers need it.
    return table


def _load(source: object, options: TableOptions, metric_columns: Sequence[str]) -> Table:
    _check_options(options)
    opened, options = open_table(source, options)
    name, options = _resolve_columns(opened, options)
    splitters = _splitters(options)
    columns = read_columns(opened, options, {name, *splitters, *options.categorical, *options.text})
    to_segment = replace(columns, cells={by: columns.cells[by] for by in options.by})
    columns, left_out = _keep_examples(name, columns, opened)
    columns = columns.weighed(opened, metric_columns)
    columns.weighing.checked(opened.name)
    loaded = _Loaded(opened, name, columns, len(columns.cells[name]), left_out)
    table = _best_divided(loaded)
    if table.positions is not None:
        to_segment = replace(to_segment, cells={by: own.take(table.positions) for by, own in to_segment.cells.items()})
    return replace(table, segments={by: find_segments(by, to_segment) for by in options.by})


def _best_divided(loaded: _Loaded) -> Table:
    opened, name, columns, options = loaded.source, loaded.target, loaded.columns, loaded.columns.options
    if (split := requested_split(options)) is not None:
        return _divide(loaded, requested_plan(split, columns))
    inputs = _find_inputs(opened, name, columns if holdout_share(options) is None else _copy(columns))
    roles = [*inputs.roles, *_dropped_roles(inputs.columns)]
    *preferred, plain = choose_plans(inputs.x, inputs.features, roles, inputs.target, inputs.columns)
    for plan in preferred:
        with suppress(InputError):  # A split that nobody asked for is no reason to refuse a table.
            return _divide(replace(loaded, columns=_copy(columns)), plan, inputs)
    return _divide(loaded, plain, inputs)


def _copy(columns: Columns) -> Columns:
    """Finding roles and keeping rows both use the cells up, so a step that may be done again takes a copy."""
    return replace(columns, cells=dict(columns.cells))


def _divide(loaded: _Loaded, plan: Plan, of_all_rows: _Inputs | None = None) -> Table:
    """Sets the holdout aside, and learns the roles and the folds from the other rows."""
    source, columns, held_rows, unscored = loaded.source, loaded.columns, None, None
    if (share := holdout_share(columns.options)) is not None:
        held = choose_held_rows(share, plan, loaded.target, columns)
        scorable = scorable_rows(held, plan)
        if len(rows := np.flatnonzero(held & ~scorable)):
            unscored = rows if columns.positions is None else columns.positions[rows]
        held_rows = HeldRows(columns.rows(scorable), columns.weighing.only(scorable))
        columns, plan, of_all_rows = columns.keep(~held), plan.keep(~held), None
    inputs = of_all_rows or _find_inputs(source, loaded.target, columns)
    if plan.split.kind == "grouped" and columns.options.group is None:
        inputs = inputs.without(plan.split.column, "it names the groups")
    schema = _schema(source, inputs.roles, inputs.target, columns)
    facts = [describe_source(source, loaded.rows, len(schema.columns), loaded.left_out), describe_target(inputs.target)]
    table = _assemble(schema, inputs, plan, (*facts, *describe_columns(inputs.roles)))
    if columns.options.holdout is None:
        return table
    return _with_holdout(replace(table, unscored=unscored), held_rows, plan, columns)


def _assemble(schema: Schema, inputs: _Inputs, plan: Plan, facts: Sequence[str]) -> Table:
    x, target, columns, split = inputs.x, inputs.target, inputs.columns, plan.split
    folds = make_folds(target, plan, columns)
    targets = columns.weighing.applied_to(folds.targets, target.labels)
    ordered_by = split.column if split.kind == "ordered" else None
    with ThreadPoolExecutor(1) as pool:  # On a long table, hashing takes about as long as the checks.
        hashing = pool.submit(fingerprint_of, x, schema, targets)
        warnings = (*columns.warnings, *check_table(x, schema.features, target, folds.targets, ordered_by))
    stated = (
        *facts,
        *columns.weighing.describe(targets),
        f"Folds: {folds.description}",
        *describe_choice(split, columns.options),
    )
    table = Table(x, targets, schema, hashing.result(), stated, warnings, positions=columns.positions)
    table = replace(table, texts=Texts.joined(role.texts for role in inputs.roles))
    return replace(table, split=split, comparison=plan.comparison, sample_ids=_sample_ids(inputs, table.sample))


def _sample_ids(inputs: _Inputs, rows: np.ndarray) -> dict[str, list[str]] | None:
    cells = inputs.columns.cells
    for role in inputs.roles:
        if not role.features and role.column in cells and (role.kind == "id" or ID_NAME.search(role.column)):
            return {role.column: as_text(cells[role.column].take(rows)).to_pylist()}
    return None


def _check_options(options: TableOptions) -> None:
    check_task(options)
    check_fold_options(options)
    holdout_share(options)
    check_conventions(options.decimal, options.date_order)


def open_table(source: object, options: TableOptions, schema: Schema | None = None) -> tuple[Source, TableOptions]:
    if source is not None:
        names = [] if options.target is None else [str(options.target)]
        header = None if options.header is None else str(options.header)
        given = (header, options.sheet, names, options.encoding)
        return open_source(source, Hints(*given) if schema is None else hints_for(schema, *given)), options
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
    for field in ("group", "order_by", "fold_column", "weight", *COLUMN_LISTS):
        option, given = f"--{field.replace('_', '-')}", getattr(options, field)
        several = field in COLUMN_LISTS
        given = given if isinstance(given, tuple | list) else [given]
        names = tuple(source.column(str(name), option) for name in given if name is not None)
        if target in names and field not in ("categorical", "numeric"):
            raise InputError(f"{quoted(target)} is the target, so it cannot be given to {option} too.")
        resolved[field] = names if several else next(iter(names), None)
    if both := set(resolved["text"]) & {*resolved["categorical"], *resolved["numeric"]}:
        raise InputError(f"{quoted(min(both))} is given to --text and to --categorical or --numeric. Keep one.")
    resolved["categorical"] += tuple(source.categorical - {*resolved["numeric"], *resolved["text"]})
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


def _find_inputs(source: Source, target: str, columns: Columns) -> _Inputs:
    labels, roles = find_target(target, columns), _find_roles(source, target, columns)
    x = side_by_side([values for role in roles for values in role.features.values()])
    return _Inputs(labels, roles, x, columns)


def _dropped_roles(columns: Columns) -> Iterator[Role]:
    """Leaving out a date or a subject's id does not make the rows independent."""
    for name in columns.options.drop:
        with suppress(InputError):  # The column may have been dropped because it cannot be read.
            yield find_role(name, columns, None)


def _find_roles(source: Source, target: str, columns: Columns) -> list[Role]:
    options = columns.options
    set_aside = dict.fromkeys(options.drop, "--drop") | _splitters(options)
    set_aside |= {} if options.weight is None else {options.weight: "--weight"}
    kinds = dict.fromkeys(options.categorical, "category") | dict.fromkeys(options.numeric, "number")
    kinds |= dict.fromkeys(options.text, "text")

    def role_of(name: str) -> Role:
        if name == options.order_by and name not in options.drop:
            role = find_role(name, columns, None)
            return role if role.kind == "date" else Role(name, set_aside[name])
        if name in set_aside:
            return Role(name, set_aside[name])
        role = find_role(name, columns, kinds.get(name))
        if role.kind not in ("date", "id", "row number"):  # Later steps look at these again.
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
        declared_categories=tuple(sorted(columns.options.categorical)),
        target_unit=target.unit,
        encoding=source.code_page,
        weight=columns.options.weight,
        text_labels=source.typed and is_text(columns.cells[target.name]) and set(target.labels) != {"False", "True"},
    )


def fingerprint_of(x: np.ndarray, schema: Schema, targets: Targets) -> str:
    levels: list[list[str]] = [keys_of(f.levels).to_pylist() if f.levels else [] for f in schema.features]
    digest = hashlib.sha256(repr((x.shape, targets.task, targets.ordered, levels)).encode())
    for array in (x, targets.y, targets.fold_of, targets.clusters, targets.withheld, targets.weights):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    if any(directions := [feature.monotone for feature in schema.features]):
        digest.update(repr(directions).encode())  # A candidate is another model under other constraints.
    return digest.hexdigest()[:32]


def _with_holdout(table: Table, rows: HeldRows | None, plan: Plan, columns: Columns) -> Table:
    schema = table.schema
    holdout = holdout_from_file(schema, columns) if rows is None else holdout_from_rows(rows, schema, plan)
    held = f"{counted(len(holdout.y), 'row')} {holdout.origin}"
    fact = f"Holdout: {held}, scored once at the end. The search, and the shares above, use {len(table.x):,} rows."
    if table.unscored is not None:
        fact += f" Too close to them to be scored, by --gap or --group: {counted(len(table.unscored), 'more row')}."
    return replace(
        table,
        holdout=(holdout.x, holdout.y),
        holdout_weighing=holdout.weighing,
        holdout_texts=holdout.texts,
        facts=(*table.facts, fact),
        warnings=table.warnings + holdout.warnings,
    )
