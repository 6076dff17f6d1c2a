"""A new run from an old one's model: the same settings, cross-validated and fitted on a new table."""

import time
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from objectives.model.drift import ColumnDrift
from objectives.table.new_rows import Rows, read_rows
from objectives.table.read.source import Source
from objectives.table.schema import Feature, Schema
from objectives.table.split.holdout import holdout_share
from objectives.table.table import Table
from objectives.wording import listed, quoted
from search.models.choosing import ModelChoice, chosen_ensemble
from search.observer import Observer
from search.results.entries import RefitOrigin
from search.results.folder import RunFolder, check_vacant
from search.results.leaderboard import chosen_metric
from search.results.results import Results
from search.running.commands import Outcome, begin_run, state_setup
from search.running.manifest import check_metric_trusted, saved_spaces
from search.running.options import Options, OptionValues
from search.running.setup import set_up
from search.running.urls import on_disk
from spaces.candidate import Candidate
from spaces.errors import InputError, nearest
from spaces.space import Space

READING = ("header", "sheet", "na", "decimal", "date_order", "encoding")
MAY_CHANGE = ("data", "out", "holdout", "cpus", "backend", "address", "fit_timeout", *READING)
OF_THE_SEARCH = ("data", "space", "strategy", "time", "candidates", "baseline", "from_run")
"""These chose the model, and a refit chooses nothing. Every other option of the run is passed on."""
REMEDY = "Correct the table or, to learn from it as it is, start a new search with `run`."


def refit_run(
    path: Path,
    choice: ModelChoice,
    given: OptionValues,
    observer: Observer,
    data: object = None,
    started: float | None = None,
) -> Outcome:
    """`given` holds the refit's own options, and `data` is a DataFrame that stands in for their file."""
    started = time.monotonic() if started is None else started
    given = {name: value for name, value in given.items() if value is not None}
    _check_given(given, path)
    with RunFolder(path) as old:
        spaces, record = _old_model(old, choice)
        options, drift = _passed_on(old, choice, given, observer), ColumnDrift(old.schema, old.summaries)
    with on_disk(options.data if data is None else data) as source:
        rows, options = _open(source, old.schema, options, given)
        is_filled = np.zeros(len(old.schema.features), bool)
        for chunk in rows:  # This refuses a column that cannot be read as it was, and a label that is new.
            drift.add(chunk.x)
            is_filled |= ~np.isnan(chunk.x).all(axis=0)
        _refuse_blank_columns(old.schema, is_filled, rows.source)
        options = _with_the_same_columns(options, old.schema, rows)
        setup = set_up(options, spaces, source)
    warnings = [*setup.warnings, *drift.notes(), *_check_inputs(old.schema, setup.table, rows)]
    setup = replace(setup, warnings=warnings)
    state_setup(setup, observer)
    entries = {"refit": record, "may_recommend_blend": len(spaces) > 1}
    return begin_run(setup, spaces, observer, started, data is not None, entries)


def _check_given(given: OptionValues, run: Path) -> None:
    for name in sorted(given.keys() - set(MAY_CHANGE)):
        raise InputError(f"A refit keeps the run's settings, so it takes no '{name}'. {nearest(name, MAY_CHANGE)}")
    out = Path(given["out"]).expanduser()
    if out.resolve().is_relative_to(run.resolve()):
        raise InputError(f"A refit never changes {run}. Give --out a folder outside it.")
    check_vacant(out)


def _old_model(run: RunFolder, choice: ModelChoice) -> tuple[list[Space], RefitOrigin]:
    """Return a space for each of its members, and what the new run records of it."""
    results, metric = Results([run]), chosen_metric(run, choice.metric, choice.cut, choice.lower_is_better)
    ensemble, score = chosen_ensemble(results, metric, choice)
    spaces = _one_space_each([results.records[id_].candidate for id_ in ensemble.weights], run, choice.trust)
    ids = [next(space.grid(Random(0)))[0].id for space in spaces]  # A space may spell a value in another way.
    record: RefitOrigin = {
        "run": str(run.path),
        "metric": metric.name,
        "score": score,
        "cut": ensemble.cut,
        "rows": len(run.targets.y),
        "split": run.split.kind,
        "weights": dict(zip(ids, ensemble.weights.values(), strict=True)),
    }
    return spaces, record


def _one_space_each(candidates: list[Candidate], run: RunFolder, trust: bool) -> list[Space]:
    searched = saved_spaces(run, trust)
    estimators = {space.family.name: space.family.estimator for space in searched}
    spaces = []
    for candidate in candidates:
        estimator, values = estimators.get(candidate.family), {name: [own] for name, own in candidate.params.items()}
        space = Space.from_flat(candidate.family if estimator is None else estimator, values, candidate.family)
        space.objects = {label: value for one in searched for label, value in one.objects.items()}
        spaces.append(space)
    return spaces


