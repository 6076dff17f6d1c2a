"""What a run's folder records about its search, and setting that search up again from it."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import cloudpickle
import tomli_w

from objectives.metrics.names import is_own
from objectives.metrics.own import metric_file
from objectives.model.drift import summarise
from objectives.model.manifest import damaged
from objectives.table.table import SavedTable, TableChanged
from search.errors import TableMissing
from search.files import write_whole
from search.libraries import library_versions
from search.results.folder import CODE, MANIFEST, OPTIONS, STORE, RunFolder, write_manifest
from search.running.options import GRIDS, Options, OptionValues
from search.running.setup import Setup, set_up
from search.running.urls import without_secrets
from spaces.errors import InputError
from spaces.loading import load_spaces
from spaces.space import Space

OF_ONE_COMMAND = ("out", "cpus", "backend", "address", "node_label", "from_run")
"""Where a command ran says nothing of where the next should."""


def describe_run(
    path: Path, setup: Setup, spaces: Sequence[Space], from_memory: bool, entries: Mapping[str, object]
) -> None:
    """`spaces` are all that were asked for, with any that this command has no time for."""
    options = {name: value for name, value in setup.options.to_plain().items() if name not in OF_ONE_COMMAND}
    options |= {"data": without_secrets(options["data"])} if "data" in options else {}
    if code := pickled_code(spaces):
        write_whole(path / CODE, code)
    manifest = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "options": options,
        "from_memory": from_memory,
        "libraries": library_versions(),
        "spaces": [space.to_json() for space in spaces],
        "has_code": code is not None,
        "space_files": {name: _checksum(name) for name in _space_files(options)},
        "may_recommend_blend": setup.options.strategy == "auto",
        **_table_entries(setup),
        **entries,
    }
    write_manifest(path, manifest)
    write_whole(path / OPTIONS, tomli_w.dumps(options))


def pickled_code(spaces: Sequence[Space]) -> bytes | None:
    """Return the estimators and functions of the spaces, if they have any."""
    code = [(space.family.estimator, space.objects) for space in spaces]
    return cloudpickle.dumps(code) if any(estimator is not None or objects for estimator, objects in code) else None


def changed_space_files(run: RunFolder) -> list[str]:
    """A TOML file is compared by its values, so a new comment is no change. A Python file is never run for this."""
    saved, changed = [(own["family"], own["values"]) for own in run.manifest["spaces"]], []
    for name in _space_files(run.options):
        if name.lower().endswith(".py"):
            is_same = run.manifest.get("space_files", {}).get(name) in (None, _checksum(name))
        else:
            try:
                is_same = all((own.family.name, own.to_json()["values"]) in saved for own in load_spaces([name]))
            except InputError:
                is_same = False
        changed += [] if is_same else [name]
    return changed


def _space_files(options: OptionValues) -> list[str]:
    names = [*options.get("space", ()), *filter(None, [options.get("baseline")])]
    return [name for name in names if Path(name).is_absolute() and Path(name).is_file()]


def _checksum(name: str) -> int:
    return zlib.crc32(Path(name).read_bytes())


def _table_entries(setup: Setup) -> dict[str, object]:
    return {
        "fingerprint": setup.table.fingerprint,
        "facts": setup.facts,
        "warnings": setup.warnings,
        "ordered": setup.table.targets.ordered,
        "split": setup.table.split and vars(setup.table.split),
        "schema": setup.table.schema.to_json(),
        "summaries": list(map(asdict, summarise(setup.table.x, setup.table.schema, setup.table.targets.weights))),
    }


def set_up_again(
    run: RunFolder, changes: OptionValues, data: object = None, trust: bool = False, search: bool = True
) -> Setup:
    """With the run's own spaces, whatever has become of their files. Without `search`, only for a final fit."""
    options = (
        dict(run.options)
        if search
        else {name: value for name, value in run.options.items() if name not in ("metric", "cut", "lower_is_better")}
    )
    changes = {name: value for name, value in changes.items() if value is not None}
    if "strategy" in changes and changes["strategy"] != options.get("strategy"):
        _check_change_of_strategy(run, changes["strategy"])
    if not search or options.get("strategy") in GRIDS or "candidates" in changes:
        options.pop("time", None)
    if run.manifest.get("from_memory") and data is None and "data" not in changes:
        raise TableMissing(f"{run.path} was searched on a table in memory. Give it again, as data= or --data FILE.")
    source = changes.get("data", options.get("data"))
    if data is None and source and "://" not in str(source) and not Path(source).exists():
        raise TableMissing(f"The table {source} is not there. Say where it is now with --data FILE.")
    check_metric_trusted(run, options.get("metric"), trust)
    saved = _saved_table(run)
    try:
        setup = set_up(Options.of(options | changes), saved_spaces(run, trust), data, search, saved)
    except TableChanged:
        raise TableMissing(
            f"{without_secrets(source) or 'The table'} has changed since {run.path} was started, so new scores could "
            "not be compared with its old ones. The run is untouched. Give the original with --data FILE, or start "
            "a new run."
        ) from None
    if saved is None and run.write:
        write_manifest(run.path, run.manifest | _table_entries(setup))
        run.read_manifest()
    return setup


def _check_change_of_strategy(run: RunFolder, strategy: str) -> None:
    if not {strategy, run.options.get("strategy")} <= set(GRIDS):
        raise InputError(
            f"`resume` changes the strategy only between grid and race, and {run.path} was searched by "
            f"{run.options.get('strategy')}. To build on it in another way, start a new run with --from {run.path}."
        )


def _saved_table(run: RunFolder) -> SavedTable | None:
    """None for a run that was killed before it stored its folds. It has no score to keep, so it starts afresh."""
    if not (run.path / STORE).is_file() or run.store.array("fold_of") is None:
        return None
    facts = tuple(takewhile(lambda fact: not fact.startswith("Metric: "), run.facts))
    positions, unscored = run.store.array("positions"), run.store.array("unscored")
    return SavedTable(run.schema, run.targets, positions, run.fingerprint, facts, unscored)


def check_metric_trusted(run: RunFolder, name: str | None, trust: bool) -> None:
    if is_own(name) and not trust and _inside(metric_file(str(name)) or Path.cwd(), run.path):
        raise _untrusted(run)


def saved_spaces(run: RunFolder, trust: bool) -> list[Space]:
    if run.manifest.get("has_code") and not trust:
        raise _untrusted(run)
    try:
        saved = run.manifest["spaces"]
        code = (
            cloudpickle.loads((run.path / CODE).read_bytes())
            if run.manifest.get("has_code")
            else [(None, {})] * len(saved)
        )
        spaces = []
        for own, (estimator, objects) in zip(saved, code, strict=True):
            spaces.append(
                Space.from_flat(own["family"] if estimator is None else estimator, own["values"], own["name"])
            )
            spaces[-1].objects, spaces[-1].is_baseline = objects, own.get("is_baseline", False)
    except Exception as error:  # unpickling can raise anything
        raise damaged(run.path / MANIFEST, repr(error)) from None
    return spaces


def _inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _untrusted(run: RunFolder) -> InputError:
    return InputError(
        f"This runs Python code that is kept in {run.path}. If you trust whoever made the run, add --trust."
    )
