"""The peer tuners. Each searches for ROC AUC and returns its best model so far at each checkpoint."""

import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold

Fit = Callable[[pd.DataFrame, pd.Series], Any]


def flaml(x: pd.DataFrame, y: pd.Series, seed: int, checkpoints: Sequence[int]) -> dict[int, Fit]:
    from flaml import AutoML

    common = {"task": "classification", "metric": "roc_auc", "n_jobs": 1, "seed": seed, "verbose": 0}
    search = AutoML()
    search.fit(x, y, time_budget=max(checkpoints), **common)

    def refit(learner: str, config: dict[str, Any], x: pd.DataFrame, y: pd.Series) -> Any:
        config = {key: value for key, value in config.items() if key != "FLAML_sample_size"}
        model = AutoML()
        model.fit(x, y, max_iter=1, estimator_list=[learner], starting_points={learner: config}, **common)
        return model

    history = sorted(search.config_history.values(), key=lambda entry: entry[2])
    best = {limit: [entry for entry in history if entry[2] <= limit][-1] for limit in checkpoints}
    best[max(checkpoints)] = history[-1]
    return {limit: partial(refit, learner, config) for limit, (learner, config, _) in best.items()}


def optuna(
    x: pd.DataFrame, y: pd.Series, seed: int, checkpoints: Sequence[int], metric: str = "auc", cores: int = 1
) -> dict[int, Fit]:
    """TPE over LightGBM, with `lightgbm.cv` on one binned data set and early stopping."""
    import lightgbm
    import optuna as library

    started = time.monotonic()
    fixed = {"objective": "binary", "n_jobs": cores, "verbose": -1, "random_state": seed, "subsample_freq": 1}
    data = lightgbm.Dataset(x, y, params={"feature_pre_filter": False, "verbose": -1}, free_raw_data=False)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(x, y))

    def objective(trial: Any) -> float:
        params = {
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 2, 200, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 2, 100, log=True),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.4, 1.0),
            "subsample": trial.suggest_float("subsample", 0.6, 1.0),
            "reg_lambda": trial.suggest_float("reg_lambda", 1e-3, 10, log=True),
        }
        stop = lightgbm.early_stopping(30, verbose=False)
        curve = lightgbm.cv({**fixed, **params, "metric": metric}, data, 1500, folds=folds, callbacks=[stop])
        trial.set_user_attr("params", {**params, "n_estimators": len(curve[f"valid {metric}-mean"])})
        trial.set_user_attr("ended", time.monotonic() - started)
        return curve[f"valid {metric}-mean"][-1]

    library.logging.set_verbosity(library.logging.ERROR)
    study = library.create_study(direction="maximize", sampler=library.samplers.TPESampler(seed=seed))
    study.optimize(objective, timeout=max(checkpoints))

    def best_by(limit: int) -> Fit:
        ended = [t for t in study.trials if t.user_attrs["ended"] <= limit or limit == max(checkpoints)]
        params = max(ended or study.trials[:1], key=lambda trial: trial.value).user_attrs["params"]
        return lambda x, y: lightgbm.LGBMClassifier(**fixed, **params).fit(x, y)

    return {limit: best_by(limit) for limit in checkpoints}


def autogluon(train: pd.DataFrame, test: pd.DataFrame, seconds: int) -> tuple[np.ndarray, float]:
    """The held-out scores of its bagged ensemble, and its cut. Its trial of stacking would eat a short budget."""
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("y", eval_metric="roc_auc", path=folder, verbosity=0)
        predictor.fit(
            train,
            presets="best_quality",
            time_limit=seconds,
            num_cpus=1,
            num_bag_folds=5,
            num_stack_levels=0,
            dynamic_stacking=False,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        cut = best_f1_cut(train.y, predictor.predict_proba_oof(as_multiclass=False).to_numpy())
        return predictor.predict_proba(test, as_multiclass=False).to_numpy(), cut


def tuned_cut(fit: Fit, x: pd.DataFrame, y: pd.Series, seed: int) -> float:
    """The cut with the best F1 on out-of-fold predictions."""
    scores = np.zeros(len(y))
    for train, held in StratifiedKFold(5, shuffle=True, random_state=seed).split(x, y):
        scores[held] = fit(x.iloc[train], y.iloc[train]).predict_proba(x.iloc[held])[:, 1]
    return best_f1_cut(y, scores)


def best_f1_cut(y: pd.Series, scores: np.ndarray) -> float:
    precision, recall, cuts = precision_recall_curve(y, scores)
    return float(cuts[np.argmax((2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1])])


def ranking_scores(y: pd.Series, scores: np.ndarray) -> dict[str, float]:
    fpr, tpr, _ = roc_curve(y, scores, drop_intermediate=False)
    return {"roc_auc": float(roc_auc_score(y, scores)), "tpr@1%fpr": float(tpr[fpr <= 0.01].max())}
