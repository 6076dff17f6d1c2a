"""With n_jobs. The estimators are defined inside the tests so that they travel by value, as a notebook's do."""

import os
import warnings

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.stats import uniform
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from search import RunError, SearchCV

X, Y = make_classification(200, 6, flip_y=0.2, random_state=0)


def doing(action):
    class Doing(BaseEstimator):
        def __init__(self, number=0):
            self.number = number

        def fit(self, x, y):
            self.result_ = action(self.number)
            return self

        def score(self, x, y):
            return self.result_

    return Doing()


def scores(action, numbers, **arguments):
    found = SearchCV(doing(action), {"number": numbers}, cv=2, n_jobs=2, refit=False, **arguments).fit(X, Y)
    return np.c_[found.cv_results_["split0_test_score"], found.cv_results_["split1_test_score"]]


def test_workers_give_grid_search_cvs_scores():
    model = make_pipeline(StandardScaler(), LGBMClassifier(verbose=-1, n_jobs=1))
    grid = {"lgbmclassifier__n_estimators": [2, 5], "lgbmclassifier__num_leaves": [2, 3, 4]}
    ours = SearchCV(model, grid, scoring="neg_log_loss", n_jobs=2).fit(X, Y)
    theirs = GridSearchCV(model, grid, scoring="neg_log_loss").fit(X, Y)
    for split in range(5):
        key = f"split{split}_test_score"
        np.testing.assert_array_equal(ours.cv_results_[key], theirs.cv_results_[key])


def test_fits_run_in_other_processes_that_do_not_repeat_each_others_random_numbers():
    assert os.getpid() not in scores(lambda number: os.getpid(), [1, 2])
    drawn = np.r_[[scores(lambda number: np.random.random(), [1, 2]) for _ in range(2)]]
    assert len(np.unique(drawn)) == drawn.size


def test_warnings_and_errors_come_back_and_the_users_filters_apply():
    def warns(number):
        warnings.warn(f"careful with {number}", FutureWarning, stacklevel=1)
        return number

    with pytest.warns(FutureWarning, match="careful with 1"):
        scores(warns, [1])
    with warnings.catch_warnings(action="error"), pytest.raises(FutureWarning):
        scores(warns, [1], error_score="raise")
    with pytest.raises(ValueError, match="Invalid parameter 'c'"):
        SearchCV(LogisticRegression(), {"c": [1]}, n_jobs=2).fit(X, Y)


def test_a_worker_that_dies_once_loses_nothing(tmp_path):
    def dies_once(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number

    assert scores(dies_once, [1, 2, 3])[:, 0].tolist() == [1, 2, 3]


def test_a_candidate_that_always_kills_its_worker_is_named():
    with pytest.raises(RunError, match=r"\{'number': 2\} was tried at least 3 times"):
        scores(lambda number: os._exit(1) if number == 2 else number, [1, 2, 3])


def test_only_the_time_ends_a_search_over_distributions():
    found = scores(lambda number: number, uniform(), time=0.5)
    assert len(found)
    np.testing.assert_array_equal(found[:, 0], found[:, 1])
