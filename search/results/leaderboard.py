"""The leaderboard: a ranking, how sure it is, and what stands beside it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from objectives.metrics.metric import Metric
from objectives.metrics.names import parse_metric
from objectives.metrics.own import Own
from objectives.metrics.safe_cut import safe_cut
from objectives.metrics.scoring import Score, score_all
from objectives.model.model import Ensemble, ModelFolder
from objectives.tasks.unit import PRUNED, Record
from search.results.baseline import no_skill
from search.results.blend import Blend, blend_of_run
from search.results.entries import (
    BlendMember,
    BlendSummary,
    DroppedCandidate,
    FailureGroup,
    HoldoutVerdict,
    ListedCandidate,
    RefitOrigin,
    ScoreSummary,
)
from search.results.estimates import Expected, estimate, expected_of, under_the_other_split
from search.results.folder import RunFolder, saved_models
from search.results.results import Results
from search.results.segments import segment_scores
from search.version import VERSION
from spaces.annotations import JsonObject, ParamValue
from spaces.errors import InputError

MOST_CACHED = 20_000


@dataclass(frozen=True)
class Row:
    rank: int
    id: str
    family: str
    params: dict[str, ParamValue]
    score: float
    low: float | None
    high: float | None
    tied: bool | None
    """Like `low` and `high`, None for a candidate that the bootstrap left out."""
    cut: float | None
    metrics: dict[str, float]
    seconds: float
    marked: bool
    folds: list[float | None]
    recipe: str
    predict_us: float | None = None
    """This is the CPU time, in microseconds, in which its model predicts one row of a batch."""


@dataclass(frozen=True)
class Leaderboard:
    """Its fields are the keys of `leaderboard --format json`, described in docs/leaderboard.md."""

    metric: str
    metric_words: str
    higher_is_better: bool
    task: str
    positive: str | None
    rows: int
    scored_rows: int
    """Fewer than `rows` for an ordered table, whose first block is only trained on."""
    split: dict[str, str | None]
    counts: dict[str, int]
    failures: list[FailureGroup]
    warnings: list[str]
    notes: list[str] = field(default_factory=list)
    recipes: int = 0
    """This many settings were tried. Each tree count or epoch of one is a candidate of its own in `counts`."""
    recommended: str = "winner"
    """The model that `predict` uses unless it is told otherwise: the winner or the blend."""
    expected: dict[str, float] | None = None
    """Of the recommended model."""
    winner_expected: dict[str, float] | None = None
    expected_otherwise: float | None = None
    """The score to expect on the rows that `split["other"]` names."""
    model_cut: float | None = None
    cheapest_tied: str | None = None
    quickest_tied: str | None = None
    baseline: ScoreSummary | None = None
    """The score of no skill."""
    given_baseline: dict[str, Any] | None = None
    """The candidate that `--baseline` gave, with the winner's gain over it."""
    blend: BlendSummary | None = None
    holdout: HoldoutVerdict | None = None
    segments: list[JsonObject] = field(default_factory=list)
    """These are the recommended model's scores for each value of the columns of `--by`."""
    refit: RefitOrigin | None = None
    """For a refit, this has the run that it was made from, with that model's score, cut and rows."""
    candidates: list[Row] = field(default_factory=list)
    dropped: list[DroppedCandidate] = field(default_factory=list)

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        """What the models called winner and blend are made of."""
        ensembles = {}
        for winner in self.candidates[:1]:
            ensembles["winner"] = Ensemble({winner.id: 1.0}, winner.cut if self.model_cut is None else self.model_cut)
        if self.blend:
            ensembles["blend"] = Ensemble(
                {member["id"]: member["weight"] for member in self.blend["members"]}, self.blend["model_cut"]
            )
        return ensembles

    def to_json(self, top: int | None = None) -> JsonObject:
        return {**vars(self), "candidates": [vars(row) for row in self.candidates[:top]], "dropped": self.dropped[:top]}

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Leaderboard":
        return cls(**{**saved, "candidates": [Row(**row) for row in saved["candidates"]]})


def chosen_metric(run: RunFolder, name: str | None, cut: float | None = None, lower_is_better: bool = False) -> Metric:
    """The run's own, unless the user names another. Named again, the run's own keeps its direction."""
    if name is None and cut is None and not lower_is_better:
        return run.metric
    if name is None and isinstance(run.metric, Own) and lower_is_better:
        raise InputError(f"Name the metric that --lower-is-better is for: --metric {run.metric.name}")
    name = name or run.metric.name
    lower_is_better = lower_is_better or (name == run.metric.name and run.metric.sign < 0)
    return parse_metric(name, run.schema.task, cut, lower_is_better=lower_is_better)


def leaderboard(
    runs: Sequence[RunFolder], name: str | None = None, cut: float | None = None, lower_is_better: bool = False
) -> Leaderboard:
    if len(runs) == 1 and name is None and cut is None and not lower_is_better:
        cached = runs[0].store.note("leaderboard")
        if cached and cached["key"] == _cache_key(runs[0]):
            return Leaderboard.from_json(cached["leaderboard"])
    return build_leaderboard(Results(runs), chosen_metric(runs[0], name, cut, lower_is_better))


