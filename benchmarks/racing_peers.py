"""The peers of a race. Each searches one grid for ROC AUC on given folds, refits and returns its best settings."""

import json
import os
import sys
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid, PredefinedSplit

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
            scores.append(_fold_score(clone(model).set_params(**params), x, y, train, test))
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


def asha(model: BaseEstimator, grid: Grid, x: np.ndarray, y: np.ndarray, splits: Splits) -> dict[str, Any]:
    """Ray Tune's ASHA counts folds as its resource. It gets the same quick start of Ray as our own search."""
    from search.backend.local.launcher import end_processes
    from search.backend.ray.private_ray import start_private_ray

    def trial(params: dict[str, Any], x: np.ndarray, y: np.ndarray, splits: Splits) -> None:
        from ray import tune

        scores = []
        for train, test in splits:
            scores.append(_fold_score(clone(model).set_params(**params), x, y, train, test))
            tune.report({"score": float(np.mean(scores)), "folds": len(scores)})

    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder, open(os.devnull) as unused:
        start_private_ray(len(os.sched_getaffinity(0)), Path(folder), unused.fileno())
        import ray
        from ray import tune

        scheduler = tune.schedulers.ASHAScheduler("folds", max_t=len(splits), grace_period=1)
        results = tune.Tuner(
            tune.with_parameters(trial, x=x, y=y, splits=splits),
            param_space={name: tune.grid_search(list(values)) for name, values in grid.items()},
            tune_config=tune.TuneConfig(metric="score", mode="max", scheduler=scheduler, reuse_actors=True),
            run_config=tune.RunConfig(storage_path=folder, verbose=0),
        ).fit()
        best = max(results, key=lambda result: (result.metrics["folds"], result.metrics["score"])).config
        ray.shutdown()
        end_processes(os.getpid())  # The server that Ray's workers were forked from is still there.
    clone(model).set_params(**best).fit(x, y)
    return best


def _fold_score(model: BaseEstimator, x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    return roc_auc_score(y[test], model.fit(x[train], y[train]).predict_proba(x[test])[:, 1])


PEERS = {peer.__name__: peer for peer in (gridsearchcv, halving, wilcoxon, asha)}


def main(peer: str, folder: str) -> None:
    frame, space = pd.read_parquet(f"{folder}/table.parquet"), tomllib.loads(Path(folder, "space.toml").read_text())
    y, splits = frame.pop("y").to_numpy(), list(PredefinedSplit(frame.pop("fold")).split())
    print(json.dumps(PEERS[peer](estimator_of(space["family"]), space["params"], frame.to_numpy(), y, splits)))


if __name__ == "__main__":
    main(*sys.argv[1:])
