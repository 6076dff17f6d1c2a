"""A candidate scores the same whatever is searched beside it."""

import subprocess
import sys
from functools import cache, partial
from random import Random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from objectives.table.schema import Feature, Schema
from objectives.table.table import Table
from objectives.targets import Targets
from objectives.tasks.fitting import Fitter
from objectives.tasks.unit import Request
from spaces import InputError, Space
from spaces.loading import load_spaces


def weighted_loss(y, raw, weight):
    return (raw - y) * np.where(y > 0, weight, 1), np.ones(len(y))


def make_loss(weight):
    return lambda y, raw: weighted_loss(y, raw, weight)


class Loss:
    """Every instance prints alike."""

    def __init__(self, weight):
        self.weight = weight

    def __call__(self, y, raw):
        return weighted_loss(y, raw, self.weight)


@cache
def table(task):
    random = np.random.default_rng(0)
    x = np.column_stack([random.lognormal(size=(300, 2)), random.integers(4, size=300), random.integers(80, size=300)])
    y = x[:, 0] * 1e-4 + (x[:, 2] == 1) * 1e-4
    y = y if task == "regression" else (y > np.quantile(y, 0.8)).astype(int)
    x[random.random(x.shape) < 0.03] = np.nan
    features = tuple(Feature(str(n), tuple(map(str, range(levels)))) for n, levels in enumerate((0, 0, 4, 80)))
    labels = () if task == "regression" else ("no", "yes")
    return Table(x, Targets(task, y, len(labels), np.arange(300)[None] % 2), Schema(features, "y", task, labels), "")


LOSSES = [
    *map(make_loss, (2, 5, np.array(3), np.array(4))),
    *(partial(weighted_loss, weight=weight) for weight in (2, 5)),
    *map(Loss, (2, 5)),
]
MODELS = [
    ("logistic", {}),
    ("neighbours", {}),
    ("svc", {}),
    *(("forest", {"n_estimators": 3, "max_depth": depth}) for depth in (2, 30)),
    *(("xgboost", {"n_estimators": 3, "max_depth": depth, "subsample": 0.8}) for depth in (2, 9)),
    ("xgboost", {"n_estimators": 3, "max_bin": 8}),
    *(("lightgbm", {"n_estimators": 3, **own}) for own in ({}, {"min_child_samples": 3}, {"max_bin": 8})),
    *(("lightgbm", {"n_estimators": 3, "min_child_samples": 3, "objective": loss}) for loss in LOSSES),
]
CHOICES = [{"scale": True}, {"scale": True, "row_share": 0.2}, {"encode": "one-hot"}, {"derive": "all"}]
NEIGHBOURS = {"binary": KNeighborsClassifier(3), "regression": KNeighborsRegressor(3)}


def space_of(task, model, choices):
    family, params = MODELS[model]
    return Space(NEIGHBOURS[task] if family == "neighbours" else family, params, CHOICES[choices])


def scores_of(task, spaces):
    spaces = load_spaces(spaces)
    objects = {label: value for space in spaces for label, value in space.objects.items()}
    fitter = Fitter(table(task), 0, {space.family.name: space.family for space in spaces}, objects)
    candidates = [space.sample(Random(0)) for space in spaces]
    stops = [space.family.stop_of(one.params) for space, one in zip(spaces, candidates, strict=True)]
    found = fitter.on_splits([Request(one, {stop: one}) for one, stop in zip(candidates, stops, strict=True)], [0])
    assert not any(own.failure for own in found)
    return [own.scores[0][stop] for own, stop in zip(found, stops, strict=True)]


@cache
def alone(task, model, choices):
    return scores_of(task, [space_of(task, model, choices)])[0]


@settings(max_examples=15)
@given(
    st.sampled_from(["binary", "regression"]),
    st.lists(st.tuples(st.integers(0, len(MODELS) - 1), st.integers(0, len(CHOICES) - 1)), min_size=2, max_size=6),
)
@example("binary", [(0, 1), (1, 1)])
@example("binary", [(1, 1), (0, 1)])
@example("binary", [(model, 0) for model in range(len(MODELS))])
@example("regression", [(model, 1) for model in reversed(range(len(MODELS)))])
def test_spaces_searched_together_score_as_each_does_alone(task, picks):
    spaces = [space_of(task, *pick) for pick in picks]
    for pick, together in zip(picks, scores_of(task, spaces), strict=True):
        np.testing.assert_array_equal(together, alone(task, *pick))


def test_different_values_of_one_name_are_different_candidates():
    space = Space("lightgbm", {"objective": [*LOSSES, make_loss(2), Loss(5)]})
    assert space.size == len(space.objects) == len(LOSSES)
    assert space.params["objective"].values[1] == "<make_loss.<locals>.<lambda>(weight=5)>"


def test_labels_are_the_same_in_every_process(tmp_path):
    (path := tmp_path / "spaces.py").write_text(
        "from spaces import Space\n"
        "class Loss:\n    def __call__(self, y, raw): ...\n"
        "def plain(y, raw): ...\n"
        "A = Space('xgboost', {'objective': [plain, Loss(), lambda y, raw: 1]})\n"
        "B = Space('xgboost', {'objective': [plain, lambda y, raw: 2]})\n"
    )
    code = f"from spaces.loading import load_spaces; print([[*own.objects] for own in load_spaces([{str(path)!r}])])"
    labels = [[*space.objects] for space in load_spaces([path])]
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(labels)
    assert labels[1] == ["<plain>", "<<lambda> #2>"]


def test_estimators_that_only_print_alike_need_names_of_their_own():
    def pipeline(middle):
        weights = np.ones(2000)
        weights[1000] = middle
        return make_pipeline(FunctionTransformer(np.dot, kw_args={"b": weights}), Ridge())

    assert repr(pipeline(1)) == repr(pipeline(2)) and load_spaces([Space(pipeline(1)), Space(pipeline(1))])
    with pytest.raises(InputError, match="name="):
        load_spaces([Space(pipeline(1)), Space(pipeline(2))])
