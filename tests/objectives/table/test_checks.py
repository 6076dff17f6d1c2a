import numpy as np
import pandas as pd
import pytest


def noise(rows, share=0.3):
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(rows) < share * rows).astype(int)
    return pd.DataFrame({"useful": y + random.normal(size=rows), "other": random.normal(size=rows), "y": y})


@pytest.mark.parametrize("share", [0.3, 0.001])
@pytest.mark.parametrize(
    "leak",
    [
        lambda frame: frame.y * 10 + frame.other,
        lambda frame: frame.y.map({0: "open", 1: "closed"}),
        lambda frame: frame.other.where(frame.y == 1),
    ],
)
def test_a_column_that_gives_away_the_target(load, leak, share):
    frame = noise(20_000, share)
    assert load(frame).warnings == ()
    (warning,) = load(frame.assign(leak=leak)).warnings
    assert warning.startswith("Column 'leak' nearly gives away")


def test_a_class_too_rare_to_split(load):
    frame = noise(100).assign(y=["rare"] * 2 + ["a", "b"] * 49)
    assert "class 'rare' (2 rows)" in load(frame).warnings[0]
