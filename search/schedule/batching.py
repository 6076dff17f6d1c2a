"""Sizing tasks: quick ones travel together, and slow ones go out a fold at a time."""

from dataclasses import replace

from objectives.tasks.unit import CrossValidation, EarlyStoppingFit, FoldFit, Task
from search.schedule.costs import Costs

TASK_SECONDS = 0.25
"""Enough work to make a task's journey cheap, and little enough to lose."""
TASK_SECONDS_A_WORKER = 0.02
"""Tasks grow with a large pool, so that one driver can still feed it."""
SLOW_SECONDS = 2.0
"""A longer task would leave other workers idle at the end, so it is divided, or gets threads."""
BATCH_SECONDS, BATCH_CANDIDATES = 240.0, 32
"""The most that goes through a large table's folds together: it is all unfinished, and in memory, until the last."""


def has_room(task: Task, costs: Costs, workers: int, seconds_allowed: float) -> bool:
    """Whether more cross-validations should join it. Other tasks travel alone: their answers steer the search."""
    if not isinstance(task, CrossValidation):
        return False
    doubled = 2 * costs.of_task(task)
    if costs.folds_are_kept:
        return bool(costs.mean) and doubled < max(TASK_SECONDS, TASK_SECONDS_A_WORKER * workers)
    candidates = sum(len(request.candidates) for request in task.requests)
    return 2 * candidates <= BATCH_CANDIDATES and doubled < min(BATCH_SECONDS, seconds_allowed)


def divided(task: Task, costs: Costs) -> list[Task]:
    """Workers then finish one candidate before they start more.

    Where they cannot keep every fold, they finish one fold first, and so prepare it once.
    """
    if not isinstance(task, CrossValidation | FoldFit) or (seconds := costs.of_task(task)) < SLOW_SECONDS:
        return [task]
    # Where one fold is that slow too, trees reach their depth limits and recipes have little to share.
    if seconds / len(task.splits) > SLOW_SECONDS:
        parts = _single_fits(task)
    else:
        parts = [replace(_as_fold_fit(task), splits=(split,)) for split in task.splits]
    return list(parts if costs.folds_are_kept else sorted(parts, key=lambda part: part.splits))


def pieces(task: Task) -> list[Task]:
    """The smallest tasks that together do its work."""
    return list(_single_fits(task)) if isinstance(task, CrossValidation | FoldFit) else [task]


def _single_fits(task: CrossValidation | FoldFit) -> list[FoldFit]:
    if isinstance(task, EarlyStoppingFit):
        return [task]
    whole = _as_fold_fit(task)
    return [replace(whole, requests=(one,), splits=(split,)) for one in task.requests for split in task.splits]


def _as_fold_fit(task: CrossValidation | FoldFit) -> FoldFit:
    return task if isinstance(task, FoldFit) else FoldFit(task.requests, task.splits)
