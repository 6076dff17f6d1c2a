"""Starting and resuming a run. The command line and the Python interface are both thin layers over this."""

import itertools
import math
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from search.backend.pool import Pool
from search.backend.ray.joining import join_cluster
from search.backend.ray.users_ray import RAY_ABOVE_SECONDS
from search.errors import RunError, WorkersLost
from search.libraries import library_versions
from search.observer import Observer
from search.results.folder import MANIFEST, REPORT, RunFolder, check_vacant, locked, write_manifest
from search.results.leaderboard import Leaderboard
from search.running.baseline import baseline_of, name_baseline, score_baseline
from search.running.earlier import EarlierRun
from search.running.finish import FolderOutputs
from search.running.loop import Search, SearchContext
from search.running.manifest import changed_space_files, describe_run, pickled_code, set_up_again
from search.running.monitor import Monitor, cluster_needs, wait_for_first_worker
from search.running.options import GRIDS, Options, OptionValues
from search.running.race_saving import RaceSaving
from search.running.setup import Setup, early_modules, set_up
from search.running.urls import without_secrets
from search.running.widening import widening_advice
from search.schedule.budget import Budget
from search.strategies import build_strategy
from search.text import duration
from spaces.errors import InputError
from spaces.loading import load_spaces
from spaces.space import Space


@dataclass(frozen=True)
class Outcome:
    folder: Path
    leaderboard: Leaderboard
    interrupt: KeyboardInterrupt | None = None


def explain_run(options: Options, observer: Observer, data: object = None) -> Setup:
    """Check everything and say what would be done."""
    with _new_setup(options, observer, data, warm_up=False) as (setup, _, _):
        return setup


def start_run(options: Options, observer: Observer, data: object = None, started: float | None = None) -> Outcome:
    """`data` is a DataFrame that stands in for `options.data`. The time limit counts from `started`."""
    started = time.monotonic() if started is None else started
    if options.out:
        check_vacant(Path(options.out))
    with _new_setup(options, observer, data, warm_up=True) as (setup, spaces, earlier):
        return begin_run(setup, spaces, observer, started, data is not None, {}, earlier)


def begin_run(
    setup: Setup,
    spaces: Sequence[Space],
    observer: Observer,
    started: float,
    from_memory: bool,
    entries: Mapping[str, object],
    earlier: EarlierRun | None = None,
) -> Outcome:
    """Make the folder of a search that is set up, and run it. `entries` are added to its manifest."""
    _join(setup, observer)
    path = _make_folder(setup.options)
    with _disk_errors(path), locked(path):
        check_vacant(path)
        describe_run(path, setup, spaces, from_memory, entries)
        observer.say(f"Folder: {path}")
        with RunFolder(path, write=True) as run:
            return _search(setup, run, observer, started, earlier)


@contextmanager
def _new_setup(
    options: Options, observer: Observer, data: object, warm_up: bool
) -> Iterator[tuple[Setup, list[Space], EarlierRun | None]]:
    """Give the checked search, the spaces as they were asked for, and the open run that `--from` names."""
    with RunFolder(Path(options.from_run)) if options.from_run else nullcontext() as run:
        if run and run.manifest.get("from_memory") and data is None and options.data is None:
            raise InputError(f"{run.path} was searched on a table in memory. Give the table again.")
        spaces = load_spaces(options.space, options.baseline)
        setup = set_up(options, spaces, data, warm_up)
        earlier = EarlierRun(run, setup, pickled_code(spaces)) if run else None
        state_setup(setup, observer)
        if earlier:
            observer.say(earlier.fact)
            if earlier.difference is None:
                _compare_libraries(earlier.run, observer)
        yield setup, spaces, earlier


def resume_run(
    path: Path,
    changes: OptionValues,
    observer: Observer,
    data: object = None,
    trust: bool = False,
    started: float | None = None,
) -> Outcome:
    """`changes` are options that may differ from the run's: time, candidates, cpus, data and the like."""
    started = time.monotonic() if started is None else started
    run = RunFolder(path, write=True)
    with _disk_errors(path), locked(path), run:
        setup = set_up_again(run, changes, data, trust)
        state_setup(setup, observer)
        _compare_libraries(run, observer)
        for name in changed_space_files(run):
            command = shlex.join(["python", "-m", "search", "run", "--from", str(path), "--space", name])
            observer.say(
                f"Warning: {name} has changed since the run began, and `resume` keeps to the space that it began with. "
                f"To search the new one: {command}"
            )
        _join(setup, observer)
        kept = {
            name: without_secrets(value)
            for name, value in setup.options.to_plain().items()
            if name in ("candidates", "data", "holdout", "strategy")
        }
        write_manifest(path, {**run.manifest, "options": run.options | kept})
        run.read_manifest()
        return _search(setup, run, observer, started)


