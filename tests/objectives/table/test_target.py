import numpy as np
import pandas as pd
import pytest

from objectives.table.new_rows import read_rows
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


def numbered(kind, rows=700):
    """A target of whole numbers, with inputs that explain it."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3))
    if kind.endswith("codes"):
        shares = np.ones(26) if kind == "codes" else 0.62 ** np.arange(9)
        y = random.choice(len(shares), rows, p=shares / shares.sum())
        x += 2 * random.normal(size=(len(shares), 3))[y]
    else:
        y = {
            "counts": random.poisson(np.exp(0.7 + 0.5 * x[:, 0])),
            "ratings": np.clip(np.round(3.3 + x[:, 0]), 1, 5),
            "ranks": x[:, 0].argsort().argsort() * 26 // rows,
        }[kind]
    return pd.DataFrame(x, columns=list("abc")).assign(y=y)


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        ("counts", "regression"),
        ("ratings", "regression"),
        ("ranks", "regression"),
        ("codes", "multiclass"),
        ("skewed codes", "multiclass"),
    ],
)
def test_the_values_tell_counts_from_classes_unless_a_metric_or_a_type_does(load, write, kind, task):
    frame = numbered(kind)
    assert load(frame).schema.task == load(write(frame)).schema.task == task
    assert load(frame, metric="rmse").schema.task == "regression"
    assert load(frame, metric="accuracy").schema.task == "multiclass"
    assert load(frame.astype({"y": "category"})).schema.task == "multiclass"


def test_a_target_may_carry_a_unit(load):
    frame = labelled([f"{power} bhp" for power in range(60, 90)], 1)
    table = load(frame)
    assert table.targets.y.tolist() == list(range(60, 90))
    assert next(iter(read_rows(frame, table.schema, labelled=True))).y.tolist() == list(range(60, 90))
