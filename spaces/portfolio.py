"""The recipes that an adaptive search tries first, each chosen to add to those before it."""

from collections.abc import Mapping, Sequence
from typing import Any

from spaces.candidate import Candidate
from spaces.family import names
from spaces.space import Space
from spaces.values import Choice

COLUMNS = {
    "lightgbm": names(
        "learning_rate num_leaves min_child_samples subsample colsample_bytree reg_lambda extra_trees derive"
    ),
    "xgboost": names(
        "learning_rate max_depth min_child_weight subsample colsample_bytree colsample_bylevel reg_lambda"
    ),
    "forest": names("max_features min_samples_leaf max_samples"),
    "extra-trees": names("max_features min_samples_leaf"),
    "tree": names("max_depth min_samples_leaf"),
    "logistic": names("C log_skewed"),
    "svc": names("C gamma log_skewed"),
    "mlp": names("layers bins clip dropout learning_rate l2 scale_rate"),
}
PORTFOLIO: list[tuple[Any, ...]] = [
    ("lightgbm", 0.1, 16, 20, 1.0, 0.7, 1.0, False, "none"),
    ("logistic", 1.0, False),
    ("lightgbm", 0.05, 48, 10, 0.9, 0.4, 0.1, True, "all"),
    ("mlp", [128, 128], 4, 10.0, 0.05, 0.015, 1e-5, 3.0),
    ("lightgbm", 0.08, 5, 20, 0.8, 0.5, 3.0, False, "counts"),
    ("lightgbm", 0.05, 200, 10, 0.9, 0.6, 0.1, False, "counts"),
    ("extra-trees", 0.4, 2),
    ("svc", 2.0, "scale", False),
    ("logistic", 0.03, True),
    ("xgboost", 0.08, 6, 1.0, 0.65, 0.8, 0.9, 1.0),
    ("forest", 0.25, 3, 0.7),
    ("mlp", [128, 128], 0, 0.0, 0.05, 0.015, 1e-5, 3.0),
    ("svc", 10.0, 0.01, True),
    ("xgboost", 0.05, 3, 3.0, 0.8, 0.5, 0.8, 5.0),
    ("extra-trees", 0.6, 1),
    ("forest", 0.35, 12, 0.6),
    ("tree", 5, 10),
    ("tree", 12, 30),
]


def recipes_of(family: str) -> list[dict[str, Any]]:
    return [dict(zip(COLUMNS[name], values, strict=True)) for name, *values in PORTFOLIO if name == family]


def starts(spaces: Sequence[Space]) -> list[tuple[Space, Candidate]]:
    """The portfolio's recipes that lie inside these spaces, in its order."""
    found = []
    for family, *values in PORTFOLIO:
        params = dict(zip(COLUMNS[family], values, strict=True))
        recipes = [(space, _within(space, params)) for space in spaces if space.family.name == family]
        found += [(space, recipe) for space, recipe in recipes if space.holds(recipe)]
    return found


def _within(space: Space, params: Mapping[str, Any]) -> Candidate:
    """A parameter that the portfolio does not set takes the first value of its list."""
    firsts = {name: values.at(0) for name, values in space.recipe_params.items() if isinstance(values, Choice)}
    return space.candidate({**firsts, **params})
