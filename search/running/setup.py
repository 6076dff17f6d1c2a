"""From options to a checked search. Everything that can be refused is refused here, before Ray starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from objectives.metrics.losses import Loss
from objectives.metrics.metric import Metric
from objectives.metrics.names import metric_columns, parse_metric
from objectives.metrics.own import Own
from objectives.metrics.row_cost import RowCost
from objectives.metrics.safe_cut import too_few_rows
from objectives.metrics.scoring import check_metric
from objectives.prepare.learning import check_choices
from objectives.table.table import SavedTable, Table
from objectives.tasks.evaluation import Evaluator
from objectives.wording import counted
from search.backend.local.cpus import granted_cpus, workers_in_memory
from search.backend.local.launcher import launcher
from search.backend.ray.joining import find_head
from search.results.blend_limits import final_fit_share
from search.results.folder import RunFolder
from search.running.adapting import adapt_spaces
from search.running.monotone import constrain, monotone_spaces
from search.running.options import GRIDS, Options
from search.running.urls import on_disk
from search.schedule.budget import Budget
from search.schedule.costs import Costs, density_of
from search.schedule.threads import Machine
from search.strategies import STRATEGIES
from search.text import duration
from spaces.errors import InputError
from spaces.family import Family
from spaces.space import Space
from spaces.values import Choice, Range

DEFAULT_SECONDS = 60.0
MOST_IN_A_GRID = 1_000_000


@dataclass(frozen=True)
class Setup:
    options: Options
    """With the strategy and the time limit filled in."""
    spaces: Sequence[Space]
    table: Table
    metric: Metric
    cpus: int
    workers: int
    warnings: Sequence[str]
    baseline: Space | None = None

    @property
    def fitted_spaces(self) -> list[Space]:
        return [*self.spaces, *filter(None, [self.baseline])]

    @cached_property
    def families(self) -> dict[str, Family]:
        return {space.family.name: space.family for space in self.fitted_spaces}

    @cached_property
    def evaluator(self) -> Evaluator:
        objects = {label: value for space in self.fitted_spaces for label, value in space.objects.items()}
        return Evaluator(self.table, self.metric, self.options.seed, self.families, objects)

    def costs(self) -> Costs:
        (rows, columns), targets = self.table.x.shape, self.table.targets
        outputs = targets.classes if targets.task == "multiclass" else 1
        density = density_of(self.table.x)
        return Costs(self.families, rows, columns, targets.splits, outputs, final_fit_share(targets), density)

    @property
    def machine(self) -> Machine:
        return Machine(self.workers, 1 if self.options.address else self.cpus)

    @property
    def facts(self) -> list[str]:
        options = self.options
        sizes = (
            f" ({counted(int(space.size), 'candidate')})" if space.is_grid and space.params else ""
            for space in self.spaces
        )
        limits = [duration(options.time)] if options.time else []
        unit = "setting" if STRATEGIES[options.strategy or "auto"][1].adaptive else "candidate"
        limits += [counted(options.candidates, unit)] if options.candidates else []
        return [
            *self.table.facts,
            f"Metric: {self.metric.name}, {self.metric.words}",
            f"Spaces: {', '.join(space.name + size for space, size in zip(self.spaces, sizes, strict=True))}",
            *([f"Baseline: {self.baseline.name} ({self.baseline.family.name}), scored first"] if self.baseline else []),
            f"Strategy: {options.strategy}, {'up to ' + ' or '.join(limits) if limits else 'with no time limit'}",
            f"CPUs: {options.cpus or 'all'} of the cluster at {options.address}"
            if options.address
            else f"CPUs: {self.cpus}"
            + f", with memory for {counted(self.workers, 'worker')}" * (self.workers < self.cpus),
        ]


def early_modules(spaces: Sequence[Space]) -> list[str]:
    """What workers import before their first task. A slow import waits for a task that needs it, unless all do."""
    families = [space.family for space in spaces]
    quick = [family for family in families if not family.warm_up] or families
    return list(
        dict.fromkeys(["objectives.tasks.evaluation", *(module for family in quick for module in family.modules)])
    )


def set_up(
    options: Options,
    spaces: Sequence[Space],
    data: object = None,
    warm_up: bool = True,
    saved: SavedTable | None = None,
) -> Setup:
    """`data` is a DataFrame that stands in for `options.data`. `saved` says how an earlier command read it."""
    options = _with_strategy(options, [space for space in spaces if not space.is_baseline])
    if options.address:
        find_head(options.address)
    if warm_up:
        launcher().preload(early_modules(spaces))
    from objectives.table.loading import load_table  # after the launcher has its work, so that the imports overlap
    from objectives.table.reloading import reload_table

    with on_disk(options.data if data is None else data) as source:
        if saved is None:
            table = constrain(load_table(source, options, metric_columns(options.metric)), options.monotone, spaces)
        else:
            table = reload_table(source, options, saved)
    spaces, left_out = monotone_spaces(spaces, table.schema)
    metric = parse_metric(
        options.metric, table.targets.task, options.cut, lower_is_better=bool(options.lower_is_better)
    )
    check_metric(metric, table.targets)
    _check_weighing(table, metric, spaces)
    spaces = adapt_spaces(spaces, table, metric)
    for space in spaces:
        listed = {name: values.values for name, values in space.params.items() if isinstance(values, Choice)}
        check_choices(listed, table.targets)
    warnings = [*table.warnings, *left_out]
    if table.targets.task == "binary" and (caveat := too_few_rows(metric, table.targets.y, table.targets.weights)):
        warnings.append(caveat)
    cpus = granted_cpus(options.cpus)
    workers = min(cpus, workers_in_memory(table.x.nbytes, 8 * math.prod(table.targets.shape)))
    searched, baseline = (
        [one for one in spaces if not one.is_baseline],
        next((one for one in spaces if one.is_baseline), None),
    )
    setup = Setup(options, searched, table, metric, cpus, workers, warnings, baseline)
    return _within_time(setup, is_new=saved is None)


def _check_weighing(table: Table, metric: Metric, spaces: Sequence[Space]) -> None:
    """Refuse now what would otherwise fail every fit, or fail only once the search is over."""
    if table.holdout and isinstance(metric, Loss | RowCost) and table.targets.task != "multiclass":
        y, held = table.holdout[1], table.holdout_weighing
        metric.of(y, y, held.weights, held.columns)
    for space in spaces:
        if table.targets.weights is not None and space.family.estimator is not None:
            from objectives.learners.estimator import weight_argument

            weight_argument(space.family.estimator)


def _with_strategy(options: Options, spaces: Sequence[Space]) -> Options:
    all_grids = all(space.is_grid for space in spaces)
    strategy = options.strategy or ("grid" if all_grids else "auto")
    if strategy in GRIDS and not all_grids:
        space = next(space for space in spaces if not space.is_grid)
        name = next(name for name, values in space.params.items() if isinstance(values, Range))
        raise InputError(
            f"A grid needs lists, but '{name}' in {space.name} is a range. List its values, or use --strategy auto."
        )
    if strategy in GRIDS and (size := sum(space.size for space in spaces)) > MOST_IN_A_GRID:
        raise InputError(
            f"The grid has {size:,} candidates and the limit is {MOST_IN_A_GRID:,}. "
            "Shorten its lists, or search it with --strategy auto --time 10m."
        )
    endless = options.candidates is None and (not all_grids or sum(space.size for space in spaces) > MOST_IN_A_GRID)
    return replace(options, strategy=strategy, time=options.time or (DEFAULT_SECONDS if endless else None))


def _within_time(setup: Setup, is_new: bool) -> Setup:
    from search.running import affording  # It reads tables, which the launcher's start should not wait for.

    options, budget = setup.options, Budget(setup.options.time, started=0.0)
    # The interval of a user's own metric comes from its scores by fold, so that needs several.
    may_choose = (
        is_new and (options.folds, options.fold_column, options.cv) == (None, None, None) and options.repeats == 1
    )
    may_choose = may_choose and not isinstance(setup.metric, Own)
    earlier = RunFolder(Path(options.from_run)).fingerprint if may_choose and options.from_run else None
    if earlier and (table := affording.with_folds_of(setup.table, earlier)):
        setup = replace(setup, table=table)
    elif may_choose and options.strategy in ("auto", "tpe"):
        setup = replace(setup, table=affording.with_single_split_if_short(setup.table, setup.costs(), budget))
    spaces, warnings = affording.affordable_spaces(setup.spaces, setup.costs(), budget)
    if options.strategy == "auto":
        warnings += affording.short_time_warnings(setup.costs(), budget)
    return replace(setup, spaces=spaces, warnings=[*setup.warnings, *warnings])
