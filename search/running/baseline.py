"""`--baseline`: the user's present settings, cross-validated before the search and outside its budget's control."""

from dataclasses import replace

from search.backend.pool import Pool
from search.results.folder import RunFolder
from search.results.store import BASELINE
from search.running.finish import FolderOutputs
from search.running.loop import Search, SearchContext
from search.running.setup import Setup
from search.schedule.budget import Budget
from search.schedule.dispatch import Dispatcher
from search.strategies import build_strategy
from search.strategies.history import History
from spaces.candidate import Candidate
from spaces.space import Space
from spaces.values import Choice


def name_baseline(setup: Setup, run: RunFolder) -> None:
    if setup.baseline:
        run.store.put_note(BASELINE, {"id": baseline_of(setup.baseline).id, "name": setup.baseline.name})


def score_baseline(setup: Setup, context: SearchContext, pool: Pool, outputs: FolderOutputs, started: float) -> None:
    """It is a grid of one with no time limit, so nothing can drop or alter it. The search then finds it stored."""
    if (space := setup.baseline) is None:
        return
    candidate, history = baseline_of(space), outputs.history()
    if (stored := history.records.get(candidate.id)) and stored.status != "dropped":
        return
    for name, value in candidate.params.items():
        space = space.with_values(name, Choice((value,)))
    grid, alone = build_strategy("grid", [space], 0, None), History(filter(None, [stored]), history.predictions)
    search = Search(replace(context, spaces=[space]), grid, alone, Budget(None, started), pool, outputs)
    Dispatcher(pool, search.scheduler).run()


def baseline_of(space: Space) -> Candidate:
    """Where "auto" has become several values, the first is the likeliest."""
    return space.candidate({name: values.at(0) for name, values in space.params.items()})
