"""What every family must do. A new one is tested as soon as it is listed."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from objectives.learners import learner_for
from objectives.learners.base import Fit
from objectives.prepare.learning import Plan, prepare
from objectives.prepare.training import Training
from spaces import Space
from spaces.families import FAMILIES
from spaces.family import PREPARE_CHOICES

CLASSES = {"binary": 2, "multiclass": 3, "regression": 0}
SEED = 7
TRAINING = 240
# Networks are float32, and a stack of them may round differently from one alone.
TOLERANCE = {"mlp": 1e-4}
BOOSTER = {"learning_rate": 0.1, "subsample": 0.8, "colsample_bytree": 0.7}
TYPICAL = {
    "lightgbm": {**BOOSTER, "max_cat_to_onehot": 8},
    "xgboost": BOOSTER,
    "forest": {"max_features": 0.25, "min_samples_leaf": 3, "max_samples": 0.7},
    "extra-trees": {"max_features": 0.4, "min_samples_leaf": 2},
    "tree": {"max_depth": 5, "min_samples_leaf": 10},
    "svc": {"C": 2.0, "scale_target": True},
    "mlp": {"layers": [64, 64], "batch_size": 64, "dropout": 0.1, "learning_rate": 0.015},
}

every_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))
every_task = pytest.mark.parametrize("task", CLASSES)


@cache
def rows(task):
    """Five numbers with gaps, and a category that matters as much as they do."""
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=(TRAINING + 100, 5)), random.integers(4, size=TRAINING + 100)])
    signal = x[:, 0] + 0.5 * x[:, 1] + 2 * np.isin(x[:, 5], (0, 2)) + random.normal(0, 0.3, len(x))
    x[random.random(x.shape) < 0.03] = np.nan
    edges = np.quantile(signal, [0.6] if task == "binary" else [0.33, 0.66])
    return x, signal if task == "regression" else np.digitize(signal, edges)


def fold_for(family, task, *, levels=4, y=None, **choices):
    x, y = rows(task)[0], rows(task)[1] if y is None else y
    training = Training(x[:TRAINING], y[:TRAINING], (0, 0, 0, 0, 0, levels), task, SEED)
    return prepare(training, x[TRAINING:], CLASSES[task], Plan.of(family, {"encode": "native", **choices}))[1]


def recipe(params):
    return {name: value for name, value in params.items() if name not in PREPARE_CHOICES}


def fit_for(family, fold, stops=(12,), params=(), **options):
    stops = stops if family.stop else (family.default_stop,)
    return Fit(recipe({**TYPICAL.get(family.name, {}), **dict(params)}), stops, fold, SEED, **options)


def train(family, *fits):
    learner_for(family).train(fits)
    assert [fit.failure for fit in fits] == [None] * len(fits)
    return fits[0].scores[max(fits[0].scores)]


def assert_same(family, actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE.get(family.name, 1e-9))


@every_family
def test_its_cost_rises_with_rows_and_columns(family):
    assert 0 < family.cost(1_000, 10) < family.cost(100_000, 10) < family.cost(100_000, 100)


@every_family
@every_task
def test_it_learns_from_categories_and_gappy_numbers(family, task):
    fit = fit_for(family, fold_for(family, task), stops=(3, 100))
    scores, targets = train(family, fit), rows(task)[1][TRAINING:]
    assert tuple(fit.scores) == tuple(fit.seconds) == fit.stops
    assert scores.shape == ((len(targets), 3) if task == "multiclass" else targets.shape)
    if task == "multiclass":
        np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
        scores = scores @ np.arange(3)
    # The numbers alone reach about 0.7 for a value and 0.6 for classes.
    assert np.corrcoef(scores, targets)[0, 1] > (0.8 if task == "regression" else 0.68)


@every_family
@every_task
def test_a_shared_fit_equals_separate_fits(family, task):
    fold = fold_for(family, task)
    varied = [name for name in family.together if name in searched(family)]
    variants = [{}] + [{name: value} for name in varied[:1] for value in ends(family, name)]
    shared = [fit_for(family, fold, (2, 5, 12), params) for params in variants]
    train(family, *shared)
    for fit, params in zip(shared, variants, strict=True):
        for stop in fit.stops:
            assert_same(
                family, fit.scores[stop], train(family, fit_for(family, fold_for(family, task), (stop,), params))
            )


def searched(family):
    return {name for own in family.spaces.values() for name in recipe(own)} - {family.stop}


def ends(family, name):
    """The first and last value that the family's own spaces give a parameter."""
    values = Space(family.name, {name: next(own[name] for own in family.spaces.values() if name in own)}).params[name]
    return values.at(0), values.at(1)


