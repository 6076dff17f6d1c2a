"""The model's out-of-fold predictions, summarised. Repeats are counted apart and averaged, as on the leaderboard."""

from collections.abc import Sequence

import numpy as np

from objectives.metrics import confusion
from objectives.metrics.confusion import Confusion
from objectives.metrics.curve import NEVER, count_flagged
from objectives.metrics.names import parse_metric
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import RATES, operating_metric
from objectives.metrics.sums import class_counts
from search.report.bins import bin_numbers
from search.report.display import Figures, plotted
from search.report.privacy import FEWEST_ROWS
from search.report.subject import Subject
from search.text import figure

CUT_STEPS = 1000
CURVE_POINTS = 150
SCORE_BINS = 40
MOST_IN_MATRIX, MOST_CLASSES, MOST_POINTS = 20, 200, 1200
FORMULAS = {**RATES, "f1": confusion.f_score}


def winner(subject: Subject) -> Figures | None:
    if not subject.repeats:
        return None
    return {"binary": _binary, "multiclass": _multiclass, "regression": _regression}[subject.board.task](subject)


def _binary(subject: Subject) -> Figures:
    """The page looks a dragged cut up in this table, so it shows what `leaderboard --cut` does."""
    saved, first = subject.ensemble.cut or 0.0, subject.repeats[0]
    cuts = _cuts(subject.repeats, saved)
    counts = [_counts_at(sample, cuts) for sample in subject.repeats]
    tp, fp, positives, negatives = (_as_counts(np.mean(part, axis=0)[0], first) for part in zip(*counts, strict=True))
    rates = {name: np.mean([rate(own)[0] for own in counts], axis=0) for name, rate in FORMULAS.items()}
    even = operating_metric(parse_metric("break_even", "binary"))
    break_even = float(np.mean([even.formula(own.at(even.best_cut(own))) for own in counts]))
    by_class = (_weights(first) * (first.y == label) for label in (0, 1))
    histograms = [np.histogram(first.scores[0], SCORE_BINS, (0, 1), weights=weights)[0] for weights in by_class]
    return {
        "labels": subject.schema.labels,
        "cuts": cuts.tolist(),
        "cut_texts": [figure(cut) for cut in cuts.tolist()],
        "saved": int(np.searchsorted(-cuts, -saved)),
        "tp": tp,
        "fp": fp,
        "positives": positives[0],
        "negatives": negatives[0],
        "rates": {name: [figure(value) for value in values.tolist()] for name, values in rates.items()},
        "break_even": figure(break_even),
        "histograms": plotted(histograms),
        "calibration": _calibration(first.scores[0], first.y, first.weights),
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
    return Confusion.of(count_flagged(sample.y.astype(np.intp), first_to_flag, 1, len(cuts), sample.weights)[0])


def _weights(sample: Sample) -> np.ndarray:
    return np.ones(len(sample.y)) if sample.weights is None else sample.weights


def _as_counts(values: np.ndarray, sample: Sample) -> list:
    """Whole numbers, unless the rows have weights that are not whole."""
    return plotted(values) if (_weights(sample) % 1).any() else np.rint(values).astype(int).tolist()


def _calibration(claimed: np.ndarray, happened: np.ndarray, weights: np.ndarray | None) -> dict[str, list]:
    """Bins are equally wide up to the highest claims, so that they do not all crowd near 0 when a class is rare."""
    bins = bin_numbers(claimed, int(np.clip(len(claimed) // 60, 4, 10)), even=True)
    held = bins.counts >= FEWEST_ROWS
    means = (plotted(bins.means(values.astype(float), weights=weights)[held]) for values in (claimed, happened))
    return dict(zip(("claimed", "happened", "rows"), (*means, bins.counts[held].tolist()), strict=True))


def _multiclass(subject: Subject) -> Figures:
    labels, first = subject.schema.labels, subject.repeats[0]
    by_repeat = [class_counts(sample, np.zeros_like(sample.fold), 1)[0, 0] for sample in subject.repeats]
    counts = [Confusion(hits, called - hits, actual, actual.sum() - actual) for hits, called, actual in by_repeat]
    rates = {name: np.mean([FORMULAS[name](own) for own in counts], axis=0) for name in ("recall", "precision", "f1")}
    sizes, called, y = counts[0].positives, first.scores[0].argmax(axis=1), first.y.astype(int)
    named = np.array([label not in subject.hidden_classes for label in labels])
    commonest = np.array([label for label in np.argsort(-sizes, kind="stable") if named[label] and sizes[label]], int)
    shown = np.sort(commonest[:MOST_IN_MATRIX])
    rows = _as_counts(sizes, first)
    matrix = (np.bincount(called, _weights(first) * (y == label), len(labels))[shown] for label in shown)
    classes = [
        {"label": name, "rows": rows[label], **{rate: figure(rates[rate][label]) for rate in rates}}
        for label, name in enumerate(labels)
    ]
    return {
        "classes": [classes[label] for label in np.sort(commonest[:MOST_CLASSES])],
        "accuracy": figure(float(np.mean([own.tp.sum() / own.positives.sum() for own in counts]))),
        "weakest": classes[commonest[rates["recall"][commonest].argmin()]] if len(commonest) else None,
        "labels": [labels[label] for label in shown],
        "rows": [rows[label] for label in shown],
        "matrix": [_as_counts(line, first) for line in matrix],
        "calibration": _calibration(first.scores[0].max(axis=1), called == y, first.weights),
    }


def _regression(subject: Subject) -> Figures:
    first = subject.repeats[0]
    predicted, residuals = first.scores[0], first.y - first.scores[0]
    bins = bin_numbers(predicted, int(np.clip(len(predicted) // 50, 2, 12)))
    held = np.flatnonzero(bins.counts >= min(FEWEST_ROWS, bins.counts.max()))
    spread = np.array([_quantiles(residuals, first, [0.05, 0.5, 0.95], bins.index == place) for place in held])
    tail = min(0.25, max(0.002, FEWEST_ROWS / len(residuals)))
    clipped = np.clip(residuals, *np.quantile(residuals, [tail, 1 - tail]))
    counts, edges = np.histogram(clipped, SCORE_BINS, weights=first.weights)
    points = min(len(predicted), MOST_POINTS) if subject.shows_rows else 0
    shown = np.linspace(0, len(predicted) - 1, points).astype(int)
    return {
        "target": subject.schema.target,
        "misses": [figure(value) for value in _quantiles(np.abs(residuals), first, [0.5, 0.9])],
        "bands": {
            "predicted": plotted(bins.means(predicted, weights=first.weights)[held]),
            "spread": plotted(spread.T),
        },
        "histogram": {"middles": plotted((edges[1:] + edges[:-1]) / 2), "counts": counts.tolist()},
        "points": {"predicted": plotted(predicted[shown]), "actual": plotted(first.y[shown])},
    }


def _quantiles(
    values: np.ndarray, sample: Sample, shares: list[float], rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    if sample.weights is None:
        return np.quantile(values[rows], shares)
    return np.quantile(values[rows], shares, weights=sample.weights[rows], method="inverted_cdf")
