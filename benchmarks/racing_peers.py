"""The peers of a race. Each searches one grid for ROC AUC on given folds, refits and returns its best settings."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid

Grid = Mapping[str, Sequence[Any]]
Splits = Sequence[tuple[np.ndarray, np.ndarray]]


def estimator_of(family: str) -> BaseEstimator:
    """Each has one thread, since fits side by side are quicker than threads within a fit."""
    if family == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_jobs=1, random_state=0)
    if family == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=1, random_state=0, verbose=-1, force_col_wise=True)
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=0)


def gridsearchcv(model: BaseEstimator, grid: Grid, x: np.ndarray, y: np.ndarray, splits: Splits) -> dict[str, Any]:
    return GridSearchCV(model, grid, scoring="roc_auc", cv=splits, n_jobs=-1).fit(x, y).best_params_


def halving(model: BaseEstimator, grid: Grid, x: np.ndarray, y: np.ndarray, splits: Splits) -> dict[str, Any]:
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401
    from sklearn.model_selection import HalvingGridSearchCV

    search = HalvingGridSearchCV(model, grid, scoring="roc_auc", cv=splits, n_jobs=-1, random_state=0)
    return search.fit(x, y).best_params_


def wilcoxon(model: BaseEstimator, grid: Grid, x: np.ndarray, y: np.ndarray, splits: Splits) -> dict[str, Any]:
    """Optuna's pruner judges after each fold. Its threads fit side by side, as all three libraries release the GIL."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        params, scores = {name: trial.suggest_categorical(name, values) for name, values in grid.items()}, []
        for number, (train, test) in enumerate(splits):
            fitted = clone(model).set_params(**params).fit(x[train], y[train])
            scores.append(roc_auc_score(y[test], fitted.predict_proba(x[test])[:, 1]))
            trial.report(scores[-1], number)
            if number + 1 < len(splits) and trial.should_prune():
                raise optuna.TrialPruned
        return float(np.mean(scores))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # With five folds the default of 0.1 could prune only after the fourth, which would save next to nothing.
    sampler, pruner = optuna.samplers.GridSampler(grid, seed=0), optuna.pruners.WilcoxonPruner(p_threshold=0.3)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, n_trials=len(ParameterGrid(grid)), n_jobs=len(os.sched_getaffinity(0)))
    clone(model).set_params(**study.best_params).fit(x, y)
    return study.best_params


PEERS = {peer.__name__: peer for peer in (gridsearchcv, halving, wilcoxon)}
