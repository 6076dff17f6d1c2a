"""Whatever our parsers are given, they refuse it with a message or give something that works.

`pytest tests/test_fuzzing.py --hypothesis-profile fuzz` goes on far longer, with fresh inputs.
"""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objectives.metrics.names import parse_metric
from search.running.options import Options, parse_duration
from search.strategies.base import at_every_stop
from spaces import InputError, Space
from spaces.families import FAMILIES
from spaces.family import names
from spaces.loading import load_spaces

many = settings(max_examples=max(300, settings.default.max_examples))

SPACE = """family = "xgboost"
name = "mine"
[params]
n_estimators = { low = 10, high = 200 }
max_depth = [2, 6]
learning_rate = { low = 0.01, high = 0.3, log = true }
[prepare]
balance = ["none", "smote"]
"""
CONFIG = """data = "churn.csv"
target = 3
drop = ["id"]
space = ["mlp", "mine.toml"]
time = "1h30m"
cut = 0.5
folds = 5
holdout = 0.2
sample-rows = false
"""
TOML = names("""[ ] { } = " ' , . # - + 0 1 99999999999999999999 e 1e308 1e-320 nan inf true 1979-05-27 07:32:00""")
TOML += names(r"[[params]] low high log integer ~ / \u0000 \ud800 none config")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["low", "high", "log", "x"]), inner),
    max_leaves=6,
) | st.fixed_dictionaries(
    {"low": st.integers() | st.floats(), "high": st.integers() | st.floats(), "log": st.booleans()}
)


def made_of(words):
    return st.lists(st.sampled_from(words) | st.text(max_size=2)).map("".join)


@st.composite
def edited(draw, text):
    content = bytearray(text.encode())
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        content[at : at + draw(st.integers(0, 6))] = draw(st.sampled_from(TOML).map(str.encode) | st.binary(max_size=2))
    return bytes(content)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed") / "file.toml"


def check_space(space):
    candidate = space.sample(Random(0))
    assert Space.from_flat(**space.to_json()).sample(Random(0)) == candidate
    [request] = at_every_stop(space, candidate.without(space.family.stop)).requests
    assert space.size >= 1 and request.stops[0] >= 1


def check_options(options):
    saved = options.to_plain()
    assert Options.of(saved).to_plain() == saved


@many
@given(made_of(["1", "0", "9", ".", " ", "s", "m", "h", "d", "min", "-", "e", "\N{ARABIC-INDIC DIGIT ONE}"]))
def test_any_duration_is_refused_or_is_seconds_that_can_be_saved(text):
    try:
        seconds = parse_duration(text)
    except InputError:
        return
    assert 0 < seconds < 1e9 and parse_duration(seconds) == seconds


@many
@given(
    made_of(
        ["tpr", "@", "%", "fpr", "recall", "precision", "cost:", "fn=", "fp=", ",", ".", "0", "1", "99", " ", "f1"]
    ),
    st.sampled_from(["binary", "multiclass", "regression"]),
)
def test_any_metric_name_is_refused_or_names_itself(name, task):
    try:
        metric = parse_metric(name, task, load_code=False)
    except InputError:
        return
    assert parse_metric(metric.name, task, load_code=False).words == metric.words


@many
@given(st.sampled_from(list(vars(Options()))), VALUES | st.text())
def test_any_option_is_refused_or_survives_saving(name, value):
    try:
        options = Options.of({name: value})
    except InputError:
        return
    check_options(options)


@many
@given(st.sampled_from([(family.name, name) for family in FAMILIES.values() for name in family.parameters]), VALUES)
def test_any_value_is_refused_or_gives_a_space_that_survives_saving(place, value):
    try:
        space = Space(place[0], {place[1]: value})
    except InputError:
        return
    check_space(space)


@many
@given(edited(SPACE))
def test_any_space_file_is_refused_or_can_be_searched(file, content):
    file.write_bytes(content)
    try:
        (space,) = load_spaces([file])
    except InputError as error:
        assert file.name in str(error)
        return
    check_space(space)


@many
@given(edited(CONFIG))
def test_any_config_file_is_refused_or_survives_saving(file, content):
    file.write_bytes(content)
    try:
        options = Options.of({"config": file})
    except InputError as error:
        assert file.name in str(error)
        return
    check_options(options)
