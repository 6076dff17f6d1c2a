from random import Random

import pytest

from spaces import InputError, Range, Space
from spaces.families import FAMILIES
from spaces.loading import built_in, load_spaces
from spaces.portfolio import portfolio, starts


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "space.toml").write_bytes(text.encode(encoding))
    return load_spaces([path])[0]


def ids(space):
    return {candidate.id for group in space.grid(Random(0)) for candidate in group}


def test_the_article_grid_has_972_distinct_candidates():
    (space,) = built_in()["xgboost-grid"]
    assert space.size == len(ids(space)) == 972


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("rows", [1_000, 1_000_000])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_recipe_of_the_portfolio_lies_in_its_familys_ranges(name, rows, task):
    (space,) = built_in()[name]
    assert len(starts([space], task, rows)) == sum(recipe.family == name for recipe in portfolio(task, rows))
    assert not space.is_grid


def test_spelling_does_not_change_a_candidate(tmp_path):
    clean = load(tmp_path, 'family = "xgboost"\n[params]\nmax_depth = [3, 4]\nsubsample = 1.0\n')
    typed = load(tmp_path, "family='xgboost'\r\n[params]\r\nsubsample=[1]\r\nmax_depth=[4.0,3,3,]\r\n", "utf-8-sig")
    assert ids(clean) == ids(typed)


def test_a_real_parameter_with_whole_ends_is_not_drawn_whole():
    space, random = Space("xgboost", {"gamma": {"low": 0, "high": 1}, "max_depth": Range(2, 4)}), Random(0)
    drawn = [space.sample(random).params for _ in range(200)]
    assert {params["max_depth"] for params in drawn} == {2, 3, 4}
    assert len({params["gamma"] for params in drawn}) > 100


def test_a_huge_grid_is_counted_not_built():
    assert Space("xgboost", {name: list(range(1, 101)) for name in FAMILIES["xgboost"].integers[:6]}).size == 100**6


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("max_dept = 3", "Did you mean 'max_depth'"),
        ("num_leaves = 3", "xgboost has no parameter"),
        ("max_depth = []", "empty"),
        ("gamma = {low = 2, high = 1}", "empty"),
        ("gamma = {low = 0, high = 1, log = true}", "log range"),
        ("gamma = {min = 0, max = 1}", "low, high"),
        ("gamma = nan", "finite"),
        ('gamma = "0.1"', "without quotes"),
        ("max_depth = 2.5", "whole"),
        ("n_estimators = 0", "at least 1"),
        ('balance = "smote"', r"under \[prepare\]"),
        ('[prepare]\nbalance = "smot"', "Did you mean 'smote'"),
        ("objective = [[[[[[[1]]]]]]]", "nested"),
        ("objective = " + "[" * 5000, "too deeply"),
        ("gamma = 0,1", "not valid TOML.*line 3"),
    ],
)
def test_a_bad_space_names_its_fault(tmp_path, params, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, f'family = "xgboost"\n[params]\n{params}\n')
