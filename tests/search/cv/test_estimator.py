import pickle
import re

import numpy as np
import pytest
from scipy.stats import loguniform, randint
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import confusion_matrix, fbeta_score, roc_curve
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import search
from search import SearchCV

X, Y = make_classification(200, 6, flip_y=0.2, random_state=0)
FOREST, TREES = RandomForestClassifier(random_state=0), {"n_estimators": [2, 4], "max_depth": [2, None]}


def failed_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    return {result["check_name"] for result in results if result["status"] == "failed"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "grid"),
    [(LogisticRegression(), {"C": [0.1, 1]}), (Ridge(), {"alpha": [0.1, 1]}), (FOREST, {"n_estimators": [3, 5]})],
)
def test_it_passes_scikit_learns_checks(model, grid):
    assert failed_checks(SearchCV(model, grid, cv=2, error_score="raise")) == set()


def test_it_can_be_cloned_pickled_and_nested():
    ours, theirs = SearchCV(FOREST, TREES, cv=2), GridSearchCV(FOREST, TREES, cv=2)
    np.testing.assert_array_equal(cross_val_score(ours, X, Y, cv=2), cross_val_score(theirs, X, Y, cv=2))
    again = pickle.loads(pickle.dumps(clone(ours).fit(X, Y)))
    theirs.fit(X, Y)
    np.testing.assert_array_equal(again.predict_proba(X), theirs.predict_proba(X))
    assert (again.best_params_, again.best_score_) == (theirs.best_params_, theirs.best_score_)
    assert {name for name in vars(theirs) if name.endswith("_")} == {name for name in vars(again) if name.endswith("_")}


@pytest.mark.parametrize(
    "arguments",
    [
        {"param_grid": {"C": 1}},
        {"param_grid": {"C": []}},
        {"param_grid": {"c": [1]}},
        {"param_grid": []},
        {"param_grid": {"C": loguniform(1, 2)}},
        {"param_grid": {"C": [-1]}, "error_score": "raise"},
        {"estimator": make_pipeline(StandardScaler(), FOREST), "param_grid": {"forest__max_depth": [1]}},
        {"estimator": FOREST, "param_grid": {"n_estimators": [2, 0]}, "error_score": "raise"},
        {"estimator": FOREST, "param_grid": {"n_estimators": [2], "max_features": [-1]}, "error_score": "raise"},
        {"estimator": "forest"},
        {"scoring": ["f1", "recall"]},
        {"scoring": ["f1", "f11"], "refit": False},
        {"scoring": lambda *given: "text"},
        {"refit": lambda results: 9},
        {"cv": 1},
        {"cv": 500},
        {"cv": []},
        {"n_jobs": 0},
    ],
)
def test_it_raises_what_scikit_learn_raises(arguments):
    arguments = {"estimator": LogisticRegression(), "param_grid": {"C": [1]}, **arguments}
    with pytest.raises(Exception) as theirs:
        GridSearchCV(**arguments).fit(X, Y)
    with pytest.raises(theirs.type, match=re.escape(str(theirs.value).replace("GridSearchCV", "SearchCV"))):
        SearchCV(**arguments).fit(X, Y)


def test_failed_fits_warn_and_a_misspelt_scorer_is_refused():
    with (
        pytest.warns(UserWarning, match="non-finite"),
        pytest.warns(FitFailedWarning, match="2 fits failed out of a total of 4"),
    ):
        SearchCV(LogisticRegression(), {"C": [-1, 1]}, cv=2).fit(X, Y)
    with pytest.raises(ValueError, match="All the 2 fits failed"):
        SearchCV(LogisticRegression(), {"C": [-1]}, cv=2).fit(X, Y)
    with pytest.raises(ValueError, match="The 'scoring' parameter of SearchCV"):
        SearchCV(LogisticRegression(), {"C": [1]}, scoring="tpr@1%fpx").fit(X, Y)


