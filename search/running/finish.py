"""What follows a search: the leaderboard, the final fits, the holdout and the report."""

import time
from collections.abc import Mapping
from dataclasses import replace

from objectives.metrics.names import saved_metric
from objectives.model.model import Ensemble, ModelFolder, write_model
from objectives.model.verdict import verdict
from search.backend.pool import Pool
from search.files import replacing, write_whole
from search.observer import Observer
from search.results.folder import LEADERBOARD, MODEL, RunFolder
from search.results.formats import as_csv
from search.results.leaderboard import Leaderboard, build_leaderboard, cache_leaderboard
from search.results.results import Results
from search.running.final_fits import Allowance, FinalFits, final_fits
from search.running.loop import CLOSING_SECONDS
from search.running.setup import Setup
from search.schedule.dispatch import dispatch, feed

GRACE_SECONDS = 0.9


def write_leaderboard(setup: Setup, results: Results, final: Allowance | None) -> Leaderboard:
    run, limits = results.first, None
    if setup.options.time and final:
        limits = {"seconds": final.for_members, "free": final.winner.candidate.id}
    run.store.put_note("blend_limits", limits)
    board = build_leaderboard(results, setup.metric)
    write_whole(run.path / LEADERBOARD, as_csv(board, None))
    cache_leaderboard(run, board)
    return board


def leave_unfinished(setup: Setup, run: RunFolder) -> Leaderboard:
    results = Results([run])
    return write_leaderboard(setup, results, final_fits(setup, results.records.values()))


def finish(setup: Setup, run: RunFolder, pool: Pool, observer: Observer, deadline: float) -> Leaderboard:
    results = Results([run])
    if not (final := final_fits(setup, results.records.values())):
        return write_leaderboard(setup, results, None)
    fits = FinalFits(final.winner, final.threads)
    pool.local = True  # a trial that was stopped at the deadline takes seconds to come back
    feed(pool, fits)  # the winner is fitted while the leaderboard is worked out
    board = write_leaderboard(setup, results, final)
    fits.add(results.records[id_] for ensemble in board.ensembles.values() for id_ in ensemble.weights)
    dispatch(pool, fits, lambda: deadline + GRACE_SECONDS - time.monotonic())
    saved = _save_models(setup, run, board.ensembles, fits, observer)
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
    setup: Setup, run: RunFolder, ensembles: Mapping[str, Ensemble], fits: FinalFits, observer: Observer
) -> Mapping[str, Ensemble]:
    saved = {name: ensemble for name, ensemble in ensembles.items() if ensemble.weights.keys() <= fits.trained.keys()}
    for name in ensembles.keys() - saved.keys():
        cause = next((fits.causes[id_] for id_ in ensembles[name].weights if id_ in fits.causes), "The time was up.")
        observer.say(f"The {name} is not saved. {cause} `predict` and `export` will fit it when they need it.")
    with replacing(run.path / MODEL) as folder:
        write_model(folder, setup.table.schema, saved_metric(setup.metric), saved, list(fits.trained.values()))
    run.store.put_note("model_of", run.store.version())
    return saved
