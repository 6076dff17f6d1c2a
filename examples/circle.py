"""A network, an SVC and a tree on points inside and outside a circle. Arguments: the numbers of points."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import SCRATCH, leaderboard, run, space

OPTIONS = ["--target=inside", "--metric=accuracy", "--cut=0.5"]


def points(count: int, outer_from: float = 1.0) -> Path:
    random = np.random.default_rng(0)
    inside, angle = np.arange(count) % 2, random.uniform(0, 2 * np.pi, count)
    radius = np.where(inside, random.uniform(0, 1, count), random.uniform(outer_from, 2, count))
    path = SCRATCH / f"circle-{count}-{outer_from}.csv"
    pd.DataFrame({"x": radius * np.cos(angle), "y": radius * np.sin(angle), "inside": inside}).to_csv(path, index=False)
    return path


for outer_from in (1.0, 1.4):
    folder = run(points(1000, outer_from), *OPTIONS, space("mlp", layers=[[2], [3], [6], [8]], epochs=100))
    scores = sorted((row["params"]["layers"][0], row["score"]) for row in leaderboard(folder)["candidates"])
    print(f"Outer points from {outer_from}:", ", ".join(f"{units} units {score:.3f}" for units, score in scores))

for count in map(int, sys.argv[1:] or (1000, 10_000)):
    folder = run(points(count), *OPTIONS, space("mlp", layers=[[8]], epochs=100), space("svc"), space("tree"))
    for row in leaderboard(folder)["candidates"]:
        print(f"{count:,} points, {row['family']}: accuracy {row['score']:.3f}, {row['seconds']:.3f} s for five folds")
