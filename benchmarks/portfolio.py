"""Learn the portfolio on the corpus's `learn` tables.

    python -m benchmarks.portfolio DIR fit      fits each recipe of the pool on each table, and keeps the predictions
    python -m benchmarks.portfolio DIR choose   replays blends of them in seconds, and rewrites spaces/portfolio.json
    python -m benchmarks.portfolio DIR gains    says how much more error the blend has without each ingredient

A recipe is fitted on one split. Half of its held-out rows choose a blend's weights and the other half judge it. The
portfolio takes, again and again, the recipe that lowers the judged error most for what it costs. There is an order
for each task and size of table.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.corpus_tables import HELD_OUT, METRICS, manifest, split
from objectives.table.options import DEFAULT_FOLDS
from objectives.tasks.unit import EarlyStoppingFit
from search.running.options import Options
from search.running.setup import set_up
from search.strategies.base import at_every_stop
from spaces.candidate import Candidate
from spaces.families import FAMILIES
from spaces.loading import load_spaces
from spaces.portfolio import FILE, LARGE_ROWS

POOL = Path(__file__).with_name("portfolio_pool.json")
SIZES = {"small": (5_000, 1.0), "large": (40_000, 2.0)}
"""The most rows of a table that are used, and the most seconds for one fit."""
MOST_COLUMNS = 250
BLEND_STEPS = 12
MOST_GAIN = 0.15
"""A cap keeps one lucky table from deciding."""
OTHER_TASKS = 0.2
"""A task has too few tables of its own, so those of the other tasks count too, with this weight."""
FIRST_COST = 0.02
"""The first recipe may have this much more error for each halving of its cost, since a short run may try no other."""
FIRST_FEW, RANDOM_ORDERS = 6, 20
LENGTH = 18
"""Later recipes add under 0.1%. After these, a family that has none yet gets its best."""


class Fitted(NamedTuple):
    """One table's held-out rows."""

    task: str
    y: np.ndarray
    scores: dict[str, np.ndarray]
    seconds: dict[str, float]


def pool() -> list[Candidate]:
    return [Candidate(family, params) for family, params in json.loads(POOL.read_text())]


def tables(size: str) -> list[str]:
    learn = manifest().query("use == 'learn' and features <= @MOST_COLUMNS")
    names = list(learn[(learn.rows * (1 - HELD_OUT) > LARGE_ROWS) == (size == "large")].index)
    Random(0).shuffle(names)  # Work that is cut short is then a fair sample.
    return names


def fit_table(name: str, size: str, folder: Path) -> None:
    (rows, seconds), task = SIZES[size], manifest().task[name]
    folder.mkdir(parents=True, exist_ok=True)
    if not (missing := [recipe for recipe in pool() if not (folder / f"{recipe.id}.npz").exists()]):
        return
    options = Options(target="target", task=task, metric=METRICS[task], shuffle=True, folds=3, candidates=1)
    setup = set_up(options, load_spaces([]), split(name)[0][:rows], warm_up=False)
    np.save(folder / "y.npy", setup.table.targets.y[setup.table.targets.held_rows[0]])
    for recipe in missing:
        space = next(space for space in setup.spaces if space.family.name == recipe.family)
        if space.family.stop is None and setup.costs().guess(recipe.family) > 2 * seconds:
            continue
        fitted_as = replace(recipe, params={"log_target": False, **recipe.params})
        requests = tuple(at_every_stop(space, fitted_as).requests)
        [fitted] = setup.evaluator(EarlyStoppingFit(requests, (0,), seconds=seconds))
        if fitted.stops:
            stop = max(fitted.stops, key=lambda stop, own=fitted.evidence[0]: own[stop].steering)
            scores, spent = fitted.scores[0][stop], max(fitted.seconds[0].values())
            np.savez(folder / f"{recipe.id}.npz", scores=scores.astype(np.float32), seconds=spent)


def load(folder: Path) -> Fitted:
    saved = {path.stem: np.load(path) for path in folder.glob("*.npz")}
    scores = {id_: own["scores"].astype(float) for id_, own in saved.items()}
    seconds = {id_: float(own["seconds"]) for id_, own in saved.items()}
    return Fitted(manifest().task[folder.name], np.load(folder / "y.npy"), scores, seconds)


def row_errors(table: Fitted, ids: list[str]) -> np.ndarray:
    """(recipes, rows, outputs)"""
    stack = np.stack([table.scores[id_] for id_ in ids])
    errors = stack - (np.eye(stack.shape[2])[table.y] if table.task == "multiclass" else table.y)
    return errors.reshape(len(ids), len(table.y), -1)


class Replay:
    """Any blend's squared error follows from the products of its members' errors."""

    def __init__(self, table: Fitted) -> None:
        self.seconds, ids = table.seconds, sorted(table.scores)
        self.place, errors = {id_: place for place, id_ in enumerate(ids)}, row_errors(table, ids)
        halves = [errors[:, start::2].reshape(len(ids), -1) for start in (0, 1)]
        self.products = [half @ half.T for half in halves]
        self.task = table.task
        self.power = 0.5 if table.task == "regression" else 1.0

    def log_error(self, ids: list[str], steps: int = BLEND_STEPS) -> float:
        """The Brier score or RMSE of the greedy blend, with each half judged by the other's weights."""
        places = np.ix_(*[[self.place[id_] for id_ in ids if id_ in self.place]] * 2)
        total = 0.0
        for choosing, judging in (self.products, self.products[::-1]):
            products, counts = choosing[places], np.zeros(len(places[0]))
            for _ in range(steps):
                counts[(2 * products @ counts + products.diagonal()).argmin()] += 1
            total += counts @ judging[places] @ counts
        return self.power * np.log(total / steps**2)


