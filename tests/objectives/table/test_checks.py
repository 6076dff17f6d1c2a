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


def test_an_id_that_repeats(load):
    frame = noise(100).loc[np.repeat(np.arange(100), 3)].assign(other=np.arange(300) / 7 % 1.3)
    frame = frame.assign(who=[f"P{at}" for at in frame.index])[["other", "who", "y"]]
    assert "--group 'who'" in load(frame).warnings[-1]
    assert load(frame, group="who").warnings == ()


def test_duplicates(load):
    frame = noise(300)
    assert "100 rows (25%) repeat" in load(pd.concat([frame, frame[:100]])).warnings[0]


def test_a_class_too_rare_to_split(load):
    frame = noise(100).assign(y=["rare"] * 2 + ["a", "b"] * 49)
    assert "class 'rare' (2 rows)" in load(frame).warnings[0]