def cache_leaderboard(run: RunFolder, board: Leaderboard) -> None:
    is_small = len(board.candidates) + len(board.dropped) <= MOST_CACHED
    cached = {"key": _cache_key(run), "leaderboard": board.to_json()} if is_small else None
    run.store.put_note("leaderboard", cached)


def _cache_key(run: RunFolder) -> list:
    return [VERSION, *run.store.version()]


def build_leaderboard(results: Results, metric: Metric) -> Leaderboard:
    schema, ranked = results.first.schema, results.ranked(metric)
    counts = Counter(record.status for record in results.records.values())
    board = Leaderboard(
        metric=metric.name,
        metric_words=metric.words,
        higher_is_better=metric.sign > 0,
        task=schema.task,
        positive=schema.labels[1] if schema.task == "binary" else None,
        rows=len(results.targets.y),
        scored_rows=int((results.targets.fold_of[0] >= 0).sum()),
        split=vars(results.first.split),
        counts={status: counts[status] for status in ("finished", "dropped", "failed")},  # type: ignore[index]
        recipes=len({record.recipe for record in results.records.values()}),
        failures=_failures(results),
        dropped=_dropped(results),
        warnings=results.first.warnings,
        **(_judged(results, metric, ranked) if ranked else {}),
    )
    return replace(board, segments=_segments(results, metric, board))


def _segments(results: Results, metric: Metric, board: Leaderboard) -> list[JsonObject]:
    by_column = {column: segments for run in results.runs for column, segments in run.segments().items()}
    if not by_column or not board.candidates or board.candidates[0].id not in results.kept:
        return []
    blend = blend_of_run(results, metric) if board.recommended == "blend" else None
    predictions = blend.predictions if blend else results.predictions(board.candidates[0].id)
    return segment_scores(by_column, results.targets, metric, predictions, board.ensembles[board.recommended].cut)


def _judged(results: Results, metric: Metric, ranked: Sequence[Record]) -> dict[str, Any]:
    beside = {} if isinstance(metric, Own) and metric.function is None else _beside(results, metric)
    chance = beside["baseline"]["score"] if beside.get("baseline") and not isinstance(metric, Own) else None
    estimates, targets, winner = estimate(results, metric, ranked, chance), results.targets, ranked[0].candidate.id
    rows = [_row(rank, record, estimates.intervals.get(record.candidate.id)) for rank, record in enumerate(ranked, 1)]
    notes, cut = [], None
    if left_out := len(results.with_status("finished")) - len(ranked):
        notes.append(
            f"{left_out:,} candidates are not ranked by this metric: their predictions were over the disk budget."
        )
    if unjudged := len(ranked) - len(estimates.intervals):
        notes.append(
            f"{unjudged:,} candidates have no interval: the bootstrap takes the leaders and a sample of the rest."
        )
    if marked := sum(row.marked for row in rows):
        trick = "flag over half of the negatives" if metric.name == "recall" else "find under a tenth of the positives"
        notes.append(f"{marked:,} candidates {trick}; they are marked and rank below the rest.")
    if targets.task == "binary" and winner in results.kept:
        cut, caveat = safe_cut(metric, targets, results.predictions(winner))
        notes += [caveat] if caveat and caveat not in results.first.warnings else []
    recommended = _recommended(results, metric, ranked[0], estimates.expected, beside.get("blend"))
    expected = beside["blend"]["expected"] if recommended == "blend" else vars(estimates.expected)
    holdout, holdout_notes = _holdout(results, metric, winner)
    return {
        "candidates": rows,
        "notes": notes + holdout_notes,
        "recommended": recommended,
        "expected": expected,
        "winner_expected": vars(estimates.expected),
        "expected_otherwise": under_the_other_split(results.first, metric, expected["score"]),
        "model_cut": cut,
        "cheapest_tied": min((row for row in rows if row.tied), key=lambda row: row.seconds, default=rows[0]).id,
        "quickest_tied": _quickest_tied(rows),
        "holdout": holdout,
        "given_baseline": _given_baseline(results, rows, estimates.gain),
        "refit": refit if (refit := results.first.manifest.get("refit")) and refit["metric"] == metric.name else None,
        **beside,
    }


def _recommended(
    results: Results, metric: Metric, winner: Record, expected: Expected, blend: BlendSummary | None
) -> str:
    """Under `auto`, the blend, unless a single model is as good. A grid keeps the winner that it was run for."""
    may_blend = all(run.manifest.get("may_recommend_blend") for run in results.runs)
    if not (may_blend and blend and len(blend["members"]) > 1):
        return "winner"
    if len(results.runs) == 1 and "refit" in results.first.manifest:
        return "blend"
    if saved := _current_models(results, metric):
        return saved.recommended
    lead = metric.sign * (blend["expected"]["score"] - expected.score)
    # A noisy metric can hide a real gain, so within the winner's interval the smooth tie-break score decides.
    is_tied = lead > -(expected.high - expected.low) / 2
    return "blend" if lead > 0 or (is_tied and blend["tie_break"] > winner.scored.tie_break) else "winner"