@pytest.mark.parametrize("family", [FAMILIES[name] for name in FAMILIES if name != "mlp"], ids=lambda own: own.name)
@pytest.mark.parametrize(("task", "balance"), [*((task, "none") for task in CLASSES), ("binary", "weights")])
def test_predictions_equal_the_plain_fit(family, task, balance):
    fold = fold_for(family, task, levels=0, balance=balance)
    fit, names = fit_for(family, fold), {}
    exec(
        learner_for(family).plain_code({**fit.params, **({family.stop: 12} if family.stop else {})}, task, SEED), names
    )
    model = names["model"].fit(fold.x, fold.y, sample_weight=fold.weights)
    plain = model.predict(fold.held_x) if task == "regression" else model.predict_proba(fold.held_x)
    assert_same(family, train(family, fit), plain[:, 1] if task == "binary" else plain)


@every_family
@every_task
def test_the_saved_model_predicts_the_same(family, task, tmp_path):
    fold = fold_for(family, task)
    scores = train(family, fit_for(family, fold, save_to=tmp_path, threads=2))
    assert_same(family, scores, train(family, fit_for(family, fold_for(family, task))))
    assert not learner_for(family).needs_trust
    model = learner_for(family).load(tmp_path, task, CLASSES[task])
    assert_same(family, model.predict(fold.held_x), scores)
    assert model.predict(fold.held_x[:1]).shape == scores[:1].shape
    if (importances := model.importances()) is not None:
        assert importances.shape == fold.x.shape[1:]
        assert abs(importances[0]) > abs(importances[3])
    if (contributions := model.contributions(fold.held_x)) is not None:
        assert contributions.shape == (len(scores), 3 if task == "multiclass" else 1, fold.x.shape[1] + 1)
        raw = contributions.sum(axis=2)
        odds = np.exp(raw)
        linked = {"regression": raw, "binary": odds / (1 + odds), "multiclass": odds / odds.sum(axis=1, keepdims=True)}
        np.testing.assert_allclose(linked[task].reshape(scores.shape), scores, atol=1e-4)


@every_family
def test_a_class_absent_from_training_keeps_its_column(family):
    y = 2 * rows("binary")[1]
    scores = train(family, fit_for(family, fold_for(family, "multiclass", y=y), stops=(100,)))
    assert scores.shape[1] == 3
    assert scores[:, 1].mean() < 0.05
    assert (scores.argmax(axis=1) == y[TRAINING:]).mean() > 0.7


@every_family
@pytest.mark.parametrize("label", [0, 1])
def test_training_rows_of_one_class_predict_that_class(family, label):
    fold = fold_for(family, "binary", y=np.full(TRAINING, label))
    assert abs(train(family, fit_for(family, fold, stops=(100,))).mean() - label) < 0.1


def many_categories(fold):
    """The first number's rank becomes a category of 20 values, in place of the last column."""

    def with_category(x):
        return np.column_stack([np.zeros(len(x)), x[:, 1:-1], np.argsort(np.argsort(x[:, 0])) * 20 // len(x)])

    changed = {"x": with_category(fold.x), "held_x": with_category(fold.held_x), "levels": (*fold.levels[:-1], 20)}
    return replace(fold, **changed, cache={})


@every_family
def test_every_searched_parameter_changes_the_predictions(family):
    for name in sorted(searched(family)):
        fold, (low, high) = fold_for(family, "binary"), ends(family, name)
        others = {}
        if name in family.for_categories:  # They act only on splits of many small categories.
            fold, others = many_categories(fold), {"min_data_per_group": 2, "cat_smooth": 1.0}
        if low != high:
            scores = [train(family, fit_for(family, fold, params={**others, name: value})) for value in (low, high)]
            assert np.abs(scores[0] - scores[1]).max() > 1e-6, name


@pytest.mark.parametrize("family", [own for own in FAMILIES.values() if own.stop], ids=lambda own: own.name)
def test_a_fit_ends_when_later_stops_are_not_wanted(family):
    fit = fit_for(family, fold_for(family, "binary"), stops=(2, 5, 12), go_on=lambda fit: 5 not in fit.scores)
    train(family, fit)
    assert list(fit.scores) == [2, 5]
    assert not np.allclose(fit.scores[2], fit.scores[5])
