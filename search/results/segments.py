"""A model's out-of-fold score in each segment of `--by`, at the one decision threshold that it uses for all rows."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from objectives.metrics.at_cut import F1, AtCut
from objectives.metrics.metric import Draws, Metric
from objectives.metrics.names import PLAIN
from objectives.metrics.own import Own
from objectives.metrics.sample import Sample, samples
from objectives.metrics.scoring import RATES
from objectives.model.intervals import effective_rows
from objectives.table.table import FEWEST_ROWS, Segments
from objectives.targets import Targets
from search.results.bootstrap import draw_blocks, widening
from spaces.annotations import JsonObject

Estimate = dict[str, float | None]
UNKNOWN: Estimate = {"score": None, "low": None, "high": None}
Z = 1.96


def segment_scores(
    by_column: Mapping[str, Segments], targets: Targets, metric: Metric, predictions: np.ndarray, cut: float | None
) -> list[JsonObject]:
    """One entry for each segment of at least five scored rows. With repeats, the first is used."""
    whole, rows = next(samples(targets, predictions[None]))
    clusters = None if targets.clusters is None else targets.clusters[rows]
    found = []
    for column, segments in by_column.items():
        codes = segments.codes[rows]
        for code, value in enumerate(segments.names.tolist()):
            if len(members := np.flatnonzero(codes == code)) >= FEWEST_ROWS:
                sample = replace(whole.only(members), fold=np.zeros(len(members), np.intp), folds=1, ordered=False)
                draws = _draws(targets, sample, None if clusters is None else clusters[members])
                found.append({"column": column, "value": value, **_figures(targets, metric, sample, draws, cut)})
    return found


def _draws(targets: Targets, sample: Sample, clusters: np.ndarray | None) -> Draws:
    """Groups and times are drawn whole, unless the segment has too few of them to show how they differ."""
    if clusters is not None:
        distinct, clusters = np.unique(clusters, return_inverse=True)
        clusters = clusters if len(distinct) >= FEWEST_ROWS else None
    # Without classes the rows are dealt at random, so that the share of positives varies between draws too.
    return draw_blocks(Targets(targets.task, sample.y, 0, sample.fold[None], targets.ordered, clusters))


def _figures(targets: Targets, metric: Metric, sample: Sample, draws: Draws, cut: float | None) -> JsonObject:
    if isinstance(metric, AtCut) and metric.floor is None:
        metric = replace(metric, fixed=cut)
    figures = {"rows": len(sample.y), **_score(targets, metric, sample, draws)}
    if targets.task != "multiclass":
        pairs = {"actual": sample.y, "predicted": sample.scores[0]}
        figures |= {name: float(np.average(values, weights=sample.weights)) for name, values in pairs.items()}
    if targets.task == "binary":
        return {**figures, "metrics": dict(_rates(sample, draws, cut))}
    return {**figures, "metrics": {own.name: _score(targets, own, sample, draws) for own in PLAIN[targets.task]}}


def _score(targets: Targets, metric: Metric, sample: Sample, draws: Draws) -> Estimate:
    needs_both_classes = targets.task == "binary" and metric.sign > 0 and metric.name != "accuracy"
    rarer = np.bincount(sample.y, minlength=2).min() if needs_both_classes else len(sample.y)
    if not rarer:
        return UNKNOWN
    if not isinstance(metric, Own):
        found = _estimate(metric, sample, draws)
        # Draws from so few rows of a class give an interval that is far too narrow.
        return found if rarer >= FEWEST_ROWS else {**UNKNOWN, "score": found["score"]}
    try:
        score = math.nan if metric.function is None else float(metric.measure(sample).score[0])
    except ValueError:  # A user's own metric may refuse a segment, such as one with a single class.
        return UNKNOWN
    return {**UNKNOWN, "score": score} if math.isfinite(score) else UNKNOWN


def _estimate(metric: Metric, sample: Sample, draws: Draws) -> Estimate:
    with np.errstate(all="ignore"):
        if not math.isfinite(score := float(metric.measure(sample).score[0])):
            return UNKNOWN
        drawn = metric.resample(sample, draws).inside[:, 0].astype(float)
    if not len(drawn := drawn[np.isfinite(drawn)]):
        return {**UNKNOWN, "score": score}
    ends = score + widening(draws.blocks) * np.quantile(drawn - drawn.mean(), [0.025, 0.975])
    low, high = np.clip([min(ends[0], score), max(ends[1], score)], *metric.bounds).tolist()
    return {"score": score, "low": low, "high": high}


def _rates(sample: Sample, draws: Draws, cut: float | None) -> Iterator[tuple[str, Estimate]]:
    """Draws never show a mistake that the segment lacks, so an interval is at least as wide as Wilson's."""
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    bases = {"recall": sample.y == 1, "precision": sample.scores[0] >= (cut or 0), "fpr": sample.y == 0}
    for name, formula in RATES.items():
        if not bases[name].any():
            yield name, UNKNOWN
            continue
        drawn = _estimate(replace(F1, formula=formula, fixed=cut), sample, draws)
        low, high = _wilson(rate := drawn["score"] or 0.0, effective_rows(weights[bases[name]]))
        yield name, {"score": rate, "low": min(low, drawn["low"] or 0.0), "high": max(high, drawn["high"] or 0.0)}


def _wilson(rate: float, rows: float) -> tuple[float, float]:
    centre = (rate * rows + Z**2 / 2) / (rows + Z**2)
    half = Z * math.sqrt(max(rate * (1 - rate), 0) * rows + Z**2 / 4) / (rows + Z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)
