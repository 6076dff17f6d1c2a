"""The split for a table whose user named none. The rules are in docs/tables.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from objectives.table.meaning.roles import FEW_VALUES, Role
from objectives.table.meaning.target import Target
from objectives.table.options import TableOptions
from objectives.table.read.columns import Columns
from objectives.table.schema import Feature
from objectives.table.split.copies import exact_copies, near_copies
from objectives.table.split.folds import Plan
from objectives.table.split.quick_fit import Measured, QuickFit
from objectives.table.split.split import Split, requested_split
from objectives.table.split.subjects import SubjectSuspect, subject_suspects
from objectives.table.split.times import TimeSuspect, time_suspects
from objectives.wording import counted, quoted

LEAST_ROWS = 40
MOST_SUSPECTS = 2
"""Only so many of each kind are measured, which bounds the time."""
LEAST_RATIO_OF_COPIES = 1.25
LEAST_RATIO_IN_DOUBT = 2.5
"""Where shuffled folds are probably meant, a second figure is given only if the error would grow this many times."""
INDEPENDENT = Plan(
    Split("shuffled", None, "no time order, subjects or copies were found that would leak across shuffled folds")
)


@dataclass(frozen=True)
class Finding:
    """A way in which rows depend on each other, and that flatters shuffled folds."""

    strict: Plan
    measured: Measured
    likely: bool
    """Whether the strict split is more likely to be meant than the shuffled one."""
    strict_rows: str
    """The new rows that the strict split stands for."""
    shuffled_rows: str | None = None
    """The new rows that shuffled folds stand for. None if they cannot be meant."""

    def taken(self) -> Plan:
        why = f"{self.strict.split.why}, which would make shuffled folds score too well"
        split = replace(self.strict.split, why=why, other=self.shuffled_rows)
        return replace(self.strict, split=split, comparison=self.measured.comparison if split.other else None)

    def passed_over(self, because: str, remedy: str) -> Plan:
        split = Split("shuffled", None, f"{because}, although {self.strict.split.why}. {remedy}", self.strict_rows)
        return Plan(split, comparison=self.measured.comparison)


def choose_plans(
    x: np.ndarray, features: Sequence[Feature], roles: Sequence[Role], target: Target, columns: Columns
) -> list[Plan]:
    """The best plan first. The last has shuffled folds, for a table that cannot be cut as the first asks."""
    if len(x) < LEAST_ROWS:
        return [INDEPENDENT]
    findings = list(_findings(x, features, roles, target, columns))
    if not findings:
        return [INDEPENDENT]
    worst = max(findings, key=lambda finding: (finding.likely, finding.measured.ratio))
    split = worst.strict.split
    if worst.likely:
        because = f"the table cannot be divided into {columns.options.fold_count} {split.kind} folds"
        return [worst.taken(), worst.passed_over(because, "Fewer --folds may allow it")]
    option = "--order-by" if split.kind == "ordered" else "--group"
    option += " a column of times" if split.column is None else f" {quoted(split.column)}"
    return [worst.passed_over("new rows may well be like these", f"For {worst.strict_rows}, give {option}")]


def describe_choice(split: Split, options: TableOptions) -> Iterator[str]:
    """One line, if the run found that rows depend on each other."""
    if requested_split(options) is None and split != INDEPENDENT.split:
        yield f"Split: {split.kind}, since {split.why}." + " --shuffle overrules this." * (split.kind != "shuffled")


def _findings(
    x: np.ndarray, features: Sequence[Feature], roles: Sequence[Role], target: Target, columns: Columns
) -> Iterator[Finding]:
    copies = exact_copies(x, target)
    # Copies share every value, so with them any date would pass for a time order and any code for a subject.
    originals = np.arange(len(x)) if copies is None else np.unique(copies, return_index=True)[1]
    fit = QuickFit(x, target, originals)
    subjects = subject_suspects(roles, target, columns, originals)[:MOST_SUSPECTS]
    found = [_of_subjects(suspect, fit, features) for suspect in subjects]
    found += [_of_time(suspect, fit) for suspect in time_suspects(roles, target, columns)[:MOST_SUSPECTS]]
    yield from filter(None, found)
    if any(finding and finding.likely for finding in found):
        return
    groups, what = (near_copies(x, target), "near copies") if copies is None else (copies, "copies")
    if groups is not None and (finding := _of_copies(groups, what, QuickFit(x, target, np.arange(len(x))))):
        yield finding


def _of_time(suspect: TimeSuspect, fit: QuickFit) -> Finding | None:
    times = suspect.times
    measured = fit.in_time(times)
    if measured is None or not measured.flatters or not (suspect.likely or measured.ratio >= LEAST_RATIO_IN_DOUBT):
        return None
    order = "the file" if suspect.column is None else quoted(suspect.column)
    why = f"rows that are close in {order} are alike"
    same_period = None if suspect.in_order else f"rows from the same range of {order}"
    plan = Plan(Split("ordered", suspect.column, why), times=times)
    return Finding(plan, measured, suspect.likely, f"rows that come later in {order}", same_period)


def _of_subjects(suspect: SubjectSuspect, fit: QuickFit, features: Sequence[Feature]) -> Finding | None:
    others = np.flatnonzero([feature.column != suspect.column for feature in features])
    if len(others) == 0:
        return None
    measured = fit.in_groups(suspect.groups, others, group_is_input=len(others) < len(features))
    evident = measured.flatters and suspect.name_says == "subject"
    if suspect.name_says == "nothing" and (measured.flatters or suspect.one_target_each):
        evident = _is_recognised(suspect.groups, fit, others)
    labelled_whole = measured.flatters and suspect.one_target_each and suspect.arbitrary
    likely = evident or (labelled_whole and suspect.name_says != "lasting")
    many = suspect.groups.max() >= FEW_VALUES and suspect.arbitrary
    if not (likely or (many and measured.flatters and measured.ratio >= LEAST_RATIO_IN_DOUBT)):
        return None
    name = quoted(suspect.column)
    why = f"rows with the same {name} are alike"
    # Nobody needs a prediction for a known subject whose target never changes.
    known = None if evident and suspect.one_target_each else f"more rows of a known {name}"
    plan = Plan(Split("grouped", suspect.column, why), groups=suspect.groups)
    return Finding(plan, measured, likely, f"rows of a new {name}", known)


def _is_recognised(groups: np.ndarray, fit: QuickFit, columns: np.ndarray) -> bool:
    """Whether a model knows a group by its measurements. Fixed facts, such as a city's latitude, do not count."""
    rows = np.argsort(groups, kind="stable")
    pairs = np.flatnonzero(np.diff(groups[rows]) == 0)
    pairs = pairs[:: len(pairs) // 1_000 + 1]
    first, second = (fit.x[np.ix_(rows[pairs + step], columns)] for step in (0, 1))
    varying = columns[(np.abs(first - second) > 0).mean(axis=0) > 0.5]
    return len(varying) > 0 and fit.in_groups(groups, varying).flatters


def _of_copies(groups: np.ndarray, what: str, fit: QuickFit) -> Finding | None:
    measured = fit.in_groups(groups, np.arange(fit.x.shape[1]))
    if not measured.flatters or measured.ratio < LEAST_RATIO_OF_COPIES:
        return None
    copies = counted(len(groups) - int(groups.max()) - 1, "row")
    why = f"{copies} are {what} of others, more than chance explains"
    return Finding(Plan(Split("grouped", None, why), groups=groups), measured, True, "rows that are not copies")
