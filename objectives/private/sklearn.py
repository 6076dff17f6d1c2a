"""scikit-learn's private names.

Each is imported when it is first asked for, so that a forest's worker does not load what only `SearchCV` needs.
"""

import copy
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

LOCATIONS = {
    "CRITERIA_CLF": "sklearn.tree._classes:CRITERIA_CLF",
    "CRITERIA_REG": "sklearn.tree._classes:CRITERIA_REG",
    "DENSE_SPLITTERS": "sklearn.tree._classes:DENSE_SPLITTERS",
    "DepthFirstTreeBuilder": "sklearn.tree._tree:DepthFirstTreeBuilder",
    "NODE_DTYPE": "sklearn.tree._tree:NODE_DTYPE",
    "TREE_LEAF": "sklearn.tree._tree:TREE_LEAF",
    "Tree": "sklearn.tree._tree:Tree",
    "bootstrap_rows": "sklearn.ensemble._forest:_generate_sample_indices",
    "bootstrap_size": "sklearn.ensemble._bootstrap:_get_n_samples_bootstrap",
    "fit_transform_one": "sklearn.pipeline:_fit_transform_one",
    "MultimetricScorer": "sklearn.metrics._scorer:_MultimetricScorer",
    "PassthroughScorer": "sklearn.metrics._scorer:_PassthroughScorer",
    "Scorer": "sklearn.metrics._scorer:_Scorer",
    "fit_and_score": "sklearn.model_selection._validation:_fit_and_score",
    "insert_error_scores": "sklearn.model_selection._validation:_insert_error_scores",
    "score": "sklearn.model_selection._validation:_score",
    "warn_or_raise_about_fit_failures": "sklearn.model_selection._validation:_warn_or_raise_about_fit_failures",
    "fit_context": "sklearn.base:_fit_context",
    "check_method_params": "sklearn.utils.validation:_check_method_params",
    "safe_indexing": "sklearn.utils:_safe_indexing",
    "safe_split": "sklearn.utils.metaestimators:_safe_split",
    "Interval": "sklearn.utils._param_validation:Interval",
    "StrOptions": "sklearn.utils._param_validation:StrOptions",
    "select_best_index": "sklearn.model_selection:GridSearchCV._select_best_index",
    "SEARCH_CONSTRAINTS": "sklearn.model_selection:GridSearchCV._parameter_constraints",
    # These are methods, so each takes its object as the first argument.
    "check_params": "sklearn.base:BaseEstimator._validate_params",
    "check_steps": "sklearn.pipeline:Pipeline._validate_steps",
    "columns_with_missing": "sklearn.tree:BaseDecisionTree._compute_missing_values_in_feature_mask",
    "check_refit_for_multimetric": "sklearn.model_selection:GridSearchCV._check_refit_for_multimetric",
    "format_results": "sklearn.model_selection:GridSearchCV._format_results",
    "get_scorers": "sklearn.model_selection:GridSearchCV._get_scorers",
    "routed_params_for_fit": "sklearn.model_selection:GridSearchCV._get_routed_params_for_fit",
    "is_all_lists": "sklearn.model_selection:ParameterSampler._is_all_lists",
}
HOOKS = ("_get_scorers", "_parameter_constraints", "_run_search")
"""`SearchCV` overrides these members of `GridSearchCV`, so it has to spell their names itself."""


def __getattr__(name: str) -> Any:
    if name not in LOCATIONS:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return resolve_name(LOCATIONS[name])


def kernel_gamma(machine: "BaseEstimator") -> float:
    """Return the number that a fitted SVM made of a `gamma` such as "scale"."""
    return machine._gamma


def row_weights(forest: "BaseEstimator") -> np.ndarray | None:
    """Return the weights that a fitted forest gave its rows, with its class weights included."""
    return forest._sample_weight


def first_stages(model: "BaseEstimator", count: int) -> dict[str, list]:
    """Return the attribute that cuts a histogram gradient boosting model short."""
    return {"_predictors": model._predictors[:count]}


def has_callbacks(estimator: "BaseEstimator") -> bool:
    return hasattr(estimator, "_skl_callbacks")


def scorers_in(multimetric: Callable) -> dict[str, Callable]:
    return vars(multimetric)["_scorers"]


def with_scorers(multimetric: Callable, scorers: Mapping[str, Callable]) -> Callable:
    changed = copy.copy(multimetric)
    vars(changed)["_scorers"] = dict(scorers)
    return changed


def metric_in(scorer: Callable) -> Callable:
    return vars(scorer)["_score_func"]


def with_metric(scorer: Callable, metric: Callable) -> Callable:
    changed = copy.copy(scorer)
    vars(changed)["_score_func"] = metric
    return changed
