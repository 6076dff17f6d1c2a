"""From a metric's name to the metric."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from objectives.metrics import confusion, sums
from objectives.metrics.areas import AveragePrecision, RocAuc
from objectives.metrics.at_cut import F1, AtCut, Floor
from objectives.metrics.metric import Metric
from objectives.metrics.own import Own, load_function
from objectives.metrics.sums import Summed
from objectives.targets import Task
from spaces.errors import InputError, nearest

NUMBER = r"(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})"
ANY, POSITIVE = (-math.inf, math.inf), (0.0, math.inf)


def _loss(name: str, words: str, terms: Callable, finish: Callable = sums.mean) -> Summed:
    return Summed(name=name, words=words, sums=terms, finish=finish, sign=-1, bounds=POSITIVE)


def _of_likeliest_class(name: str, words: str) -> Summed:
    words = f"{words} of the most likely class"
    return Summed(name=name, words=words, sums=sums.class_counts, finish=getattr(sums, name), pooled=True)


LOG_LOSS = _loss("log_loss", "log loss, the mean over folds (lower is better)", sums.log_losses)
RMSE = _loss(
    "rmse", "root mean squared error, the mean over folds (lower is better)", sums.squared_errors, sums.root_mean
)
AVERAGE_PRECISION = AveragePrecision(name="average_precision", words="average precision, the mean over folds")

PLAIN: dict[Task, list[Metric]] = {
    "binary": [
        F1,
        AtCut(name="f2", words="F2", formula=partial(confusion.f_score, beta=2)),
        AtCut(name="mcc", words="Matthews correlation", formula=confusion.mcc, bounds=(-1, 1)),
        AtCut(name="accuracy", words="accuracy", formula=confusion.accuracy),
        AtCut(name="balanced_accuracy", words="balanced accuracy", formula=confusion.balanced_accuracy),
        AtCut(name="recall", words="recall", formula=confusion.recall, sane=Floor(confusion.fpr, 0.5, at_most=True)),
        AtCut(name="precision", words="precision", formula=confusion.precision, sane=Floor(confusion.recall, 0.1)),
        AtCut(
            name="break_even",
            words="recall when as many rows are flagged as there are positives",
            formula=confusion.recall,
            floor=Floor(confusion.flagged_per_positive, 1.0, at_most=True),
        ),
        RocAuc(name="roc_auc", words="the area under the ROC curve, the mean over folds"),
        AVERAGE_PRECISION,
        LOG_LOSS,
        _loss("brier", "the Brier score, the mean over folds (lower is better)", sums.squared_errors),
    ],
    "multiclass": [
        _of_likeliest_class("f1_macro", "macro-averaged F1"),
        _of_likeliest_class("recall_macro", "macro-averaged recall"),
        _of_likeliest_class("accuracy", "accuracy"),
        _of_likeliest_class("balanced_accuracy", "balanced accuracy"),
        LOG_LOSS,
    ],
    "regression": [
        RMSE,
        _loss("mae", "mean absolute error, the mean over folds (lower is better)", sums.absolute_errors),
        Summed(
            name="r2", words="R², the mean over folds", sums=sums.squared_errors, finish=sums.r2, bounds=(-math.inf, 1)
        ),
    ],
}
TIE_BREAKS: dict[Task, Metric] = {"binary": AVERAGE_PRECISION, "multiclass": LOG_LOSS, "regression": RMSE}

# Alone, recall is won by flagging every row and precision by flagging almost none.
STAND_INS = {"recall": "tpr@10%fpr", "precision": "precision@50%recall"}
UNDER_FLOOR = {
    ("tpr", "fpr"): (
        confusion.recall,
        confusion.fpr,
        "the share of positives found with at most {}% of negatives flagged",
    ),
    ("recall", "precision"): (
        confusion.recall,
        confusion.precision,
        "the best recall with a precision of at least {}%",
    ),
    ("precision", "recall"): (
        confusion.precision,
        confusion.recall,
        "the best precision with a recall of at least {}%",
    ),
}
EXAMPLES = ("tpr@1%fpr", "recall@90%precision", "precision@90%recall", "cost:fn=5,fp=1")


def metric_names(task: Task) -> list[str]:
    return [metric.name for metric in PLAIN[task]] + list(EXAMPLES if task == "binary" else ())


def is_own(name: str | None) -> bool:
    return name is not None and ":" in name and not name.strip().lower().startswith("cost:")


def parse_metric(name: str | None, task: Task, cut: float | None = None, load_code: bool = True) -> Metric:
    """The task's default metric if `name` is None."""
    if name is not None and is_own(name):
        words = "your own function, the mean over folds"
        metric: Metric = Own(name=name, words=words, bounds=ANY, function=load_function(name) if load_code else None)
    else:
        metric = _built_in("".join(name.lower().split()), task) if name is not None else PLAIN[task][0]
    if cut is not None:
        return _at_fixed_cut(metric, cut)
    if metric.name in STAND_INS:
        meant = _built_in(STAND_INS[metric.name], task)
        return replace(meant, name=metric.name, words=f"taken as {meant.name}, {meant.words}")
    if metric.learns_cut:
        return replace(metric, words=f"{metric.words}, each fold called at the cut that is best on the other folds")
    return metric


def _at_fixed_cut(metric: Metric, cut: float) -> Metric:
    if not (isinstance(metric, AtCut) and metric.learns_cut):
        raise InputError(
            f"--cut does not apply to {metric.name}. Leave it out, or use a binary metric such as f1 or recall."
        )
    return replace(metric, fixed=cut, words=f"{metric.words}, every row called at {cut:g}")


def _built_in(name: str, task: Task) -> Metric:
    for metric in PLAIN[task]:
        if metric.name == name:
            return metric
    if task == "binary" and (made := _under_floor(name) or _cost(name)):
        return made
    known = metric_names(task)
    if _under_floor(name) or any(name in metric_names(other) for other in PLAIN):
        raise InputError(f"The metric '{name}' does not fit a {task} target. {nearest(name, known)}")
    raise InputError(f"There is no metric '{name[:100]}'. {nearest(name, known)}")


def _under_floor(name: str) -> Metric | None:
    match = re.fullmatch(rf"([a-z]+)@{NUMBER}%([a-z]+)", name)
    if not match or (match[1], match[3]) not in UNDER_FLOOR:
        return None
    if not 0 < float(match[2]) <= 100:
        raise InputError(f"The percentage in '{name}' is out of range. Give one above 0 and up to 100.")
    formula, rate, words = UNDER_FLOOR[match[1], match[3]]
    floor = Floor(rate, float(match[2]) / 100, at_most=rate is confusion.fpr)
    return AtCut(name=name, words=words.format(match[2]), formula=formula, floor=floor)


def _cost(name: str) -> Metric | None:
    if not name.startswith("cost"):
        return None
    match = re.fullmatch(rf"cost:(fn|fp)={NUMBER},(?!\1)(fn|fp)={NUMBER}", name)
    if not match or not float(match[2]) + float(match[4]):
        raise InputError(f"Cannot read the costs in '{name[:100]}'. Write them as in cost:fn=5,fp=1.")
    costs = {match[1]: float(match[2]), match[3]: float(match[4])}
    words = f"the mean cost of a row, at {costs['fn']:g} a miss and {costs['fp']:g} a false alarm (lower is better)"
    return AtCut(
        name=name,
        words=words,
        formula=partial(confusion.cost, fn=costs["fn"], fp=costs["fp"]),
        sign=-1,
        bounds=POSITIVE,
    )
