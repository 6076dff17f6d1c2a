"""What follows a search: the leaderboard, the final fits, the holdout and the report."""

import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from objectives.model.member import Trained
from objectives.model.model import Mix, ModelFolder, write_model
from objectives.model.verdict import verdict
from objectives.unit import FinalFit, Record
from search.backend.dispatch import dispatch
from search.backend.pool import Answered, Lost, Pool
from search.files import replacing, write_whole
from search.observer import Observer
from search.results.blend import final_fit_seconds
from search.results.folder import LEADERBOARD, MODEL, RunFolder
from search.results.formats import as_csv
from search.results.leaderboard import Leaderboard, build_leaderboard, cache_leaderboard
from search.results.results import Results
from search.searching import BLEND_SHARE, CLOSING_SECONDS
from search.setup import Setup

GRACE_SECONDS = 0.9
THREADS_ABOVE_SECONDS = 2.0


def write_leaderboard(setup: Setup, run: RunFolder, pool: Pool) -> tuple[Results, Leaderboard]:
    results = Results([run])
    limits = None
    if setup.options.time and (ranked := results.ranked(setup.metric)):
        winner = final_fit_seconds(ranked[0], results.truth)
        seconds = max(winner, BLEND_SHARE * setup.options.time) * pool.cpus - winner
        limits = {"seconds": max(0.0, seconds), "free": ranked[0].candidate.id}
    run.store.put_note("blend_limits", limits)
    board = build_leaderboard(results, setup.metric)
    write_whole(run.path / LEADERBOARD, as_csv(board, None))
    cache_leaderboard(run, board)
    return results, board


def finish(setup: Setup, run: RunFolder, pool: Pool, observer: Observer, deadline: float) -> Leaderboard:
    results, board = write_leaderboard(setup, run, pool)
    if not board.candidates:
        return board
    saved = _save_models(setup, results, board.mixes, pool, observer, deadline)
    if "winner" in saved and setup.table.holdout:
        model = ModelFolder(run.path / MODEL).load(trust=True)
        x, y = setup.table.holdout
        holdout = {"id": board.candidates[0].id, **verdict(setup.metric, model, y, model.scores(x))}
        run.store.put_note("holdout", holdout)
        cache_leaderboard(run, board := replace(board, holdout=holdout))
    return board


def write_report_in_time(run: RunFolder, board: Leaderboard, observer: Observer, deadline: float) -> None:
    try:
        from search.report.writing import write_report

        write_report(run, board, deadline - CLOSING_SECONDS / 2 - time.monotonic())
    except Exception as error:  # the run is whole without it
        observer.say(f"The report could not be written ({error!r}). Try again with: python -m search report {run.path}")


def _save_models(
    setup: Setup, results: Results, mixes: Mapping[str, Mix], pool: Pool, observer: Observer, deadline: float
) -> Mapping[str, Mix]:
    needed = [results.records[id_] for id_ in dict.fromkeys(id_ for mix in mixes.values() for id_ in mix.weights)]
    is_slow = final_fit_seconds(needed[0], results.truth) > THREADS_ABOVE_SECONDS and not setup.options.address
    fits = FinalFits(needed, threads=pool.cpus if is_slow and len(needed) == 1 else 1)
    pool.local = True  # a trial that was stopped at the deadline takes seconds to come back
    dispatch(pool, fits, lambda: deadline + GRACE_SECONDS - time.monotonic())
    saved = {name: mix for name, mix in mixes.items() if mix.weights.keys() <= fits.trained.keys()}
    for name in mixes.keys() - saved.keys():
        cause = next((fits.causes[id_] for id_ in mixes[name].weights if id_ in fits.causes), "The time was up.")
        observer.say(f"The {name} is not saved. {cause} `predict` and `export` will fit it when they need it.")
    with replacing(results.first.path / MODEL) as folder:
        metric = {"name": setup.metric.name, "cut": setup.options.cut}
        write_model(folder, setup.table.schema, metric, saved, list(fits.trained.values()))
    results.first.store.put_note("model_of", results.first.store.version())
    return saved


class FinalFits:
    """Work for the pool. The winner goes first, then the slowest."""

    def __init__(self, records: Sequence[Record], threads: int) -> None:
        ordered = [records[0], *sorted(records[1:], key=lambda record: -record.seconds)]
        self.waiting = deque(FinalFit(record.candidate, threads) for record in ordered)
        self.patience = 60 + 20 * max(record.seconds for record in records)
        self.trained: dict[str, Trained] = {}
        self.causes: dict[str, str] = {}

    def next_task(self) -> FinalFit | None:
        return self.waiting.popleft() if self.waiting else None

    def expected_seconds(self, task: FinalFit) -> float:
        return math.inf

    def hung_after(self, task: FinalFit) -> float:
        return self.patience

    def answered(self, event: Answered) -> None:
        if isinstance(event.answer, Trained):
            self.trained[event.task.candidate.id] = event.answer
        else:
            self.causes[event.task.candidate.id] = f"Its final fit failed with {event.answer}."

    def lost(self, event: Lost) -> None:
        if event.task.candidate.id not in self.causes:
            self.waiting.append(event.task)
        self.causes[event.task.candidate.id] = event.cause or ""
