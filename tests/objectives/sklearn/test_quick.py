import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from objectives.sklearn.quick import quickened

NAMES = ("roc_auc", "neg_log_loss", "f1_macro", "balanced_accuracy", "matthews_corrcoef", "precision_weighted")
QUICK = {name: quickened(get_scorer(name)) for name in NAMES}


class Echo(ClassifierMixin, BaseEstimator):
    """Its input is the probability that it gives."""

    def fit(self, labels):
        self.classes_ = np.array(labels)
        return self

    def predict_proba(self, x):
        return np.c_[1 - x, x]

    def predict(self, x):
        return self.classes_[(x > 0.5).astype(int)]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=100)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3, 8, 60, 900]),
    st.sampled_from([0, 1, 9]),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([(0, 1), (-1.0, 3.0), ("no", "yes"), (False, True)]),
    st.sampled_from([np.array, list, pd.Series]),
)
def test_scores_are_scikit_learns_to_the_last_bit(seed, rows, digits, dtype, labels, container):
    random, model = np.random.default_rng(seed), Echo().fit(labels)
    x = random.random(rows).round(digits).astype(dtype)
    y = container(model.classes_[random.permutation([0, 1, *(random.random(rows - 2) < x[2:])])].tolist())
    for name, quick in QUICK.items():
        assert quick(model, x, y) == get_scorer(name)(model, x, y), name


def test_weights_and_bad_input_are_left_to_scikit_learn():
    model, x, y, weights = Echo().fit((0, 1)), np.array([0.2, 0.7, 0.6, 0.4]), np.array([0, 1, 0, 1]), [1, 2, 3, 9]
    for name, quick in QUICK.items():
        assert quick(model, x, y) != quick(model, x, y, sample_weight=weights)
        assert quick(model, x, y, sample_weight=weights) == get_scorer(name)(model, x, y, sample_weight=weights)
    with pytest.raises(ValueError, match="greater than 1"):
        QUICK["neg_log_loss"](model, 2 * x, y)
    with pytest.raises(ValueError, match="NaN"):
        QUICK["roc_auc"](model, x * np.nan, y)
