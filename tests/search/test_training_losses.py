"""The built-in ranges train on the loss that suits the metric."""

import numpy as np
import pandas as pd
import pytest

from search.running.options import Options
from search.running.setup import set_up
from spaces.loading import load_spaces

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(size=3000)
FRAME = pd.DataFrame({"a": X, "y": np.exp(2 * X + RANDOM.normal(size=3000))})


def set_up_for(metric, space, **options):
    options = Options.of({"target": "y", "metric": metric, "shuffle": True, **options})
    return set_up(options, load_spaces([space]), FRAME, warm_up=False)


@pytest.mark.parametrize(
    ("metric", "space", "expected"),
    [
        ("rmse", "xgboost", {"objective": None}),
        ("mae", "lightgbm", {"objective": ["regression_l1", "regression"]}),
        ("pinball:0.9", "xgboost", {"objective": ["reg:quantileerror"], "quantile_alpha": [0.9]}),
        ("tweedie:1.3", "lightgbm", {"objective": ["tweedie"], "tweedie_variance_power": [1.3], "log_target": None}),
        ("poisson", "xgboost", {"objective": ["count:poisson"], "log_target": None}),
        ("rmsle", "forest", {"log_target": ["log1p"]}),
        ("mae", "boosting-grid", {"objective": None}),
    ],
)
def test_the_metric_settles_the_loss(metric, space, expected):
    values = set_up_for(metric, space).spaces[0].to_json()["values"]
    assert {name: values.get(name) for name in expected} == expected


def test_a_loss_that_cannot_be_constrained_is_not_used_with_monotone():
    assert set_up_for("mae", "lightgbm", monotone="a=up").spaces[0].to_json()["values"]["objective"] == ["regression"]
