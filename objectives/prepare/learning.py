"""The [prepare] choices, fitted on one fold's training rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare import balance, categories
from objectives.prepare.categories import Lookup
from objectives.prepare.deriving import derive
from objectives.prepare.monotone import constrained_features
from objectives.prepare.numbers import Numbers
from objectives.prepare.preparation import CalibrationSplit, Preparation, beside
from objectives.prepare.target import Loss, TargetScale, loss_of
from objectives.prepare.text import text_model
from objectives.prepare.training import Training
from objectives.prepare.unseen import StandIns
from objectives.table.schema import Schema
from objectives.targets import Targets
from spaces.annotations import Params
from spaces.errors import InputError
from spaces.family import Family

FEWEST_TO_CALIBRATE = 15


@dataclass(frozen=True)
class Plan:
    """All that a recipe has to say about its rows. Preparing reads nothing else, so equal plans can share a fold."""

    row_share: float
    encode: str
    derive: str
    log_skewed: bool
    scale: bool
    balance: str
    log_target: bool | str
    non_negative: bool

    takes_missing: bool
    takes_categories: bool
    is_built_in: bool
    """A user's estimator may take no weights, and may rely on the units of its columns and its target."""
    loss: Loss
    monotone: tuple[int, ...]
    """The table's columns that have a monotone constraint, which an input derived from them would break."""

    @classmethod
    def of(cls, family: Family, params: Params, schema: Schema | None = None) -> "Plan":
        choices, is_built_in = family.choices_of(params), family.estimator is None
        return cls(
            **choices,
            takes_missing=family.takes_missing,
            takes_categories=family.takes_categories,
            is_built_in=is_built_in,
            loss=loss_of(params) if is_built_in else "fixed",
            monotone=constrained_features(params, family, schema) if schema and choices["derive"] != "none" else (),
        )


def prepare(training: Training, held_x: np.ndarray, classes: int, plan: Plan) -> tuple[Preparation, Fold]:
    """Learn from the training rows, and apply to `held_x`. An array that needs no change is passed on uncopied.

    A held row with an unseen category becomes several rows of the fold, as `StandIns.copies` counts them.
    """
    y, target = training.y, None
    if training.task == "regression":
        target = TargetScale.learn(y, plan.loss, log=plan.log_target, non_negative=plan.non_negative)
        training = replace(training, y=target(y))
    preparation, x, levels, continuous = _inputs(training, plan)
    stand_ins = StandIns() if plan.encode in ("native", "none") else StandIns.learn(training)
    preparation = replace(preparation, stand_ins=stand_ins, target=target)
    held_x = preparation.transform(stand_ins.filled_in(held_x, stand_ins.copies(held_x)))
    fold = Fold(training.task, classes, x, training.y, training.weights, held_x, levels)
    # A quantile passes through a logarithm unchanged, and log1p is for a metric that itself takes logarithms.
    if target and target.log_unit and plan.loss != "quantile" and plan.log_target != "log1p":
        return replace(preparation, calibration=_log_calibration(fold, training, y)), fold
    if plan.balance == "none":
        return preparation, fold
    shares = np.bincount(y, training.weights, classes) / (
        len(y) if training.weights is None else training.weights.sum()
    )
    calibration = _balance_calibration(fold, plan.balance, continuous, training.seed)
    balanced = _balanced(fold, plan.balance, continuous, training.seed)
    return replace(preparation, factors=shares, calibration=calibration), balanced


def in_own_columns(preparation: Preparation, fold: Fold, schema: Schema) -> tuple[Preparation, Fold]:
    """Turn rows that were prepared with encode = "none" into DataFrames. It comes last, as balancing needs numbers."""
    preparation = replace(preparation, own_columns=schema)

    def framed(own: Fold) -> Fold:
        return replace(own, x=preparation.transform(own.x), held_x=preparation.transform(own.held_x))

    if calibration := preparation.calibration:
        preparation = replace(preparation, calibration=calibration._replace(fold=framed(calibration.fold)))
    return preparation, framed(fold)


def check_choices(values: Mapping[str, Iterable[object]], targets: Targets) -> None:
    """Refuse a space's [prepare] values if they do not fit the target."""
    if targets.task == "regression" and (asked := [how for how in values.get("balance", ()) if how != "none"]):
        raise InputError(
            f'balance = "{asked[0]}" evens out classes, but this target is a number to regress. '
            "Remove balance from [prepare], or give --task if the target holds classes."
        )
    changes_columns = {*values.get("scale", ()), *values.get("log_skewed", ()), *values.get("derive", ())}
    if "none" in values.get("encode", ()) and changes_columns - {False, "none"}:
        raise InputError(
            "A pipeline that gets the table's own columns prepares them itself. "
            "Remove scale, log_skewed and derive from [prepare], and add such steps to the pipeline."
        )
    if {True, "log1p"} & set(values.get("log_target", ())) and (targets.task != "regression" or targets.y.min() < 0):
        found = f"goes down to {targets.y.min():g}" if targets.task == "regression" else "holds classes"
        raise InputError(
            f"log_target = true needs a target that is a number and never negative, but this one {found}. "
            'Remove log_target from [prepare], or set it to "auto".'
        )


