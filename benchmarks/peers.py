"""What an expert would run in place of ours. `python -m benchmarks.peers NAME FILE.json` prints NAME(**file).

Each imports only what it needs, since its whole command is timed.
"""

import json
import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

Params = dict[str, Any]


def read(table: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(table)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    return frame.drop(columns="y"), frame.y


def reading(table: str) -> int:
    return len(pd.read_csv(table))


def grid(table: str, family: str, candidates: list[Params], folds: int) -> list[float]:
    """Each candidate's log loss from GridSearchCV, with one process a core, each taking slices of the candidates.

    One call with `n_jobs` is far slower over thousands of small fits, as its workers wait on pickles. Over a few slow
    ones it shares the work more evenly, and is used.
    """
    from sklearn.model_selection import GridSearchCV

    x, y = _arrays(table)
    count = 9 * joblib.cpu_count() + 1
    if len(candidates) < 2 * count:
        return _losses(GridSearchCV, family, candidates, folds, x, y, n_jobs=-1)
    one_slice = joblib.delayed(_losses)
    slices = [
        one_slice(GridSearchCV, family, candidates[start::count], folds, x, y, refit=False) for start in range(count)
    ]
    losses = np.empty(len(candidates))
    for start, own in enumerate(joblib.Parallel(-1)(slices)):
        losses[start::count] = own
    model, prefix = _estimator(family, x)
    model.set_params(**{prefix + name: value for name, value in candidates[losses.argmin()].items()}).fit(x, y)
    return losses.tolist()


def search_cv(table: str, family: str, candidates: list[Params], folds: int) -> list[float]:
    """Not a peer: the same program with our class in GridSearchCV's place."""
    from search import SearchCV

    return _losses(SearchCV, family, candidates, folds, *_arrays(table), n_jobs=-1)


def _arrays(table: str) -> tuple[Any, np.ndarray]:
    x, y = read(table)
    return x if len(x.select_dtypes("category").columns) else np.ascontiguousarray(x), y.to_numpy()


def _losses(search: Any, family: str, candidates: list[Params], folds: int, x: Any, y: Any, **options: Any) -> list:
    model, prefix = _estimator(family, x)
    listed = [{prefix + name: [value] for name, value in params.items()} for params in candidates]
    found = search(model, listed, scoring="neg_log_loss", cv=_folds(folds), **options).fit(x, y)
    return (-found.cv_results_["mean_test_score"]).tolist()


def _folds(count: int) -> Any:
    from sklearn.model_selection import StratifiedKFold

    return StratifiedKFold(count, shuffle=True, random_state=0)


def _estimator(family: str, x: Any) -> tuple[Any, str]:
    """With the prefix that its parameters take."""
    if family == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(random_state=0, n_jobs=1, enable_categorical=True), ""
    if family == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(random_state=0, n_jobs=1, subsample_freq=1, verbose=-1, force_col_wise=True), ""
    from sklearn import calibration, compose, ensemble, linear_model, pipeline, preprocessing, svm, tree

    trees = {"forest": ensemble.RandomForestClassifier, "extra-trees": ensemble.ExtraTreesClassifier}
    if kind := (trees | {"tree": tree.DecisionTreeClassifier}).get(family):
        return kind(random_state=0), ""
    prepare = preprocessing.StandardScaler()
    if isinstance(x, pd.DataFrame):
        one_hot = preprocessing.OneHotEncoder(max_categories=64, handle_unknown="infrequent_if_exist")
        prepare = compose.make_column_transformer((one_hot, x.select_dtypes("category").columns), remainder=prepare)
    model, prefix = linear_model.LogisticRegression(), "model__"
    if family == "svc":
        model, prefix = calibration.CalibratedClassifierCV(svm.SVC(), ensemble=False), "model__estimator__"
    return pipeline.Pipeline([("prepare", prepare), ("model", model)]), prefix


def keras_loop(table: str, family: str, candidates: list[Params], folds: int) -> list[float]:
    """One process a core, and one fit for all the epoch counts of a recipe."""
    x, y = _arrays(table)
    stops = sorted({params["epochs"] for params in candidates})
    recipes = [params for params in candidates if params["epochs"] == stops[-1]]
    fits = [(params, split) for params in recipes for split in _folds(folds).split(x, y)]
    found = joblib.Parallel(-1)(joblib.delayed(_keras_fit)(params, stops, x, y, *split) for params, split in fits)
    means = np.reshape(found, (len(recipes), folds, len(stops))).mean(axis=1)
    return [means[recipes.index({**own, "epochs": stops[-1]}), stops.index(own["epochs"])] for own in candidates]


def _keras_fit(params: Params, stops: list[int], x: Any, y: Any, train: Any, held: Any) -> list[float]:
    import keras
    from sklearn.metrics import log_loss

    x = ((x - x[train].mean(axis=0)) / x[train].std(axis=0)).astype("float32")
    hidden = [
        [keras.layers.Dense(width, "relu"), keras.layers.Dropout(params["dropout"])] for width in params["layers"]
    ]
    model = keras.Sequential([*(layer for pair in hidden for layer in pair), keras.layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy", steps_per_execution=64)
    losses = []

    def score(epoch: int, logs: Any) -> None:
        if epoch + 1 in stops:
            losses.append(log_loss(y[held], model(x[held]).numpy()))

    model.fit(x[train], y[train], 32, stops[-1], verbose=0, callbacks=[keras.callbacks.LambdaCallback(None, score)])
    return losses


def flaml(table: str, test: str, seconds: int) -> float:
    from flaml import AutoML

    x, y = read(table)
    automl, metric = AutoML(), "ap" if y.nunique() == 2 else "log_loss"
    automl.fit(x, y, task="classification", metric=metric, time_budget=seconds, seed=0, verbose=0)
    return _held_out(automl, test)


def optuna(table: str, test: str, seconds: int) -> float:
    """TPE over LightGBM, with `lightgbm.cv` on one binned data set and early stopping."""
    import lightgbm
    import optuna as library
    from sklearn.model_selection import StratifiedKFold

    (x, y), metric = read(table), "average_precision"
    fixed = {"objective": "binary", "n_jobs": joblib.cpu_count(), "verbose": -1, "random_state": 0, "subsample_freq": 1}
    data = lightgbm.Dataset(x, y, params={"feature_pre_filter": False, "verbose": -1}, free_raw_data=False)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(x, y))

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
        return curve[f"valid {metric}-mean"][-1]

    library.logging.set_verbosity(library.logging.ERROR)
    study = library.create_study(direction="maximize", sampler=library.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=seconds)
    return _held_out(lightgbm.LGBMClassifier(**fixed, **study.best_trial.user_attrs["params"]).fit(x, y), test)


def default_lightgbm(table: str, test: str, seconds: int) -> float:
    from lightgbm import LGBMClassifier

    return _held_out(LGBMClassifier(verbose=-1).fit(*read(table)), test)


def _held_out(model: Any, test: str) -> float:
    x, y = read(test)
    probabilities = model.predict_proba(x)
    return held_out_score(y, probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities)


def held_out_score(y: Any, probabilities: Any) -> float:
    """Average precision; with more than two classes, log loss."""
    from sklearn.metrics import average_precision_score, log_loss

    return float((average_precision_score if np.ndim(probabilities) == 1 else log_loss)(y, probabilities))


def predict(table: str, model: str, out: str) -> None:
    import lightgbm

    pd.DataFrame({"probability": lightgbm.Booster(model_file=model).predict(read(table)[0])}).to_csv(out, index=False)


def evaluate(table: str, model: str) -> float:
    import lightgbm
    from sklearn.metrics import f1_score

    x, y = read(table)
    return float(f1_score(y, lightgbm.Booster(model_file=model).predict(x) >= 0.5))


def main(name: str, through: str | None = None, **arguments: Any) -> None:
    if through:  # a cluster, which joblib's work then goes to
        import ray.util.joblib

        ray.init("auto", log_to_driver=False)
        ray.util.joblib.register_ray()
        joblib.parallel_config("ray")
    print("Answer:", json.dumps(globals()[name](**arguments)))


if __name__ == "__main__":
    main(sys.argv[1], **json.loads(Path(sys.argv[2]).read_text()))