def ordered(replays: list[Replay], task: str) -> Iterator[tuple[Candidate, float]]:
    """Each recipe, with the share by which it lowers the error. The first is a LightGBM, which suits any table."""
    weights = np.array([1 if replay.task == task else OTHER_TASKS for replay in replays])
    waiting = [recipe for recipe in pool() if any(recipe.id in replay.place for replay in replays)]

    def errors(ids: list[str]) -> np.ndarray:
        return np.array([replay.log_error(ids) for replay in replays])

    def mean(by_table: np.ndarray) -> float:
        return np.average(by_table, weights=weights)

    def cost(recipe: Candidate) -> float:
        seconds = np.array([replay.seconds.get(recipe.id, np.nan) for replay in replays])
        return np.average(seconds[seconds > 0], weights=weights[seconds > 0])

    boosters = [one for one in waiting if one.family == "lightgbm" and all(one.id in own.place for own in replays)]
    first = min(boosters, key=lambda one: mean(errors([one.id])) + FIRST_COST * np.log2(cost(one)))
    chosen, families = [first.id], {first.family}
    yield first, 0.0
    while waiting := [
        one for one in waiting if one.id not in chosen and (len(chosen) < LENGTH or one.family not in families)
    ]:
        now = errors(chosen)
        gains = {one.id: mean(np.clip(now - errors([*chosen, one.id]), -MOST_GAIN, MOST_GAIN)) for one in waiting}
        warm_ups = {name: family.warm_up / DEFAULT_FOLDS * (name not in families) for name, family in FAMILIES.items()}
        best = max(waiting, key=lambda one: gains[one.id] / (cost(one) + warm_ups[one.family]) ** 0.5)
        chosen.append(best.id)
        families.add(best.family)
        yield best, gains[best.id]


def choose(folder: Path) -> dict[str, list[Candidate]]:
    orders = {}
    for size in SIZES:
        replays = [Replay(load(path)) for path in sorted((folder / size).iterdir())]
        for task in METRICS:
            print(f"{size} {task}: {sum(replay.task == task for replay in replays)} of {len(replays)} tables")
            orders[f"{size} {task}"] = order = []
            for recipe, gain in ordered(replays, task):
                print(f"  {gain:7.2%} {recipe.family} {recipe.params}")
                order.append(recipe)
    return orders


def gains_of_ingredients(folder: Path) -> pd.DataFrame:
    """The blend of the whole pool is compared with blends of parts of it, by the share of their Brier score or RMSE."""
    parts = {
        "no derived inputs": [one.id for one in pool() if one.params.get("derive", "none") == "none"],
        "no network": [one.id for one in pool() if one.family != "mlp"],
    }
    found = []
    for path in folder.glob("*/*"):
        replay = Replay(load(path))
        errors = {name: replay.log_error(ids) for name, ids in parts.items()}
        errors["no blend"] = replay.log_error(list(replay.place), steps=1)
        found.append({"size": path.parent.name, **(pd.Series(errors) - replay.log_error(list(replay.place)))})
    return np.expm1(pd.DataFrame(found).groupby("size").agg(["mean", "median", "max"]))


def gains_of_the_order(folder: Path) -> pd.DataFrame:
    """The error of random recipes from the pool, over that of the portfolio's first few, at the same cost.

    Each table is judged with an order that was learnt on the other half of the tables.
    """
    found = []
    for size, half, task in product(SIZES, (0, 1), METRICS):
        replays = [Replay(load(path)) for path in sorted((folder / size).iterdir())]
        first = [recipe.id for recipe, _ in islice(ordered(replays[1 - half :: 2], task), FIRST_FEW)]
        for replay in (replay for replay in replays[half::2] if replay.task == task):
            seconds = sum(replay.seconds.get(id_, 0.0) for id_ in first)
            drawn = [replay.log_error(_drawn(replay, seconds, seed)) for seed in range(RANDOM_ORDERS)]
            found.append({"size": size, "random order": np.mean(drawn) - replay.log_error(first)})
    return np.expm1(pd.DataFrame(found).groupby("size").agg(["mean", "median", "max"]))


def _drawn(replay: Replay, seconds: float, seed: int) -> list[str]:
    """Random recipes, up to the first that passes these seconds."""
    ids = Random(seed).sample(list(replay.place), len(replay.place))
    return ids[: 1 + np.searchsorted(np.cumsum([replay.seconds[id_] for id_ in ids]), seconds)]


def write_portfolio(orders: dict[str, list[Candidate]]) -> None:
    """Each recipe is written once, and an order lists positions."""
    recipes = {recipe.id: [recipe.family, recipe.params] for order in orders.values() for recipe in order}
    positions = {name: [list(recipes).index(recipe.id) for recipe in order] for name, order in orders.items()}
    recipe_lines = ",\n".join(f"  {json.dumps(recipe)}" for recipe in recipes.values())
    order_lines = ",\n".join(f'  "{name}": {order}' for name, order in positions.items())
    FILE.write_text(f'{{\n "recipes": [\n{recipe_lines}\n ],\n "orders": {{\n{order_lines}\n }}\n}}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("step", choices=("fit", "choose", "gains"))
    parser.add_argument("--sizes", nargs="+", default=list(SIZES))
    parser.add_argument("--tables", type=int, help="of each size (default: all)")
    arguments = parser.parse_args()
    if arguments.step == "choose":
        write_portfolio(choose(arguments.folder))
        return
    if arguments.step == "gains":
        print(gains_of_ingredients(arguments.folder).join(gains_of_the_order(arguments.folder)).round(4).to_string())
        return
    for size in arguments.sizes:
        for name in tables(size)[: arguments.tables]:
            fit_table(name, size, arguments.folder / size / name)


if __name__ == "__main__":
    main()
