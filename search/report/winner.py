"""The winner's out-of-fold predictions, summarised. Repeats are counted apart and averaged, as on the leaderboard."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from objectives.metrics import confusion
from objectives.metrics.confusion import Confusion
from objectives.metrics.curve import NEVER, count_flagged
from objectives.metrics.names import parse_metric
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import RATES, operating_metric
from objectives.metrics.sums import class_counts
from search.report.bins import bin_numbers
from search.report.display import plotted
from search.report.subject import Subject
from search.text import figure

CUT_STEPS = 1000
CURVE_POINTS = 150
SCORE_BINS = 40
MOST_IN_MATRIX, MOST_CLASSES, MOST_POINTS = 20, 200, 1200
FORMULAS = {**RATES, "f1": confusion.f_score}


def winner(subject: Subject) -> dict[str, Any] | None:
    if not subject.repeats:
        return None
    return {"binary": _binary, "multiclass": _multiclass, "regression": _regression}[subject.board.task](subject)


def _binary(subject: Subject) -> dict[str, Any]:
    """The page looks a dragged cut up in this table, so it shows what `leaderboard --cut` does."""
    saved, first = subject.board.ensembles["winner"].cut or 0.0, subject.repeats[0]
    cuts = _cuts(subject.repeats, saved)
    counts = [_counts_at(sample, cuts) for sample in subject.repeats]
    tp, fp, positives, negatives = (np.rint(np.mean(part, axis=0)[0]).astype(int) for part in zip(*counts, strict=True))
    rates = {name: np.mean([rate(own)[0] for own in counts], axis=0) for name, rate in FORMULAS.items()}
    even = operating_metric(parse_metric("break_even", "binary"))
    break_even = float(np.mean([even.formula(own.at(even.best_cut(own))) for own in counts]))
    histograms = [np.histogram(first.scores[0, first.y == label], SCORE_BINS, (0, 1))[0] for label in (0, 1)]
    return {
        "labels": subject.schema.labels,
        "cuts": cuts.tolist(),
        "cut_texts": [figure(cut) for cut in cuts.tolist()],
        "saved": int(np.searchsorted(-cuts, -saved)),
        "tp": tp.tolist(),
        "fp": fp.tolist(),
        "positives": int(positives[0]),
        "negatives": int(negatives[0]),
        "rates": {name: [figure(value) for value in values.tolist()] for name, values in rates.items()},
        "break_even": figure(break_even),
        "histograms": [histogram.tolist() for histogram in histograms],
        "calibration": _calibration(first.scores[0], first.y),
    }


def _cuts(repeats: Sequence[Sample], saved: float) -> np.ndarray:
    """Falling: every thousandth, and enough of the scores to draw the curves closely, most of all at a low FPR."""
    cuts = [np.arange(CUT_STEPS + 1) / CUT_STEPS, np.array([saved, NEVER])]
    for label, spacing in ((0, np.geomspace), (1, np.linspace)):
        falling = np.sort(repeats[0].scores[0, repeats[0].y == label])[::-1]
        cuts.append(
            falling[np.rint(spacing(1, len(falling), CURVE_POINTS)).astype(int) - 1] if len(falling) else falling
        )
    for sample in repeats:  # the break-even cut: the lowest that flags no more rows than there are positives
        scores, passed = sample.scores[0], max(0, int((sample.y == 0).sum()) - 1)
        cuts.append(np.array([scores[scores > np.partition(scores, passed)[passed]].min(initial=NEVER)]))
    return np.unique(np.concatenate(cuts))[::-1]


def _counts_at(sample: Sample, cuts: np.ndarray) -> Confusion:
    first_to_flag = np.searchsorted(-cuts, -sample.scores)
    return Confusion.of(count_flagged(sample.y.astype(np.intp), first_to_flag, 1, len(cuts))[0])


def _calibration(claimed: np.ndarray, happened: np.ndarray) -> dict[str, list]:
    """Bins are equally wide up to the highest claims, so that they do not all crowd near 0 when a class is rare."""
    bins = bin_numbers(claimed, int(np.clip(len(claimed) // 60, 4, 10)), even=True)
    held = bins.counts > 0
    means = (plotted(bins.means(values.astype(float))[held]) for values in (claimed, happened))
    return dict(zip(("claimed", "happened", "rows"), (*means, bins.counts[held].tolist()), strict=True))


def _multiclass(subject: Subject) -> dict[str, Any]:
    labels, first = subject.schema.labels, subject.repeats[0]
    by_repeat = [class_counts(sample, np.zeros_like(sample.fold), 1)[0, 0] for sample in subject.repeats]
    counts = [Confusion(hits, called - hits, actual, actual.sum() - actual) for hits, called, actual in by_repeat]
    rates = {name: np.mean([FORMULAS[name](own) for own in counts], axis=0) for name in ("recall", "precision", "f1")}
    sizes, called, y = counts[0].positives.astype(int), first.scores[0].argmax(axis=1), first.y.astype(int)
    commonest = np.argsort(-sizes, kind="stable")
    shown = np.sort(commonest[:MOST_IN_MATRIX])
    classes = [
        {"label": name, "rows": int(sizes[label]), **{rate: figure(rates[rate][label]) for rate in rates}}
        for label, name in enumerate(labels)
    ]
    return {
        "classes": [classes[label] for label in np.sort(commonest[:MOST_CLASSES])],
        "weakest": classes[np.where(sizes, rates["recall"], np.inf).argmin()],
        "labels": [labels[label] for label in shown],
        "rows": sizes[shown].tolist(),
        "matrix": [np.bincount(called[y == label], minlength=len(labels))[shown].tolist() for label in shown],
        "calibration": _calibration(first.scores[0].max(axis=1), called == y),
    }


def _regression(subject: Subject) -> dict[str, Any]:
    first = subject.repeats[0]
    predicted, residuals = first.scores[0], first.y - first.scores[0]
    bins = bin_numbers(predicted, int(np.clip(len(predicted) // 50, 2, 12)))
    held = np.flatnonzero(bins.counts)
    spread = np.array([np.quantile(residuals[bins.index == place], [0.05, 0.5, 0.95]) for place in held])
    counts, edges = np.histogram(np.clip(residuals, *np.quantile(residuals, [0.002, 0.998])), SCORE_BINS)
    shown = np.linspace(0, len(predicted) - 1, min(len(predicted), MOST_POINTS) if subject.shows_rows else 0).astype(
        int
    )
    return {
        "target": subject.schema.target,
        "misses": [figure(value) for value in np.quantile(np.abs(residuals), [0.5, 0.9])],
        "bands": {"predicted": plotted(bins.means(predicted)[held]), "spread": plotted(spread.T)},
        "histogram": {"middles": plotted((edges[1:] + edges[:-1]) / 2), "counts": counts.tolist()},
        "points": {"predicted": plotted(predicted[shown]), "actual": plotted(first.y[shown])},
    }
