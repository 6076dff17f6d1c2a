"""Several runs side by side, under one metric, with a verdict."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache

from objectives.metrics.names import is_own
from search.report.display import Figures
from search.report.ranking import finished_ids, other_metrics, rankings
from search.results.folder import RunFolder
from search.results.leaderboard import Leaderboard, Row, leaderboard
from search.serve.runs import ServedRun, summary
from search.text import figure

NOT_ALIKE = (
    "These runs differ in their data or folds, so their scores are not like for like and there is no verdict. "
    "For one, search the same table with the same --folds and --seed."
)


@lru_cache(maxsize=16)
def comparison(served: tuple[ServedRun, ...]) -> Figures:
    runs = [summary(own) for own in served]
    judged = {own: run for own, run in zip(served, runs, strict=True) if run.get("expected")}
    shown: Figures = {"comparing": True, "runs": runs}
    if len(judged) < 2:
        return shown | {"caveat": "A comparison needs two runs in which a candidate has finished."}
    if len({run["task"] for run in judged.values()}) > 1:
        return shown | {"caveat": f"They predict different kinds of target, so no metric suits them all. {NOT_ALIKE}"}
    metric = None
    if len({(run["metric"], run["metric_words"]) for run in judged.values()}) > 1:
        # The page loads no code, so it cannot score a run by another run's own function.
        built_in = [run["metric"] for run in judged.values() if not is_own(run["metric"])]
        metric = built_in[0] if built_in else next(iter(judged.values()))["other_metrics"][0]
        shown |= {"runs": [summary(own, metric) for own in served], "common_metric": metric}
    charted = ("name", "metric", "expected", "progress")
    shown["race"] = [{key: run[key] for key in charted} for run in shown["runs"] if run.get("expected")]
    if len({run["fingerprint"] for run in judged.values()}) > 1:
        return shown | {"caveat": NOT_ALIKE}
    with ExitStack() as stack:
        folders = {own.name: stack.enter_context(RunFolder(own.path)) for own in judged}
        board = leaderboard(list(folders.values()), metric)
        ranking = {**rankings([board], folders), "unranked": other_metrics(board)}
        return shown | {"ranking": ranking, "verdict": _verdict(board, folders)}


def _verdict(board: Leaderboard, folders: Mapping[str, RunFolder]) -> list[str]:
    """Each run's best candidate is tested against the best of all, on the same rows, as the leaderboard does."""
    bests: dict[str, Row] = {}
    for name, folder in folders.items():
        ids = finished_ids(folder)
        if best := next((row for row in board.candidates if row.id in ids), None):
            bests[name] = best
    if not bests:
        return []
    (leader, best), *others = sorted(bests.items(), key=lambda pair: pair[1].rank)
    tied = [name for name, row in others if row.tied]
    opening = f"No clear winner: {_joined([leader, *tied])} are statistically tied" if tied else f"{leader} wins"
    lines = [
        f"{opening} by {board.metric}.",
        f"{leader} has the best candidate, {best.family} with {figure(best.score)}.",
    ]
    for name, row in others:
        standing = "statistically tied with it" if row.tied else "worse by more than chance explains"
        standing = "too far down the ranking to be tested" if row.tied is None else standing
        own = f"{row.family} with {figure(row.score)}, is {standing}"
        lines.append(f"{name} found the same candidate." if row is best else f"The best of {name}, {own}.")
    return lines


def _joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