def _search(
    setup: Setup, run: RunFolder, observer: Observer, started: float, earlier: EarlierRun | None = None
) -> Outcome:
    options, budget = setup.options, Budget(setup.options.time, started)
    outputs, on_ray = FolderOutputs(setup, run, observer, budget), bool(options.backend == "ray" or options.address)
    run.keep_table(setup.table)
    name_baseline(setup, run)
    for records in earlier.results() if earlier else ():
        outputs.store(records)
    context = SearchContext(
        setup.spaces, setup.metric, setup.table.targets, setup.costs(), setup.machine, options.fit_timeout
    )
    with Pool(setup.evaluator, setup.workers, early_modules(setup.fitted_spaces), local=not on_ray) as pool:
        name, task, rows = options.strategy or "auto", setup.table.targets.task, len(setup.table.x)
        strategy = build_strategy(name, setup.spaces, options.seed, options.candidates, task, rows)
        strategy[0].put_first(earlier.leaders() if earlier else [])
        search, set_up_seconds = None, budget.elapsed()
        try:
            if on_ray:
                pool.start_ray(options.address, options.cpus)
            if options.address:
                wait_for_first_worker(pool, observer, run.path.name)
                budget.restart()
            score_baseline(setup, context, pool, outputs, budget.started)
            search = Search(context, strategy, outputs.history(), budget, pool, outputs)
            search.final_fits.take_over(earlier.models() if earlier else {})
            monitor = Monitor(setup, search, observer, RaceSaving(setup, outputs, observer), run.path.name)
            is_complete = search.run(monitor.tick, monitor.end_search)
            pool.close()
            if not outputs.board.candidates:
                raise RunError(_why_nothing_finished(setup, search, outputs.board, set_up_seconds, run.path))
            if not is_complete and options.strategy in GRIDS:
                _say_what_is_left(setup, search, observer, run.path)
            elif options.space:  # Nobody chose the built-in ranges, so only the report speaks of their edges.
                for line in widening_advice(run, outputs.board.candidates[0]):
                    observer.say(line)
            outputs.write_report(budget.report_allowance())
        except KeyboardInterrupt as interrupt:
            pool.close()
            observer.say(f"Stopped. What had finished is kept. Go on with: python -m search resume {run.path}")
            if search:
                search.stop()
            else:
                outputs.rank(None)
            if (run.path / REPORT).exists():  # That of an earlier command would no longer match the leaderboard.
                outputs.write_report(0.0)
            return Outcome(run.path, outputs.board, interrupt)
        except WorkersLost as error:
            raise RunError(f"{error} What had finished is kept: python -m search resume {run.path}") from None
    return Outcome(run.path, outputs.board)


def state_setup(setup: Setup, observer: Observer) -> None:
    for line in (*setup.facts, *(f"Warning: {warning}" for warning in setup.warnings)):
        observer.say(line)


def _compare_libraries(run: RunFolder, observer: Observer) -> None:
    for name, now in library_versions().items():
        if (then := run.manifest.get("libraries", {}).get(name, now)) != now:
            observer.say(f"Warning: the run began with {name} {then} and this is {now}. New fits may differ a little.")


def _join(setup: Setup, observer: Observer) -> None:
    if setup.options.address:
        join_cluster(setup.options.address, cluster_needs(setup), observer.say)
    elif setup.options.node_label:
        raise InputError("--node-label chooses among a cluster's nodes. Add --address, or use `submit`.")


def _make_folder(options: Options) -> Path:
    try:
        if options.out:
            Path(options.out).mkdir(parents=True, exist_ok=True)
            return Path(options.out)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := Path("runs", time.strftime("%Y%m%d-%H%M%S") + (f"-{number}" if number > 1 else ""))).mkdir(
                    parents=True
                )
                break
    except OSError as error:
        raise InputError(f"Cannot make the folder {error.filename}: {error.strerror}. Choose another --out.") from None
    return path


@contextmanager
def _disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        then = f"go on with: python -m search resume {path}" if (path / MANIFEST).exists() else "run the command again."
        raise RunError(
            f"Cannot write {error.filename or path}: {error.strerror}. What was stored is whole. Fix that, then {then}"
        ) from None


def _say_what_is_left(setup: Setup, search: Search, observer: Observer, path: Path) -> None:
    total, settled = int(search.race.strategy.size), len(search.race.settled)
    if setup.baseline and not any(space.contains(baseline_of(setup.baseline)) for space in setup.spaces):
        settled -= 1
    observer.say(
        f"The time was up with {total - settled:,} of {total:,} candidates left. "
        f"Finish them with: python -m search resume {path}"
    )


def _why_nothing_finished(setup: Setup, search: Search, board: Leaderboard, set_up_seconds: float, path: Path) -> str:
    if board.failures:
        causes = "\n".join(f"  {failure['count']:,} with {failure['cause']}" for failure in board.failures[:5])
        return f"No candidate finished. Those that were tried failed:\n{causes}"
    costs, seconds = search.context.costs, search.budget.seconds
    cheapest = min(
        costs.of_default_fit(name) * (costs.splits + 2) + costs.of_preparing(name) + family.warm_up
        for name, family in costs.families.items()
    )
    starting = set_up_seconds + (RAY_ABOVE_SECONDS if setup.options.backend == "ray" else 0)
    needed = math.ceil(2 * max(seconds, starting + cheapest))
    return (
        f"No candidate finished in {duration(seconds)}. Starting and cross-validating one needs roughly "
        f"{duration(needed)}: python -m search resume {path} --time {needed}s"
    )