def _inputs(training: Training, plan: Plan) -> tuple[Preparation, np.ndarray, tuple[int, ...], np.ndarray]:
    """With the prepared training rows, each column's number of categories, and which columns are quantities."""
    if plan.encode == "none":
        columns = range(len(training.levels))
        continuous = np.array([not training.levels[own] and own not in training.text_columns for own in columns])
        return Preparation(tuple(columns), {}, Numbers(), texts=training.texts), training.x, training.levels, continuous
    encodings = _encodings(training, plan)
    encoded = _encoded(training, encodings)
    read = {column: text_model(training, column) for column in training.text_columns}
    blocks = {column: block for own in (encoded, read) for column, (_, block) in own.items()}
    widths = [blocks[column].shape[1] if column in blocks else 1 for column in range(len(training.levels))]
    sources = [column for column, width in enumerate(widths) for _ in range(width)]
    x = categories.expand(training.x, blocks, sources)

    averaged = [column for column, how in encodings.items() if how in ("means", "target")]
    derived, derived_blocks = derive(plan.derive, training, x, sources, averaged, (*plan.monotone, *read))
    x, added = beside(x, derived_blocks), [parents[0] for parents in derived.parents]
    continuous = np.array([column in averaged or column not in encodings for column in sources] + [True] * len(added))
    levels = [training.levels[column] if encodings.get(column) == "native" else 0 for column in sources]

    numbers = Numbers.learn(x, continuous, log=plan.log_skewed, impute=not plan.takes_missing, scale=plan.scale)
    if plan.is_built_in:
        numbers = numbers.sharpened(x, continuous)
    lookups = {column: lookup for column, (lookup, _) in encoded.items()}
    models = {column: model for column, (model, _) in read.items()}
    preparation = Preparation(
        (*sources, *added), lookups, numbers, derived=derived, text_models=models, texts=training.texts
    )
    return preparation, numbers(x), (*levels, *[0] * len(added)), continuous


def _encodings(training: Training, plan: Plan) -> dict[int, str]:
    """How each categorical column is encoded: native, one-hot, target or means."""
    categorical = {column: levels for column, levels in enumerate(training.levels) if levels}
    own = "native" if plan.takes_categories else "one-hot"
    if plan.encode != "auto":
        return dict.fromkeys(categorical, own if plan.encode == "native" else plan.encode)
    most = categories.MOST_ONE_HOT if plan.takes_categories else categories.most_columns(training)
    return {column: own if levels <= most else "means" for column, levels in categorical.items()}


def _encoded(training: Training, encodings: Mapping[int, str]) -> dict[int, tuple[Lookup, np.ndarray]]:
    """For each categorical column, its encoding and the training rows' encoded values."""
    width = categories.most_columns(training)
    encoded = categories.means(training, [column for column, how in encodings.items() if how == "means"], width)
    for column, how in encodings.items():
        values, levels = np.ascontiguousarray(training.x[:, column]), training.levels[column]
        if how == "target":
            encoded[column] = categories.target(values, levels, training.y, training.task, training.seed)
        elif how != "means":
            lookup = categories.native(values, levels) if how == "native" else categories.one_hot(values, levels, width)
            encoded[column] = lookup, lookup(values)
    return encoded


def _balanced(fold: Fold, how: str, continuous: np.ndarray, seed: int) -> Fold:
    x, y, weights = balance.balance(how, fold.x, fold.y, continuous, seed, fold.weights)
    return replace(fold, x=x, y=y, weights=weights, cache={})


def _balance_calibration(fold: Fold, how: str, continuous: np.ndarray, seed: int) -> CalibrationSplit | None:
    """None unless two classes have enough rows to say more than Bayes' rule does."""
    if np.count_nonzero(np.bincount(fold.y) >= FEWEST_TO_CALIBRATE) < 2:
        return None
    aside = balance.set_aside(fold.y, seed)
    return CalibrationSplit(
        _balanced(_without(fold, aside), how, continuous, seed), fold.y[aside], _weights_of(fold, aside)
    )


def _log_calibration(fold: Fold, training: Training, y: np.ndarray) -> CalibrationSplit | None:
    """None unless both parts have enough rows above zero. `y` is in the user's unit."""
    aside = training.dealt(3) == 0
    if min(np.count_nonzero(y[aside]), np.count_nonzero(y[~aside])) < FEWEST_TO_CALIBRATE:
        return None
    return CalibrationSplit(_without(fold, aside), y[aside], _weights_of(fold, aside))


def _without(fold: Fold, aside: np.ndarray) -> Fold:
    weights = _weights_of(fold, ~aside)
    return replace(fold, x=fold.x[~aside], y=fold.y[~aside], weights=weights, held_x=fold.x[aside], cache={})


def _weights_of(fold: Fold, rows: np.ndarray) -> np.ndarray | None:
    return None if fold.weights is None else fold.weights[rows]
