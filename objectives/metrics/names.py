"""From a metric's name to the metric."""

import math
import re
from dataclasses import replace
from functools import partial

import numpy as np

from objectives.metrics import confusion, sums
from objectives.metrics.areas import AveragePrecision, RocAuc
from objectives.metrics.at_cut import F1, AtCut, Floor
from objectives.metrics.losses import AbsoluteError, Deviance, LogLoss, Loss, PercentageError, Pinball, SquaredLogError
from objectives.metrics.metric import Metric
from objectives.metrics.own import Own, is_known_loss, load_function
from objectives.metrics.row_cost import RowCost, errors
from objectives.metrics.sums import OfLikeliestClass, RSquared
from objectives.targets import Task
from spaces.errors import InputError, nearest

NUMBER = r"(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})"
ANY, POSITIVE = (-math.inf, math.inf), (0.0, math.inf)
OVER_FOLDS, LOWER = ", the mean over folds", " (lower is better)"
A_LOSS = OVER_FOLDS + LOWER
MOST_POWER = 5


def _of_likeliest_class(name: str, words: str) -> Metric:
    return OfLikeliestClass(name=name, words=f"{words} of the most likely class", formula=getattr(sums, name))


LOG_LOSS = LogLoss(name="log_loss", words="log loss" + A_LOSS)
RMSE = Loss(name="rmse", words="root mean squared error" + A_LOSS, root=True)
AVERAGE_PRECISION = AveragePrecision(name="average_precision", words="average precision" + OVER_FOLDS)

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
        Loss(name="brier", words="the Brier score" + A_LOSS),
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
        AbsoluteError(name="mae", words="mean absolute error" + A_LOSS),
        RSquared(name="r2", words="R²" + OVER_FOLDS, bounds=(-math.inf, 1)),
    ],
}
FOR_SOME_TARGETS: list[Loss] = [
    SquaredLogError(name="rmsle", words="root mean squared error of log(1 + y)" + A_LOSS, root=True),
    PercentageError(name="mape", words="mean absolute error as a share of the true value" + A_LOSS),
    Deviance(name="poisson", words="mean Poisson deviance" + A_LOSS, power=1),
    Deviance(name="gamma", words="mean gamma deviance" + A_LOSS, power=2),
]
"""Unlike the plain metrics, these are worked out only on request, since some values of a target rule them out."""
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
EXAMPLES: dict[Task, tuple[str, ...]] = {
    "binary": ("tpr@1%fpr", "recall@90%precision", "precision@90%recall", "cost:fn=5,fp=1"),
    "multiclass": (),
    "regression": (*(metric.name for metric in FOR_SOME_TARGETS), "tweedie:1.5", "pinball:0.9"),
}


def metric_names(task: Task, y: np.ndarray | None = None) -> list[str]:
    """List the metrics that can score any target of this task or, if they are given, these targets."""
    examples = (_built_in(name, task) for name in EXAMPLES[task])
    usable = (one for one in examples if not isinstance(one, Loss) or (y is not None and one.allows(y)))
    return [metric.name for metric in (*PLAIN[task], *usable)]


def described(task: Task) -> dict[str, str]:
    """Say in a few words what each metric for this task measures."""
    names = [*_all_names(task), *(["cost:fn=COL,fp=5"] if task == "binary" else [])]
    metrics = {name: parse_metric(name, task) if name in STAND_INS else _built_in(name, task) for name in names}
    return {name: metric.words.replace(OVER_FOLDS, "") for name, metric in metrics.items()}


def _all_names(task: Task) -> list[str]:
    return [*(metric.name for metric in PLAIN[task]), *EXAMPLES[task]]


def is_own(name: str | None) -> bool:
    start, colon, end = (name or "").strip().lower().partition(":")
    takes_number = start.strip() in ("tweedie", "pinball") and not end.isidentifier()
    return bool(colon) and start.strip() != "cost" and not takes_number


def metric_columns(name: str | None) -> tuple[str, ...]:
    """List the table's columns that the metric needs, which must be known before the table is read."""
    metric = parse_metric(name, "binary") if is_own(name) else _cost(name or "")
    return metric.columns if metric else ()


def parse_metric(
    name: str | None, task: Task, cut: float | None = None, load_code: bool = True, lower_is_better: bool = False
) -> Metric:
    """Return the task's default metric if `name` is None."""
    if name is not None and is_own(name):
        sign = -1 if lower_is_better or is_known_loss(name) else 1
        words, function = (
            "your own function" + (A_LOSS if sign < 0 else OVER_FOLDS),
            load_function(name) if load_code else None,
        )
        metric: Metric = Own(name=name, words=words, sign=sign, bounds=ANY, function=function)
    else:
        metric = PLAIN[task][0] if name is None else _built_in(name, task)
    if lower_is_better and metric.sign > 0:
        raise InputError(
            f"A higher {metric.name} is better. Leave out --lower-is-better, which is for a metric of your own."
        )
    if cut is not None:
        return _at_fixed_cut(metric, cut)
    if metric.name in STAND_INS:
        meant = _built_in(STAND_INS[metric.name], task)
        return replace(meant, name=metric.name, words=f"taken as {meant.name}, {meant.words}")
    if metric.learns_cut:
        return replace(metric, words=f"{metric.words}, with each fold's decision threshold tuned on the other folds")
    return metric


