"""SearchCV against GridSearchCV on the same cores: python -m benchmarks.searchcv [CASE...]

Each side runs in a fresh process and fits twice. The first fit pays for starting workers; the second shows what a
notebook's later searches cost. Only `fit` is timed, and the scores must be equal.
"""

import argparse
import json
import sys
import time
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold

from benchmarks.timing import timed
from spaces.families import FAMILIES

SLICED_BY = ("subsample", "colsample_bytree", "max_depth")
"""One GridSearchCV call over all 9,720 fits is far slower than 18 calls over slices, so it is given the slices."""


class Case(NamedTuple):
    estimator: Any
    grid: dict[str, list]
    x: Any
    y: Any
    folds: int = 5
    n_jobs: int | None = -1
    fits: int = 2
    sliced: bool = False


def breast_cancer() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_breast_cancer

    x, y = load_breast_cancer(return_X_y=True)
    return x, 1 - y


def article_grid() -> Case:
    from xgboost import XGBClassifier

    grid = {name: list(values) for name, values in FAMILIES["xgboost"].spaces["xgboost-grid"].items()}
    return Case(XGBClassifier(n_jobs=1, random_state=0), grid, *breast_cancer(), folds=10, fits=1, sliced=True)


def article_slice() -> Case:
    """A ninth of it."""
    case = article_grid()
    return case._replace(grid=case.grid | {"gamma": [0.1], "colsample_bytree": [0.9]}, sliced=False)


def pipeline() -> Case:
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder

    from benchmarks.tables import load

    frame = load("telco")
    categories = (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category"))
    encoder = make_column_transformer(categories, remainder="passthrough")
    model = Pipeline([("encode", encoder), ("model", LGBMClassifier(n_jobs=1, verbose=-1, force_col_wise=True))])
    grid = {"model__n_estimators": [50, 100, 200], "model__num_leaves": [7, 31], "model__learning_rate": [0.03, 0.1]}
    return Case(model, grid, frame.drop(columns="y"), frame.y)


def forest() -> Case:
    from sklearn.ensemble import RandomForestClassifier

    grid = {"n_estimators": [25, 50, 100], "max_depth": [4, 12, None]}
    return Case(RandomForestClassifier(random_state=0), grid, *breast_cancer())


def unshared(size: int = 12) -> Case:
    from sklearn.datasets import load_digits
    from sklearn.svm import SVC

    x, y = load_digits(return_X_y=True)
    return Case(SVC(), {"C": np.logspace(-1, 2, size).tolist(), "gamma": [0.0003, 0.001]}, x, y % 2)


def one_second() -> Case:
    from sklearn.tree import DecisionTreeClassifier

    grid = {"max_depth": [2, 3, 4, 6, 8], "min_samples_leaf": [1, 2, 4, 8, 16]}
    return Case(DecisionTreeClassifier(random_state=0), grid, *breast_cancer())


def one_second_serial() -> Case:
    return one_second()._replace(n_jobs=None)


CASES = {
    make.__name__.replace("_", "-"): make
    for make in (article_grid, article_slice, pipeline, forest, unshared, one_second, one_second_serial)
}
TARGETS = {"article-grid": 4, "pipeline": 2, "unshared": 0.9, "one-second": 0.9, "one-second-serial": 0.9}


def fit(side: str, case: Case) -> dict[str, Any]:
    if side == "ours":
        from search import SearchCV as Search
    else:
        Search = GridSearchCV
    apart = ParameterGrid({name: case.grid[name] for name in SLICED_BY} if case.sliced and side == "theirs" else {})
    folds, seconds, scores = StratifiedKFold(case.folds, shuffle=True, random_state=0), [], {}
    for _ in range(case.fits):
        started = time.perf_counter()
        for fixed in apart:
            grid = case.grid | {name: [value] for name, value in fixed.items()}
            search = Search(
                case.estimator, grid, scoring="roc_auc", cv=folds, n_jobs=case.n_jobs, refit=not case.sliced
            )
            results = search.fit(case.x, case.y).cv_results_
            scores |= zip(map(str, results["params"]), results["mean_test_score"].tolist(), strict=True)
        seconds.append(time.perf_counter() - started)
    return {"seconds": seconds, "scores": scores}


def compare(name: str) -> bool:
    command = [sys.executable, "-m", "benchmarks.searchcv", name, "--side"]
    theirs, ours = (json.loads(timed([*command, side]).stdout) for side in ("theirs", "ours"))
    equal, ratios = ours["scores"] == theirs["scores"], np.divide(theirs["seconds"], ours["seconds"])
    for which, slow, quick in zip(("first", "second"), theirs["seconds"], ours["seconds"], strict=False):
        print(
            f"{name}, {which} fit: GridSearchCV {slow:.2f} s, SearchCV {quick:.2f} s, {slow / quick:.2f}x", flush=True
        )
    print(f"{name}: {len(ours['scores'])} scores {'equal' if equal else 'DIFFER'}, target {TARGETS.get(name, 1)}x")
    return equal and ratios.min() >= TARGETS.get(name, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}", default=list(TARGETS))
    parser.add_argument("--side", choices=("ours", "theirs"), help="run one side alone, and print its figures as JSON")
    arguments = parser.parse_args()
    if arguments.side:
        print(json.dumps(fit(arguments.side, CASES[arguments.cases[0]]())))
    elif missed := [name for name in arguments.cases if not compare(name)]:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