def test_n_iter_draws_what_randomized_search_cv_draws():
    space = {"n_estimators": randint(1, 5), "max_depth": [2, 3], "min_samples_leaf": randint(1, 3)}
    ours, theirs = (
        kind(FOREST, space, n_iter=6, random_state=4, cv=2).fit(X, Y) for kind in (SearchCV, RandomizedSearchCV)
    )
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    np.testing.assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_a_time_limit_ends_the_search_but_never_before_a_result():
    endless = SearchCV(LogisticRegression(), {"C": loguniform(0.1, 9)}, time="0.2s", cv=2).fit(X, Y)
    assert 0.1 <= endless.best_estimator_.C <= 9
    instant = SearchCV(LogisticRegression(), {"C": [1, 2, 3]}, time=0.0001, cv=2).fit(X, Y)
    assert len(instant.cv_results_["params"]) == 1


class Interrupted(BaseEstimator):
    def __init__(self, number=0):
        self.number = number

    def fit(self, x, y):
        if self.number == 3:
            raise KeyboardInterrupt
        return self

    def score(self, x, y):
        return self.number


def test_an_interrupt_keeps_what_had_finished_and_nothing_of_an_earlier_fit():
    found = SearchCV(Interrupted(), {"number": [9]}).fit(X, Y)
    with pytest.raises(KeyboardInterrupt):
        found.set_params(param_grid={"number": [1, 2, 3, 4]}).fit(X, Y)
    assert found.cv_results_["mean_test_score"].tolist() == [1, 2]
    assert found.best_params_ == {"number": 2}
    assert not hasattr(found, "best_estimator_")


def test_verbose_prints_a_line_for_each_fit(capsys):
    SearchCV(FOREST, TREES, cv=2, verbose=3).fit(X, Y)
    first, *fits = capsys.readouterr().out.splitlines()
    assert first == "Fitting 2 folds for each of 4 candidates, totalling 8 fits"
    assert len(fits) == 8
    assert fits[0].startswith("[CV 1/2] END max_depth=2, n_estimators=2; score=0.")


def test_callbacks_get_scikit_learns_own_loop():
    class Tasks(list):
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context):
            self.append(context.task_name)

    ours, theirs = Tasks(), Tasks()
    SearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2).set_callbacks(ours).fit(X, Y)
    GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2).set_callbacks(theirs).fit(X, Y)
    assert ours == theirs
    assert ours.count("candidate-split-evaluation") == 4


def tpr_at(y, scores, most):
    fpr, tpr, _ = roc_curve(y, scores, drop_intermediate=False)
    return tpr[fpr <= most].max()


def test_our_metrics_are_scorers():
    labels = np.array(["bad", "good"])[Y]
    model, margins = LogisticRegression().fit(X, labels), SVC().fit(X, labels)
    good = model.predict_proba(X)[:, 1]
    (_, false_alarms), (misses, _) = confusion_matrix(Y, good >= 0.3)
    for scorer, fitted, expected in [
        (search.scorer("tpr@5%fpr"), model, tpr_at(Y, good, 0.05)),
        (search.scorer("tpr@5%fpr", positive="bad"), model, tpr_at(1 - Y, -good, 0.05)),
        (search.scorer("tpr@5%fpr"), margins, tpr_at(Y, margins.decision_function(X), 0.05)),
        (search.scorer("f2"), model, fbeta_score(Y, good >= 0.5, beta=2)),
        (search.scorer("cost:fn=5,fp=1", cut=0.3), model, -(5 * misses + false_alarms) / len(Y)),
    ]:
        assert pickle.loads(pickle.dumps(scorer))(fitted, X, labels) == pytest.approx(expected)


def test_our_metrics_can_be_named_beside_scikit_learns():
    def by_hand(model, x, y):
        return tpr_at(y, model.predict_proba(x)[:, 1], 0.1)

    ours = SearchCV(FOREST, TREES, cv=2, scoring=["tpr@10%fpr", "recall"], refit="tpr@10%fpr").fit(X, Y)
    theirs = GridSearchCV(FOREST, TREES, cv=2, scoring={"tpr@10%fpr": by_hand, "recall": "recall"}, refit=False).fit(
        X, Y
    )
    for key in ("mean_test_tpr@10%fpr", "mean_test_recall"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])
    assert ours.score(X, Y) == pytest.approx(by_hand(ours, X, Y))
    with pytest.raises(search.InputError, match="Did you mean"):
        search.scorer("tpr@1%fpx")
