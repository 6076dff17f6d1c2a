import numpy as np
import pandas as pd
import pytest

from spaces.errors import InputError


def labelled(labels, times=10):
    y = list(labels) * times
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), "y": y})


@pytest.mark.parametrize(
    ("labels", "options", "task", "classes"),
    [
        (["no", "no", "Yes", "NO", "no"], {}, "binary", ("no", "Yes")),
        ([0, 1, 1], {}, "binary", ("1", "0")),
        ([1.0, 0.0], {}, "binary", ("0", "1")),
        (["+", "-", "-"], {}, "binary", ("-", "+")),
        (["1.0", "0.0", "1.0"], {"positive": "1"}, "binary", ("0.0", "1.0")),
        (["a", "b", "c"], {"positive": "B"}, "binary", ("not b", "b")),
        (["None", "Mild", "Severe"], {}, "multiclass", ("Mild", "None", "Severe")),
        (range(20), {}, "multiclass", tuple(map(str, range(20)))),
        (range(21), {}, "regression", ()),
        (range(3), {"task": "regression"}, "regression", ()),
        ([0.5, 1.5, 2.25], {}, "regression", ()),
    ],
)
def test_task_and_labels(load, labels, options, task, classes):
    schema = load(labelled(labels), **options).schema
    assert (schema.task, schema.labels) == (task, classes)


def test_a_guess_about_integers_names_its_option(load):
    assert "--task regression" in load(labelled(range(5))).facts[1]
    assert "--task multiclass" in load(labelled(range(30))).facts[1]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (labelled("ab"), {"target": None}, "--target. Its columns are: x, y"),
        (labelled("ab"), {"target": "yy"}, "Did you mean 'y'"),
        (labelled("ab"), {"positive": "c"}, "no label 'c'"),
        (labelled("ab"), {"drop": ("y",)}, "is the target"),
        (labelled("ab"), {"drop": ("x",)}, "left to learn from"),
        (labelled("ab"), {"task": "regression"}, "No row .* has a number"),
        (labelled("ab"), {"task": "regresion"}, "Did you mean 'regression'"),
        (labelled("ab"), {"folds": 1}, "--folds takes"),
        (labelled("ab"), {"seed": -1}, "--seed takes"),
        (labelled("ab"), {"holdout": "20"}, "between 0 and 1"),
        (labelled("ab"), {"order_by": "x", "repeats": 2}, "Leave out --repeats"),
        (labelled("a"), {}, "one class"),
        (labelled("abc"), {"task": "binary"}, "--positive"),
        (labelled("aaab", 4), {}, "at least 5 rows of class 'b', but there are 4"),
        (labelled("abcdefghijkl", 1), {}, "12 classes in 12 rows"),
    ],
)
def test_refusals(load, frame, options, message):
    with pytest.raises(InputError, match=message):
        load(frame, **options)
