import pytest

from spaces import InputError, Range, Space


@pytest.mark.parametrize(
    ("family", "params", "remedy"),
    [
        ("forest", {"max_features": "sqr"}, "Did you mean 'sqrt'"),
        ("forest", {"max_features": 1.5}, "a share above 0.0 and up to 1.0"),
        ("forest", {"max_depth": Range(0, 5)}, "at least 1"),
        ("extra-trees", {"bootstrap": "false"}, "without quotes"),
        ("tree", {"min_samples_split": 1}, "at least 2"),
        ("logistic", {"C": [1, 0]}, "above 0"),
        ("svc", {"kernel": "precomputed"}, "rbf, linear"),
        ("svc", {"gamma": [[0.1]]}, "at least 0"),
    ],
)
def test_a_value_that_cannot_work_is_refused_with_a_remedy(family, params, remedy):
    with pytest.raises(InputError, match=remedy):
        Space(family, params)


def test_one_column_and_all_columns_stay_apart():
    values = Space("forest", {"max_features": [1, 1.0, "sqrt", "none"]}).params["max_features"].values
    assert repr(values) == "(1, 1.0, 'sqrt', None)"
