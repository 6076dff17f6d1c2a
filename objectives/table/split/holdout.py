"""Rows that are set aside before anything is learnt, and scored once at the end."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from objectives.table.encoder import Encoder
from objectives.table.meaning.target import find_target
from objectives.table.new_rows import read_rows
from objectives.table.new_weights import WeighingReader
from objectives.table.options import TableOptions
from objectives.table.read.cells import find_categories, keys_of, parse_categories
from objectives.table.read.columns import Columns
from objectives.table.schema import Schema
from objectives.table.split.folds import Plan, group_strata
from objectives.table.split.gap import too_close
from objectives.table.texts import Texts
from objectives.table.weighing import Weighing
from objectives.wording import counted, quoted
from spaces.errors import InputError


class HeldRows(NamedTuple):
    cells: pa.Table
    weighing: Weighing


@dataclass(frozen=True)
class Holdout:
    x: np.ndarray
    y: np.ndarray
    origin: str
    warnings: tuple[str, ...]
    weighing: Weighing
    texts: Texts

    def without(self, unfit: np.ndarray, reason: str) -> "Holdout":
        if unfit.all():
            raise InputError(f"--holdout leaves nothing to score: every row has {reason}. Give other rows.")
        if not unfit.any():
            return self
        warning = f"Holdout: {counted(int(unfit.sum()), 'row')} with {reason} will not be scored."
        warnings, weighing = (*self.warnings, warning), self.weighing.only(~unfit)
        return replace(self, x=self.x[~unfit], y=self.y[~unfit], warnings=warnings, weighing=weighing)


def holdout_share(options: TableOptions) -> float | None:
    """None if there is no holdout, or it is a file."""
    text = str(options.holdout)
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    if Path(text).is_file():
        return None
    if not 0 < share < 1:
        raise InputError(f"--holdout takes a share between 0 and 1, such as 0.2, or a file; not {text}.")
    return share


def choose_held_rows(share: float, plan: Plan, name: str, columns: Columns) -> np.ndarray:
    """The end of an ordered table. Otherwise that share of each class's rows, or of its groups."""
    if plan.times is not None:
        later = np.bincount(plan.times)[::-1].cumsum()[::-1]
        held = plan.times >= np.abs(later - share * len(plan.times)).argmin()
    else:
        target = find_target(name, columns)
        groups = np.arange(len(target.y)) if plan.groups is None else plan.groups
        strata = group_strata(target, groups)
        random = np.random.default_rng(columns.options.seed)
        chosen = np.zeros(len(strata), bool)
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            chosen[random.choice(members, min(round(share * len(members)), len(members) - 1), replace=False)] = True
        held = chosen[groups]
    if held.all() or not held.any():
        raise InputError(f"--holdout {share:g} takes {'every' if held.any() else 'no'} row. Give another share.")
    return held


def scorable_rows(held: np.ndarray, plan: Plan) -> np.ndarray:
    """The held rows that are beyond the gap after the searched ones, and of other groups."""
    if not plan.withholds:
        return held
    if not (scorable := held & ~too_close(held, ~held, plan.gap, plan.groups)).any():
        raise InputError(
            "--holdout leaves nothing to score: each of its rows is within --gap of a searched row or shares its "
            "--group. Give a larger share."
        )
    return scorable


def holdout_from_rows(held: HeldRows, schema: Schema, plan: Plan) -> Holdout:
    rows = held.cells
    encoder = Encoder(schema, {name: name for name in rows.column_names})
    x, y = encoder.x(rows, schema.decimal), encoder.labels(rows, schema.decimal).values
    origin = (
        "from the end" if plan.times is not None else "drawn at random" if plan.groups is None else "in whole groups"
    )
    holdout = Holdout(x, y, origin, tuple(f"Holdout: {note}" for note in encoder.notes()), held.weighing, encoder.texts)
    return _finished(holdout.without(np.isnan(y), "a label that the other rows lack"), schema)


def holdout_from_file(schema: Schema, columns: Columns) -> Holdout:
    options = columns.options
    keep = () if options.group is None else (options.group,)
    header = "none" if str(options.header) == "none" and options.header else None
    rows = read_rows(options.holdout, schema, keep, labelled=True, header=header)
    reader = WeighingReader(rows, tuple(columns.weighing.columns))
    chunks = list(rows)
    for chunk in chunks:
        reader.add(chunk)
    weighing = reader.finish()
    x, y = np.concatenate([chunk.x for chunk in chunks]), np.concatenate([chunk.labels for chunk in chunks])
    notes, texts = tuple(f"Holdout: {note}" for note in rows.notes), Texts.joined(chunk.texts for chunk in chunks)
    holdout = Holdout(x, y, f"from {options.holdout}", notes, weighing, texts)
    holdout = holdout.without(np.isnan(y), "no label")
    for name in keep:
        trained = keys_of(find_categories(columns.cells[name], options.na).levels)
        groups = pa.chunked_array([chunk.kept[name] for chunk in chunks], pa.string())
        shared = ~np.isnan(parse_categories(groups, trained, options.na).values)
        holdout = holdout.without(shared[~np.isnan(y)], f"a group of {quoted(name)} that is also trained on")
    return _finished(holdout, schema)


def _finished(holdout: Holdout, schema: Schema) -> Holdout:
    holdout.weighing.checked("the holdout")
    if schema.task == "regression":
        return holdout
    lone = ("Holdout: it has only one class, so its score will say little.",) if np.ptp(holdout.y) == 0 else ()
    return replace(holdout, y=holdout.y.astype(np.int64), warnings=holdout.warnings + lone)
