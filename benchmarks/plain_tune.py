"""Ray Tune as it is usually written, with one trial for each candidate: the peer in benchmarks/cluster.py.

It reuses its actors and writes no logs, which is faster than Tune's defaults. Its last line of output says when each
trial ended, in seconds from STARTED.

python -m benchmarks.plain_tune grid|optuna SECONDS ADDRESS STARTED
"""

import json
import os
import sys
import time

os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"

import ray
from ray import tune
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from xgboost import XGBClassifier

from spaces.families.xgboost import GRID, RANGES
from spaces.values import Range


def objective(params: dict, table: tuple) -> dict:
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    model = XGBClassifier(**params, n_jobs=1, random_state=0)
    return {"score": cross_val_score(model, *table, cv=folds, scoring="roc_auc").mean()}


def domain(name: str, values: Range) -> object:
    if name in ("n_estimators", "max_depth"):
        return (tune.lograndint if values.log else tune.randint)(int(values.low), int(values.high) + 1)
    return (tune.loguniform if values.log else tune.uniform)(values.low, values.high)


class Clock(tune.Callback):
    def __init__(self, seconds: float, started: float) -> None:
        self.seconds, self.started, self.ends = seconds, started, []

    def on_trial_complete(self, **details: object) -> None:
        self.ends.append(time.time() - self.started)

    def on_step_end(self, **details: object) -> None:
        if time.time() - self.started > self.seconds:
            print("\n" + json.dumps(self.ends), flush=True)
            os._exit(0)  # the time that Tune takes to wind down is not counted against it


def main(kind: str, seconds: str, address: str, started: str) -> None:
    ray.init(address=address, log_to_driver=False)
    if kind == "grid":
        space, search = {name: tune.grid_search(values) for name, values in GRID.items()}, {}
    else:
        from ray.tune.search.optuna import OptunaSearch

        space = {name: domain(name, values) for name, values in RANGES.items()}
        search = {"search_alg": OptunaSearch(seed=0), "num_samples": -1, "max_concurrent_trials": 2}
    tune.Tuner(
        tune.with_parameters(objective, table=load_breast_cancer(return_X_y=True)),
        param_space=space,
        tune_config=tune.TuneConfig(metric="score", mode="max", reuse_actors=True, **search),
        run_config=tune.RunConfig(verbose=0, callbacks=[Clock(float(seconds), float(started))]),
    ).fit()


if __name__ == "__main__":
    main(*sys.argv[1:])