def _current_models(results: Results, metric: Metric) -> ModelFolder | None:
    """`predict` follows the saved models, so the leaderboard agrees with them, whichever release chose them."""
    run = results.first
    if len(results.runs) == 1 and run.model_is_current and metric.words == run.metric.words:
        with suppress(InputError):
            return saved_models(run.path)
    return None


def _blends_cut(results: Results, metric: Metric, blend: Blend) -> float | None:
    saved = _current_models(results, metric)
    if saved and (ensemble := saved.ensembles.get("blend")) and ensemble.weights == blend.weights:
        return ensemble.cut
    return safe_cut(metric, results.targets, blend.predictions).cut if results.targets.task == "binary" else None


def _holdout(results: Results, metric: Metric, winner: str) -> tuple[HoldoutVerdict | None, list[str]]:
    """The saved model's score, with a note if the run has results that are newer than that model."""
    holdout = results.home[winner].store.note("holdout")
    if not holdout or holdout["metric"] != metric.name:
        return None, []
    if len(results.runs) > 1:
        return holdout if (holdout["id"], holdout.get("model", "winner")) == (winner, "winner") else None, []
    is_older = not results.first.model_is_current and holdout["id"] != winner
    return holdout, ["The holdout's score is that of the model saved before the run was last resumed."] * is_older


def _row(rank: int, record: Record, interval: tuple[float, float, bool] | None) -> Row:
    candidate, score = record.candidate, record.scored
    low, high, tied = interval or (None, None, None)
    about = (rank, candidate.id, candidate.family, dict(candidate.params), score.value, low, high, tied)
    predict_us = None if record.row_seconds is None else float(f"{1e6 * record.row_seconds:.3g}")
    return Row(*about, score.cut, score.metrics, record.seconds, score.marked, score.by_fold, record.recipe, predict_us)


def _quickest_tied(rows: Sequence[Row]) -> str | None:
    timed = [(row.predict_us, row.rank, row.id) for row in rows if row.tied and row.predict_us is not None]
    return min(timed)[2] if timed else None


def _beside(results: Results, metric: Metric) -> dict[str, Any]:
    targets = results.targets
    baseline = _score(results, metric, no_skill(targets, metric))
    beside: dict[str, ScoreSummary | BlendSummary | None] = {"baseline": _summary(baseline) if baseline else None}
    if (blend := blend_of_run(results, metric)) and (score := _score(results, metric, blend.predictions)):
        members: list[BlendMember] = [
            {"id": id_, "family": results.records[id_].candidate.family, "weight": weight}
            for id_, weight in blend.weights.items()
        ]
        beside["blend"] = {
            **_summary(score),
            "tie_break": score.tie_break,
            "expected": vars(expected_of(results, metric, blend.predictions, score)),
            "model_cut": _blends_cut(results, metric, blend),
            "members": members,
        }
    return beside


def _score(results: Results, metric: Metric, predictions: np.ndarray) -> Score | None:
    try:
        score = score_all(metric, results.targets, [predictions])[0]
    except ValueError:  # A user's own metric may refuse constant predictions.
        return None
    return score if math.isfinite(score.value) else None


def _summary(score: Score) -> ScoreSummary:
    return {"score": score.value, "cut": score.cut, "metrics": score.metrics}


def _given_baseline(results: Results, rows: Sequence[Row], gain: Expected | None) -> dict[str, Any] | None:
    """It has no rank and no score if its fit failed."""
    if results.baseline is None:
        return None
    row = next((row for row in rows if row.id == results.baseline["id"]), None)
    return {**results.baseline, "rank": row and row.rank, "score": row and row.score, "gain": gain and vars(gain)}


def _dropped(results: Results) -> list[DroppedCandidate]:
    """Those that got furthest come first. Format 1 did not record how far that was."""
    records = sorted(results.with_status("dropped"), key=lambda record: (-len(record.splits), record.candidate.id))
    return [
        {
            "id": record.candidate.id,
            "family": record.candidate.family,
            "params": record.candidate.params,
            "folds_fitted": 0 if record.cause == PRUNED else len(record.splits) or None,
            "cause": record.cause,
        }
        for record in records
    ]


def _failures(results: Results) -> list[FailureGroup]:
    by_cause: dict[str | None, list[ListedCandidate]] = defaultdict(list)
    for record in sorted(results.with_status("failed"), key=lambda record: record.candidate.id):
        by_cause[record.cause].append(
            {"id": record.candidate.id, "family": record.candidate.family, "params": record.candidate.params}
        )
    groups = sorted(by_cause.items(), key=lambda group: -len(group[1]))
    return [{"cause": cause, "count": len(candidates), "candidates": candidates} for cause, candidates in groups]