def _passed_on(run: RunFolder, choice: ModelChoice, given: OptionValues, observer: Observer) -> Options:
    kept = {name: value for name, value in run.options.items() if name not in OF_THE_SEARCH}
    if choice.metric is None:
        check_metric_trusted(run, kept.get("metric"), choice.trust)
    else:
        is_loss = choice.lower_is_better or (choice.metric == kept.get("metric") and kept.get("lower_is_better"))
        kept |= {"metric": choice.metric, "cut": choice.cut, "lower_is_better": is_loss or None}
    if "holdout" in kept and "holdout" not in given and holdout_share(Options.of(kept)) is None:
        observer.say(
            f"The holdout {kept.pop('holdout')} is left out, as the new table may hold its rows. See --holdout."
        )
    options = Options.of({**kept, **given, "strategy": "grid"})
    return replace(options, na=tuple(dict.fromkeys((*run.schema.na, *options.na))))


def _open(source: object, schema: Schema, options: Options, given: OptionValues) -> tuple[Rows, Options]:
    """Next month's file is most often laid out as the old one was. If it is not, its layout is found afresh."""

    def opened(options: Options) -> tuple[Rows, Options]:
        reading = {name: getattr(options, name) for name in READING if name != "encoding"}
        rows = read_rows(source, schema, labelled=True, encoding=given.get("encoding"), **reading)
        return rows, replace(options, encoding=rows.source.code_page or given.get("encoding"))

    afresh = replace(options, **{name: None for name in ("header", "sheet") if name not in given})  # type: ignore[arg-type]
    try:
        return opened(options)
    except InputError:
        if afresh == options:
            raise
    return opened(afresh)


def _with_the_same_columns(options: Options, schema: Schema, rows: Rows) -> Options:
    """Give as options all that the old run found out by itself, so that the new rows cannot change it."""
    source, found = rows.source, rows.found
    used = {*found.values(), *_splitting_columns(options, source)}
    plain = [feature for feature in schema.features if not feature.date]
    orders = {*rows.conventions.orders.values()}
    return replace(
        options,
        target=found[schema.target],
        task=schema.task,
        positive=schema.labels[1] if schema.task == "binary" else None,
        drop=tuple(column for column in source.columns if column not in used),
        categorical=tuple(found[feature.name] for feature in plain if feature.levels),
        numeric=tuple(found[feature.name] for feature in plain if feature.is_number),
        text=tuple(found[feature.name] for feature in plain if feature.text),
        decimal=options.decimal or rows.conventions.decimal,
        date_order=options.date_order or (orders.pop() if len(orders) == 1 else None),
    )


def _splitting_columns(options: Options, source: Source) -> list[str]:
    """Find the columns that shape the folds or weigh the rows, which `read_rows` does not ask for."""
    named = {name: getattr(options, name) for name in ("group", "order_by", "fold_column", "weight")}
    found = {name: source.column(own, f"The run's --{name.replace('_', '-')}") for name, own in named.items() if own}
    found.pop("order_by", None)  # Unless it is dropped, a column of dates that orders the rows is also an input.
    return list(found.values())


def _refuse_blank_columns(schema: Schema, is_filled: np.ndarray, source: Source) -> None:
    if blank := dict.fromkeys(quoted(schema.features[position].column) for position in np.flatnonzero(~is_filled)):
        raise InputError(f"{source.name} has no value in {listed(blank)}, which the model needs. {REMEDY}")


def _check_inputs(old: Schema, table: Table, rows: Rows) -> list[str]:
    """Refuse a column that is no longer what it was. Return a warning for those that only have nothing to teach."""
    now = {feature.column: feature for feature in table.schema.features}
    unused = []
    for column, then in {feature.column: feature for feature in old.features}.items():
        new = now.get(rows.found.get(column, column))
        if new is None:
            unused.append(quoted(column))
        elif _kind(new) != _kind(then) and not set(new.levels) & set(then.levels):
            raise InputError(
                f"Column {quoted(column)} of {rows.source.name} held {_kind(then)} and now holds {_kind(new)}. {REMEDY}"
            )
    return [f"The old model used {listed(unused)}, which the new one does not."] if unused else []


def _kind(feature: Feature) -> str:
    if feature.date:
        return "dates"
    is_text = feature.text or not all(level.lstrip("-").replace(".", "", 1).isdecimal() for level in feature.levels)
    return "words" if is_text else "numbers"
