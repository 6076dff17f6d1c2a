import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from search import SearchCV

X, Y = make_classification(1500, 8, n_informative=5, random_state=0)
AMOUNTS = make_regression(400, 5, noise=5, random_state=0)
PENALTIES = {"alpha": [1e5, 0.1, 1e3, 0.11]}


def assert_ranked_as_the_grid(race, grid, name="score"):
    fitted = race.cv_results_["n_splits_fitted"]
    finished = fitted == race.n_splits_
    assert race.cv_results_["params"] == grid.cv_results_["params"]
    assert finished[race.best_index_] and not finished.all()
    ours, theirs = (
        np.array([one.cv_results_[f"split{split}_test_{name}"] for split in range(race.n_splits_)])
        for one in (race, grid)
    )
    np.testing.assert_array_equal(ours[~np.isnan(ours)], theirs[~np.isnan(ours)])
    np.testing.assert_array_equal((~np.isnan(ours)).sum(axis=0), fitted)
    expected = np.where(finished, grid.cv_results_[f"mean_test_{name}"], np.nan)
    np.testing.assert_array_equal(race.cv_results_[f"mean_test_{name}"], expected)
    assert (race.best_index_, race.best_score_) == (grid.best_index_, grid.best_score_)


@pytest.mark.filterwarnings("error::UserWarning:search")
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_shared_fits_keep_their_scores(n_jobs):
    model = make_pipeline(StandardScaler(), LGBMClassifier(verbose=-1, n_jobs=1))
    grid = {"lgbmclassifier__n_estimators": [2, 25], "lgbmclassifier__num_leaves": [2, 16]}
    options = {"scoring": ["roc_auc", "f1"], "refit": "roc_auc", "return_train_score": True}
    race = SearchCV(model, grid, race=True, n_jobs=n_jobs, **options).fit(X, Y)
    assert_ranked_as_the_grid(race, GridSearchCV(model, grid, **options).fit(X, Y), "roc_auc")


@pytest.mark.parametrize("cv", [10, TimeSeriesSplit(4), GroupKFold(4)])
def test_plain_fits_keep_their_scores(cv):
    groups = {"groups": np.arange(400) // 8} if isinstance(cv, GroupKFold) else {}
    race = SearchCV(Ridge(), PENALTIES, cv=cv, race=True).fit(*AMOUNTS, **groups)
    assert_ranked_as_the_grid(race, GridSearchCV(Ridge(), PENALTIES, cv=cv).fit(*AMOUNTS, **groups))


def test_a_refit_function_cannot_choose_a_dropped_candidate():
    race = SearchCV(Ridge(), PENALTIES, race=True, refit=lambda results: 0).fit(*AMOUNTS)
    assert race.cv_results_["n_splits_fitted"][0] == 1
    assert race.best_params_ == race.cv_results_["params"][race.best_index_] != {"alpha": 1e5}


class Fragile(RegressorMixin, BaseEstimator):
    """The best penalty fails on every fold but the first."""

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, x, y):
        if self.alpha < 1 and y[0] == AMOUNTS[1][0]:
            raise ValueError("It broke.")
        self.model_ = Ridge(self.alpha).fit(x, y)
        return self

    def predict(self, x):
        return self.model_.predict(x)


@pytest.mark.filterwarnings("ignore")
def test_the_dropped_come_back_if_the_leader_fails():
    assert SearchCV(Fragile(), {"alpha": [0.1, 300, 1e5]}, race=True).fit(*AMOUNTS).best_params_ == {"alpha": 300}


def test_several_scores_need_one_to_go_by():
    with pytest.raises(ValueError, match="Set refit"):
        SearchCV(Ridge(), PENALTIES, scoring=["r2", "neg_max_error"], refit=False, race=True).fit(*AMOUNTS)
