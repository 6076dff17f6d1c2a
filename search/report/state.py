"""Whether a run is searching, finished or stopped, and how much of its grid is left."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from search.report.subject import Subject

MOST_LISTED = 100_000


@dataclass(frozen=True)
class State:
    name: str
    """One of searching, finished, unfinished (a grid that its time limit cut short) and stopped."""
    left: int
    total: int | None
    """The size of the grid, if the run is one."""

    @property
    def can_resume(self) -> bool:
        return self.name in ("stopped", "unfinished")


def state_of(subject: Subject, is_searching: bool) -> State:
    run, total = subject.run, None
    if run.options.get("strategy") == "grid":
        total = int(min(_grid_size(run.manifest.get("spaces", [])), run.options.get("candidates") or math.inf))
    left = max(0, (total or 0) - sum(subject.board.counts.values()))
    if is_searching:
        return State("searching", left, total)
    if run.store.note("model_of") != run.store.version():
        return State("stopped", left, total)
    return State("unfinished" if left else "finished", left, total)


def _grid_size(spaces: Sequence[Mapping]) -> int:
    """A candidate that two spaces of a family share is fitted once, so it counts once."""
    lists = [{name: own if isinstance(own, list) else [own] for name, own in one["values"].items()} for one in spaces]
    size = sum(math.prod(map(len, values.values())) for values in lists)
    if size > MOST_LISTED or len({space["family"] for space in spaces}) == len(spaces):
        return size
    candidates = {
        (space["family"], frozenset(zip(values, chosen, strict=True)))
        for space, values in zip(spaces, lists, strict=True)
        for chosen in itertools.product(*(map(json.dumps, own) for own in values.values()))
    }
    return len(candidates)
