"""Splitters, sparse matrices and pipelines that prepare their own columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import search

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4))
Y = (X[:, 0] + RANDOM.normal(size=300) > 0.5).astype(int)
GROUPS = np.arange(300) % 30
FRAME = pd.DataFrame(
    {
        "age": np.where(X[:, 1] > 1, np.nan, X[:, 0]),
        "city": RANDOM.choice(["Oslo", "Rome", "Lima"], 300),
        "plan": pd.Categorical(RANDOM.choice(["free", "paid"], 300)),
        "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(10**7, size=300), "s"),
        "note": [" ".join(RANDOM.choice(list("abcdefghij"), 6) + "x") for _ in range(300)],
    }
)


@pytest.fixture
def run(tmp_path):
    def searched(table, estimator=None, **options):
        space = search.Space(estimator or LogisticRegression(), {})
        quick = {"cpus": 1, "backend": "inline", "progress": False, "out": tmp_path / "run"}
        return search.run(table, Y, space=space, metric="roc_auc", **quick, **options)

    return searched


@pytest.mark.parametrize(
    "cv",
    [
        3,
        selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1),
        selection.ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=1),
        selection.TimeSeriesSplit(3, gap=10, max_train_size=100),
        selection.GroupKFold(3),
        selection.PredefinedSplit(np.arange(300) % 3 - 1),
        [(np.arange(100, 300), np.arange(100))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_splitter_gives_scikit_learns_scores(run, cv):
    groups = GROUPS if isinstance(cv, selection.GroupKFold) else None
    expected = selection.cross_val_score(LogisticRegression(), X, Y, groups=groups, cv=cv, scoring="roc_auc")
    result = run(X, cv=cv, group=groups)
    assert result.winner.folds == pytest.approx(expected)
    assert result.expected.low < expected.mean() < result.expected.high
    assert result.resume(cpus=1, backend="inline", progress=False).winner.folds == result.winner.folds


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": selection.GroupKFold(3)}, "group="),
        ({"cv": selection.KFold(3), "folds": 4}, "Leave out"),
        ({"cv": selection.LeaveOneOut()}, "one class"),
        ({"cv": [(np.arange(200), np.arange(100, 300))]}, "trains on"),
        ({"cv": selection.TimeSeriesSplit(), "holdout": 0.2}, "order_by"),
        ({"cv": "stratified"}, "splitter"),
    ],
)
def test_a_splitter_that_cannot_work_is_refused(run, options, cause):
    with pytest.raises(search.InputError, match=cause):
        run(X, **options)


def test_a_sparse_matrix_is_a_table(run):
    dense = X * (np.abs(X) > 0.7)
    result, plain = run(sparse.csr_matrix(dense)), LogisticRegression().fit(dense, Y)
    np.testing.assert_allclose(result.model.predict_proba(sparse.coo_array(dense)), plain.predict_proba(dense))


def hours(frame):
    return frame["joined"].dt.hour.to_frame()


def test_a_pipeline_that_names_columns_scores_and_predicts_as_it_does_alone(run):
    columns = make_column_transformer(
        (SimpleImputer(add_indicator=True), ["age"]),
        (OneHotEncoder(handle_unknown="ignore"), ["city"]),
        (OneHotEncoder(), make_column_selector(dtype_include="category")),
        (FunctionTransformer(hours), ["joined"]),
        (TfidfVectorizer(), "note"),
    )
    pipeline, cv = make_pipeline(columns, LogisticRegression(max_iter=1000)), selection.KFold(3)
    result, new = run(FRAME, pipeline, cv=cv), FRAME[:20].assign(city=["Bern", "Oslo"] * 10)
    assert result.winner.folds == pytest.approx(selection.cross_val_score(pipeline, FRAME, Y, cv=cv, scoring="roc_auc"))
    with pytest.warns(UserWarning, match="not seen|never saw"):
        found = search.load(result.folder, trust=True).model.predict_proba(new)
    np.testing.assert_allclose(found, pipeline.fit(FRAME, Y).predict_proba(new))


def test_a_pipeline_for_the_matrix_still_gets_it(run):
    first_columns = FunctionTransformer(lambda x: x[:, :3])
    result = run(FRAME, make_pipeline(first_columns, StandardScaler(), LogisticRegression()))
    assert result.winner.params == {} and result.winner.score > 0.7