def saved_metric(metric: Metric) -> dict[str, str | float | bool | None]:
    """Return what a model's folder records of the metric that it was chosen by."""
    cut = metric.fixed if isinstance(metric, AtCut) else None
    return {"name": metric.name, "cut": cut, "lower_is_better": metric.sign < 0}


def _at_fixed_cut(metric: Metric, cut: float) -> Metric:
    if not (isinstance(metric, AtCut) and metric.learns_cut):
        raise InputError(
            f"--cut does not apply to {metric.name}. Leave it out, or use a binary metric such as f1 or recall."
        )
    return replace(metric, fixed=cut, words=f"{metric.words}, at a fixed decision threshold of {cut:g}")


def _built_in(written: str, task: Task) -> Metric:
    name = "".join(written.lower().split())
    for metric in (*PLAIN[task], *(FOR_SOME_TARGETS if task == "regression" else ())):
        if metric.name == name:
            return metric
    made = _under_floor(name) or _cost(written) or _with_number(name)
    if made and task == ("regression" if isinstance(made, Loss) else "binary"):
        return made
    known = _all_names(task)
    if made or any(name in _all_names(other) for other in PLAIN):
        raise InputError(f"The metric '{name[:100]}' does not fit a {task} target. {nearest(name, known)}")
    raise InputError(f"There is no metric '{name[:100]}'. {nearest(name, known)}")


def _with_number(name: str) -> Metric | None:
    kind, _, text = name.partition(":")
    number = float(text) if re.fullmatch(NUMBER, text) else math.nan
    if kind == "pinball":
        if not 0 < number < 1:
            raise InputError(f"'{name[:100]}' needs a quantile between 0 and 1, as in pinball:0.9.")
        return Pinball(name=name, words=f"pinball loss of the {number:g} quantile" + A_LOSS, quantile=number)
    if kind == "tweedie":
        if not 1 <= number <= MOST_POWER:
            raise InputError(f"'{name[:100]}' needs a power from 1 to {MOST_POWER}, as in tweedie:1.5.")
        return Deviance(name=name, words=f"mean Tweedie deviance at a power of {number:g}" + A_LOSS, power=number)
    return None


def _under_floor(name: str) -> Metric | None:
    match = re.fullmatch(rf"([a-z]+)@{NUMBER}%([a-z]+)", name)
    if not match or (match[1], match[3]) not in UNDER_FLOOR:
        return None
    if not 0 < float(match[2]) <= 100:
        raise InputError(f"The percentage in '{name}' is out of range. Give one above 0 and up to 100.")
    formula, rate, words = UNDER_FLOOR[match[1], match[3]]
    floor = Floor(rate, float(match[2]) / 100, at_most=rate is confusion.fpr)
    return AtCut(name=name, words=words.format(match[2]), formula=formula, floor=floor)


def _cost(written: str) -> Metric | None:
    """Each cost is a number or a column, whose name keeps its case and its spaces."""
    if not (written := written.strip()).lower().startswith("cost"):
        return None
    match = re.fullmatch(r"cost\s*:\s*(fn|fp)\s*=(.+),\s*(?!\1)(fn|fp)\s*=(.+)", written[:1000], re.IGNORECASE)
    texts = {match[1].lower(): match[2].strip(), match[3].lower(): match[4].strip()} if match else {"fn": "", "fp": ""}
    fn, fp = (float(text) if re.fullmatch(NUMBER, text) else text for text in (texts["fn"], texts["fp"]))
    is_bad_number = any(isinstance(cost, str) and re.fullmatch(r"[-+\d.,\s]*(\de[-+]?\d+)?", cost) for cost in (fn, fp))
    if is_bad_number or not (fn or fp):
        raise InputError(
            f"Cannot read the costs in '{written[:100]}'. Write them as in cost:fn=5,fp=1, or name a column for either."
        )
    name = "cost:" + ",".join(f"{error}={text}" for error, text in texts.items())
    miss, alarm = (f"its '{cost}'" if isinstance(cost, str) else f"{cost:g}" for cost in (fn, fp))
    words = f"the mean cost of a row, at {miss} a miss and {alarm} a false alarm{LOWER}"
    if isinstance(fn, str) or isinstance(fp, str):
        return RowCost(name=name, words=words, formula=errors, sign=-1, bounds=POSITIVE, fn=fn, fp=fp)
    return AtCut(name=name, words=words, formula=partial(confusion.cost, fn=fn, fp=fp), sign=-1, bounds=POSITIVE)
