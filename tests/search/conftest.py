import json

import pandas as pd
import pytest
from sklearn.datasets import make_classification


@pytest.fixture(scope="session")
def board(cli):
    def board(*args, **options):
        return json.loads(cli("leaderboard", *args, "--format", "json", **options).stdout)

    return board


@pytest.fixture(scope="session")
def ranking(board):
    """A leaderboard without what depends on the clock."""

    def ranking(*args):
        found = board(*args)
        rows = [{**row, "seconds": None, "predict_us": None} for row in found["candidates"]]
        return {**found, "candidates": rows, "cheapest_tied": None, "quickest_tied": None}

    return ranking


@pytest.fixture(scope="session")
def space_file(tmp_path_factory):
    def space_file(family, **params):
        path = tmp_path_factory.mktemp("space") / "space.toml"
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in params.items())
        path.write_text(f'family = "{family}"\n[params]\n{lines}')
        return path

    return space_file


@pytest.fixture(scope="session")
def churn(tmp_path_factory):
    """Two files of one generated table, with numbers, a category, an id and the labels stays and leaves."""
    x, y = make_classification(3000, 5, n_informative=4, n_redundant=0, weights=[0.7], flip_y=0.05, random_state=0)
    frame = pd.DataFrame(x.round(4), columns=list("abcde"))
    frame["plan"] = pd.cut(frame.pop("e"), [-99, -0.5, 0.5, 99], labels=["Basic", "Plus", "Max"])
    frame["customer"] = [f"c{row:05}" for row in range(len(frame))]
    frame["status"] = pd.Series(y).map({0: "stays", 1: "leaves"})
    folder = tmp_path_factory.mktemp("churn")
    frame[:1000].to_csv(folder / "train.csv", index=False)
    frame[1000:].to_csv(folder / "new.csv", index=False)
    return folder
