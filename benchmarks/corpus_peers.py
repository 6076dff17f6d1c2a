"""AutoGluon and FLAML on one table of the corpus. They run in an environment of their own."""

import tempfile

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

Predicted = tuple[np.ndarray, np.ndarray | None]
"""The held-out rows' scores and, for two classes, whether each row is flagged at a tuned threshold."""


def autogluon(task: str, metric: str, train: pd.DataFrame, test: pd.DataFrame, seconds: int) -> Predicted:
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("target", task, metric, path=folder, verbosity=0)
        one_at_a_time = {"fold_fitting_strategy": "sequential_local"}
        predictor.fit(
            train, presets="best_quality_v150", time_limit=seconds, num_cpus=1, ag_args_ensemble=one_at_a_time
        )
        if task == "regression":
            return predictor.predict(test).to_numpy(), None
        if task == "multiclass":
            return predictor.predict_proba(test).sort_index(axis=1).to_numpy(), None
        scores = predictor.predict_proba(test)[1].to_numpy()
        return scores, scores >= best_f1_cut(train.target, predictor.predict_proba_oof()[1].to_numpy())


def flaml(task: str, metric: str, train: pd.DataFrame, test: pd.DataFrame, seconds: int) -> Predicted:
    """It keeps no out-of-fold predictions, so each half of the held-out rows gets the other half's threshold."""
    from flaml import AutoML

    search, kind = AutoML(), "regression" if task == "regression" else "classification"
    x, new_x = train.drop(columns="target"), test.drop(columns="target")
    search.fit(x, train.target, task=kind, metric=metric, time_budget=seconds, n_jobs=1, seed=0, verbose=0)
    if task == "regression":
        return search.predict(new_x), None
    if task == "multiclass":
        return search.predict_proba(new_x), None
    scores = search.predict_proba(new_x)[:, 1]
    cuts = np.array([best_f1_cut(test.target[half::2], scores[half::2]) for half in (1, 0)])
    return scores, scores >= cuts[np.arange(len(scores)) % 2]


def best_f1_cut(y: pd.Series, scores: np.ndarray) -> float:
    precision, recall, cuts = precision_recall_curve(y, scores)
    return float(cuts[np.argmax((2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1])])
