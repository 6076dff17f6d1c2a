"""How sure a ranking is: intervals, ties, and the score to expect. The method is in docs/leaderboard.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from objectives.metrics.metric import Draws, Metric, Resampled
from objectives.metrics.own import Own
from objectives.metrics.scoring import Score
from objectives.tasks.evidence import race_order
from objectives.tasks.unit import Record
from search.results.bootstrap import draw_blocks, draws_over, resample, resample_folds, widening
from search.results.folder import RunFolder
from search.results.results import Results

MOST_CANDIDATES = 3000
MOST_CELLS = 12_000_000
LEAST_CANDIDATES = 20
LEFT_OUT_SPREAD = 1.05
"""Scores on the rows that a draw left out spread more widely than the estimate's error. Set by simulation."""
GIVEN_BACK = 0.22
"""The replay is too harsh: the real choice, and the final fit, see more rows than its own. Set by simulation."""


@dataclass(frozen=True)
class Expected:
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimates:
    expected: Expected
    intervals: dict[str, tuple[float, float, bool]]
    """By id: low, high, and whether it is tied with the best."""
    gain: Expected | None = None
    """This is the winner's gain over the candidate that `--baseline` gave. Above zero, the winner is better."""


def estimate(results: Results, metric: Metric, ranked: Sequence[Record], chance: float | None = None) -> Estimates:
    """`chance` is the score of no skill, if that is known."""
    targets = results.targets
    most = int(np.clip(MOST_CELLS // np.prod(targets.shape), LEAST_CANDIDATES, MOST_CANDIDATES))
    usable_records = [record for record in ranked if isinstance(metric, Own) or record.candidate.id in results.kept]
    judged, baseline = _leaders_and_sample(usable_records, most), (results.baseline or {}).get("id")
    if all(record.candidate.id != baseline for record in judged):
        judged += [record for record in usable_records if record.candidate.id == baseline]
    draws, resampled = _resampled(results, metric, [one.scored for one in judged], results.predictions_of(judged))
    scores = np.array([record.scored.value for record in judged])
    eligible = np.array([record.scored.marked == judged[0].scored.marked for record in judged])
    wider = widening(draws.blocks)

    usable = resampled.inside[~np.isnan(resampled.inside).any(axis=1)]
    noise = wider * (usable - usable.mean(axis=0)).astype(float) if len(usable) else np.zeros((1, len(scores)))
    lows, highs = _bounded(results, metric, scores + np.quantile(noise, [0.025, 0.975], axis=0), scores)
    tied = eligible & _tied(metric.sign * scores, metric.sign * noise)
    intervals = zip(lows.tolist(), highs.tolist(), tied.tolist(), strict=True)

    outcomes = _replay_choice(metric, resampled, eligible, scores)
    replayed = metric.sign * (outcomes.mean() if len(outcomes) else scores[0])
    replayed -= (luck := _luck_of_surviving(results, metric, judged, draws))
    signed_score = _softened(replayed, metric.sign * scores[0], None if chance is None else metric.sign * chance)
    score = np.clip(metric.sign * signed_score, *metric.bounds)
    expected = _with_interval(results, metric, float(score), outcomes, draws, judged[0].scored)
    ids = [record.candidate.id for record in judged]
    gain = _gain(metric, resampled, eligible, scores, ids.index(baseline), luck, wider) if baseline in ids else None
    return Estimates(expected, dict(zip(ids, intervals, strict=True)), gain)


def _gain(
    metric: Metric,
    resampled: Resampled,
    eligible: np.ndarray,
    scores: np.ndarray,
    baseline: int,
    luck: float,
    wider: float,
) -> Expected | None:
    """In each draw, the winner of the drawn rows is paired with the baseline on the rows that were left out."""
    if baseline == 0:
        return Expected(0.0, 0.0, 0.0)
    chosen = _chosen(metric, resampled, eligible)
    winners, baselines = (_left_out(metric, resampled, own, scores) for own in (chosen, np.full_like(chosen, baseline)))
    gains = metric.sign * (winners - baselines)
    if not len(gains := gains[~np.isnan(gains)]):
        return None
    gain = _softened(gains.mean() - luck, metric.sign * (scores[0] - scores[baseline]), chance=0.0)
    low, high = gain + np.quantile(gains - gains.mean(), [0.025, 0.975]) * wider / LEFT_OUT_SPREAD
    return Expected(float(gain), float(min(low, gain)), float(max(high, gain)))


def expected_of(results: Results, metric: Metric, predictions: np.ndarray, score: Score) -> Expected:
    """For a model that was chosen without the rows that score it, as the blend is. Only its threshold is replayed."""
    draws, resampled = _resampled(results, metric, [score], [predictions])
    outcomes = _replay_choice(metric, resampled, np.ones(1, bool), np.array([score.value]))
    replayed = outcomes.mean() if len(outcomes) else score.value
    value = metric.sign * min(metric.sign * replayed, metric.sign * score.value)
    return _with_interval(results, metric, float(np.clip(value, *metric.bounds)), outcomes, draws, score)


def _resampled(
    results: Results, metric: Metric, scores: Sequence[Score], predictions: Sequence[np.ndarray]
) -> tuple[Draws, Resampled]:
    targets = results.targets
    if not isinstance(metric, Own):
        draws = draw_blocks(targets)
        return draws, resample(metric, targets, predictions, draws)
    draws, by_fold = draws_over(np.arange(targets.folds)), np.array([score.by_fold for score in scores], float).T
    return draws, resample_folds(by_fold.reshape(targets.repeats, targets.folds, -1).mean(axis=0), draws)


def _with_interval(
    results: Results, metric: Metric, value: float, outcomes: np.ndarray, draws: Draws, score: Score
) -> Expected:
    spread = np.quantile(outcomes - outcomes.mean(), [0.025, 0.975]) if len(outcomes) else np.zeros(2)
    low, high = _bounded(results, metric, value + spread * widening(draws.blocks) / LEFT_OUT_SPREAD, np.array(value))
    if results.targets.ordered:
        block_low, block_high = _range_of_a_later_block(metric, score.by_fold, value)
        low, high = np.clip([min(low, block_low), max(high, block_high)], *metric.bounds)
    return Expected(value, float(low), float(high))


def _range_of_a_later_block(metric: Metric, by_fold: Sequence[float | None], score: float) -> tuple[float, float]:
    """New rows are one more block of time, and it may differ from the scored ones as they do from each other."""
    scores = np.array([fold for fold in by_fold if fold is not None])
    if len(scores) < 2:
        return score, score
    spreads = 1.96 * widening(len(scores)) * np.sqrt(1 + 1 / len(scores)) * np.array([-1, 1])
    worst, best = metric.bounds[:: metric.sign]
    if np.isfinite(best) and not np.isfinite(worst) and (scores != best).all():
        # An error has no upper limit, and differs from block to block by a factor more than by an amount.
        ends = best + (score - best) * np.exp(spreads * np.log(np.abs(scores - best)).std())
    else:
        ends = score + spreads * scores.std()
    return float(ends.min()), float(ends.max())


def under_the_other_split(run: RunFolder, metric: Metric, expected: float) -> float | None:
    """What the quick fit that compared the two splits scored under the one that was not taken."""
    if (both := run.comparison()) is None or (isinstance(metric, Own) and metric.function is None):
        return None
    shuffled, strict = metric.of(both.y, both.shuffled), metric.of(both.y, both.strict)
    own, other = (shuffled, strict) if run.split.kind == "shuffled" else (strict, shuffled)
    if (other - expected) * (other - own) < 0:
        # The winner is so far from the quick model that only the change between the splits says anything.
        other = expected * other / own if metric.bounds == (0, np.inf) and own else expected + other - own
    return float(np.clip(other, *metric.bounds)) if np.isfinite(other) else None


def _softened(replayed: float, best: float, chance: float | None) -> float:
    """More rows help only where there is skill, so nothing is given back at chance, as in the .632+ bootstrap."""
    if chance is None or not chance < replayed < best:
        return min(replayed, best)
    return replayed + GIVEN_BACK * (replayed - chance) / (best - chance) * (best - replayed)


def _leaders_and_sample(ranked: Sequence[Record], most: int) -> list[Record]:
    """Ids are hashes, so the lowest are a sample drawn without regard to score."""
    leaders = list(ranked[: most // 2])
    return leaders + sorted(ranked[most // 2 :], key=lambda record: record.candidate.id)[: most - len(leaders)]


def _bounded(results: Results, metric: Metric, ends: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = (
        np.clip(np.minimum(ends[0], scores), *metric.bounds),
        np.clip(np.maximum(ends[1], scores), *metric.bounds),
    )
    if results.targets.classes and metric.bounds[1] == 1:
        # Draws of n rows with no mistake never show one, yet the true rate may be as high as 3 / n.
        counts = np.unique(results.targets.y, return_counts=True)[1]
        rows = counts.min() * (1 if len(counts) == 2 else len(counts))  # one of many classes is only part of a score
        low = np.minimum(low, max(0.0, 1 - 3 / rows))
    return low, high


def _tied(signed_scores: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Behind the best (the first) by no more than luck explains, the best being the luckiest of its close rivals."""
    behind = signed_scores[0] - signed_scores - 1e-12 * abs(signed_scores[0])
    rivals = behind <= np.quantile(noise[:, :1] - noise, 0.975, axis=0)
    return rivals | (behind <= np.quantile(noise[:, rivals].max(axis=1, keepdims=True) - noise, 0.95, axis=0))


def _replay_choice(metric: Metric, resampled: Resampled, eligible: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """In each draw, choose a winner on the drawn rows and score it on the rest (Tsamardinos et al. 2018)."""
    outcomes = _left_out(metric, resampled, _chosen(metric, resampled, eligible), scores)
    return outcomes[~np.isnan(outcomes)]


def _chosen(metric: Metric, resampled: Resampled, eligible: np.ndarray) -> np.ndarray:
    return np.where(eligible & ~np.isnan(resampled.inside), metric.sign * resampled.inside, -np.inf).argmax(axis=1)


def _left_out(metric: Metric, resampled: Resampled, chosen: np.ndarray, scores: np.ndarray) -> np.ndarray:
    outcomes = resampled.outside[np.arange(len(chosen)), chosen].astype(float)
    if metric.smooth:  # a draw pools the folds and, for an area, thins the curve
        outcomes += (scores - resampled.whole)[chosen]
    return outcomes


def _luck_of_surviving(results: Results, metric: Metric, survivors: Sequence[Record], draws: Draws) -> float:
    """Survivors of a race were lucky on its first fold. A replay there with and without the dropped measures it."""
    raced = (record for record in results.with_status("dropped") if record.early is not None)
    dropped = [record for record in raced if record.candidate.id in results.kept]
    if not dropped or isinstance(metric, Own):
        return 0.0
    targets = results.targets
    # Like is compared with like: one stop of each recipe, the best on that fold.
    by_early = sorted(survivors, key=lambda record: record.early or 0.0)
    best_stops = list({record.recipe: record for record in by_early}.values())
    entrants = [*best_stops, *_leaders_and_sample(dropped, len(survivors))]
    repeat, fold = divmod(race_order(targets)[0], targets.folds)
    on_race = replace(targets, fold_of=np.where(targets.fold_of[repeat] == fold, 0, -1)[None], ordered=False)
    predictions = [results.predictions(record.candidate.id)[repeat : repeat + 1] for record in entrants]
    resampled, everyone = resample(metric, on_race, predictions, draws), np.ones(len(entrants), bool)
    alone, with_dropped = (
        _replay_choice(metric, resampled, eligible, resampled.whole)
        for eligible in (np.arange(len(entrants)) < len(best_stops), everyone)
    )
    if not (len(alone) and len(with_dropped)):
        return 0.0
    return max(0.0, metric.sign * (alone.mean() - with_dropped.mean())) / targets.folds
