"""What is timed. A case's first three fields are its row's first three cells."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.bench import Bench, Figure
from benchmarks.inputs import test_file, training_file
from benchmarks.peers import held_out_score
from benchmarks.timing import search, timed
from spaces.loading import built_in

PEERS = {"flaml": "FLAML", "optuna": "Optuna", "default_lightgbm": "default LightGBM"}


class SameCandidates(NamedTuple):
    """A search whose candidates the peer then fits, on the same folds."""

    what: str
    table: str
    through: str
    family: str
    params: dict[str, Any]
    folds: int = 5
    target: float = 1
    options: dict[str, Any] | None = None

    def measure(self, bench: Bench) -> Figure:
        table, space = training_file(self.table, bench.folder), {"family": self.family, "params": self.params}
        through = "command" if self.through == "SearchCV" else self.through
        ours = bench.search(table, space, through, folds=self.folds, **self.options or {})
        rows = sorted(bench.candidates("log_loss"), key=lambda row: row["id"])
        same = {"table": table, "family": self.family, "candidates": [row["params"] for row in rows]}
        losses = [row["score"] for row in rows]
        if self.through == "SearchCV":
            ours, losses = bench.script("search_cv", **same, folds=self.folds)
        script, peer = ("keras_loop", "Keras") if self.family == "mlp" else ("grid", "GridSearchCV")
        if self.through in ("cluster", "submit"):
            same["through"], peer = self.through, f"{peer} on Ray"
        seconds, theirs = bench.peer(script, **same, folds=self.folds)
        gap = np.abs(np.subtract(losses, theirs)).max()
        agreement = "same losses" if gap < 1e-6 else f"best {min(losses):.4f} against {min(theirs):.4f}"
        return Figure(ours, peer, seconds, f"{len(rows):,} x {self.folds}, {agreement}")


class Timed(NamedTuple):
    """A search against the clock, judged on held-out rows."""

    what: str
    table: str
    through: str
    seconds: int
    peer: str
    peer_seconds: int
    options: dict[str, Any] | None = None
    target: float = 0

    def measure(self, bench: Bench) -> Figure:
        table, test = training_file(self.table, bench.folder), test_file(self.table, bench.folder)
        y = pd.read_csv(test, usecols=["y"]).y
        metric, sign = ("average_precision", 1) if y.nunique() == 2 else ("log_loss", -1)
        ours = bench.search(table, None, self.through, metric=metric, time=self.seconds, **self.options or {})
        timed(search("predict", bench.run, test, "--out", out := bench.folder / "predicted.csv"))
        score = held_out_score(y, pd.read_csv(out).filter(like="probability").squeeze())
        seconds, theirs = bench.peer(self.peer, table=table, test=test, seconds=self.peer_seconds)
        result = f"{'AP' if sign > 0 else 'log loss'} {score:.4f} against {theirs:.4f}"
        return Figure(ours, PEERS[self.peer], seconds, result, worse=sign * score < sign * theirs)


class Command(NamedTuple):
    """Another command, on a run of LightGBM."""

    what: str
    table: str
    through: str = "command"
    params: dict[str, Any] | None = None
    target: float = 1

    def measure(self, bench: Bench) -> Figure:
        table, (name, *options) = training_file(self.table, bench.folder), self.what.strip("`").split()
        if name == "run":
            ours = timed(search(name, table, "--target", "y", *options))
            return Figure(ours, "pandas, unchecked", bench.peer("reading", table=table)[0])
        params = self.params or {"n_estimators": 100}
        key = json.dumps([self.table, params])
        if not (note := bench.run / "case.json").exists() or note.read_text() != key:
            bench.search(table, {"family": "lightgbm", "params": params}, folds=2)
            note.write_text(key)
        out = {"out": bench.folder / "predicted.csv"} if name == "predict" else {}
        if name in ("predict", "evaluate"):
            ours = timed(search(name, bench.run, table, *(f"--out={file}" for file in out.values())))
            model = next(bench.run.glob("model/*/lightgbm.txt"))
            return Figure(ours, "pandas, LightGBM", bench.peer(name, table=table, model=model, **out)[0])
        ours = timed(search(name, bench.run, *options, *["--out", bench.run / "exported"] * (name == "export")))
        return Figure(ours, result=f"{np.prod([np.size(values) for values in params.values()]):,} candidates")


def listed(space: str, **narrowed: list[Any]) -> tuple[str, dict[str, Any]]:
    saved = built_in()[space][0].to_json()
    values = saved["values"] | narrowed
    return saved["family"], {name: ["none" if one is None else one for one in own] for name, own in values.items()}


def articles() -> Iterator[SameCandidates]:
    xgboost = {
        "subsample": [0.4, 0.6],
        "colsample_bytree": [0.8, 1.0],
        "colsample_bylevel": [0.5],
        "gamma": [0.05, 0.15],
    }
    forest, boosting = {"n_estimators": [50, 100, 200], "max_features": ["sqrt"]}, {"subsample": [0.75]}
    yield SameCandidates("`xgboost-grid`", "breast-cancer", "command", *listed("xgboost-grid"), 10, 4)
    as_the_peer = {"positive": 1}  # ours would take the rarer class
    magic = listed("xgboost-grid", **xgboost)
    yield SameCandidates("`xgboost-grid`, a slice", "magic04", "command", *magic, 5, 1.7, as_the_peer)
    yield SameCandidates("`forest-grid`", "breast-cancer", "command", *listed("forest-grid"), 5, 2)
    yield SameCandidates("`forest-grid`, a slice", "credit", "command", *listed("forest-grid", **forest), 3, 1.7)
    yield SameCandidates("`boosting-grid`", "breast-cancer", "command", *listed("boosting-grid"), 5, 3)
    yield SameCandidates("`boosting-grid`, a slice", "credit", "command", *listed("boosting-grid", **boosting), 5, 3)


def grid_of(family: str, table: str) -> dict[str, Any]:
    """Smaller where fits are slower."""
    small, huge = table == "500 rows", table in ("1,000,000 rows", "2,000 columns", "20 classes")
    boosting = {
        "n_estimators": [25, 50, 100] if huge else [50, 100, 200],
        "learning_rate": [0.03, 0.1, 0.3] if small else [0.1],
        "max_depth": [2, 4, 6, 8] if small else [5] if huge else [4, 8],
    }
    forest = {"n_estimators": [50, 100, 200] if small else [10, 20, 40], "max_depth": [8, "none"]}
    return {
        "xgboost": boosting,
        "lightgbm": boosting,
        "forest": forest,
        "extra-trees": forest,
        "tree": {"max_depth": [3, 6, 12], "min_samples_leaf": [1, 2, 5, 10, 20, 50] if small else [5, 50]},
        "logistic": {"C": np.logspace(-3, 2, 6 if huge else 21).tolist()},
        "svc": {"C": np.logspace(-1, 2, 7).tolist(), "gamma": [0.003, 0.01, 0.03, 0.1]},
        "mlp": {"epochs": [20, 50] if small else [2, 5], "layers": [[32, 16], [64]], "dropout": [0.1, 0.3]},
    }[family]


FAMILIES_ON = {
    "500 rows": "xgboost lightgbm forest extra-trees tree logistic svc mlp",
    "50,000 rows": "xgboost lightgbm forest extra-trees tree logistic mlp",
    "1,000,000 rows": "xgboost lightgbm logistic",
    "2,000 columns": "lightgbm forest logistic",
    "10,000 categories": "xgboost lightgbm logistic",
    "0.1% positives": "lightgbm",
    "20 classes": "xgboost lightgbm forest logistic",
}
INTERFACES_ON = {
    "500 rows": "Python SearchCV cluster",
    "50,000 rows": "Python SearchCV cluster submit",
    "1,000,000 rows": "Python SearchCV cluster",
}


def grids() -> Iterator[SameCandidates]:
    for table, families in FAMILIES_ON.items():
        pairs = [(family, "command") for family in families.split()]
        for family, through in pairs + [("lightgbm", through) for through in INTERFACES_ON.get(table, "").split()]:
            folds = 5 if table == "500 rows" else 3
            yield SameCandidates(f"`{family}` grid", table, through, family, grid_of(family, table), folds)


def strategies() -> Iterator[SameCandidates | Timed]:
    params = {"n_estimators": [25, 50, 100], "num_leaves": [4, 16, 64], "min_child_samples": [5, 20, 80]}
    params |= {"learning_rate": [0.05, 0.1, 0.2], "colsample_bytree": [0.5, 1.0]}
    for name, count in (("random", 16), ("coordinate", 8)):
        options = {"strategy": name, "candidates": count}
        yield SameCandidates(f"`{name}`", "50,000 rows", "command", "lightgbm", params, 3, options=options)
    yield Timed("`tpe`, 20 s", "50,000 rows", "command", 20, "optuna", 40, {"strategy": "tpe", "space": "lightgbm"})
    for table in [table for table in FAMILIES_ON if table != "1,000,000 rows"]:
        yield Timed("`auto`, 20 s", table, "command", 20, "flaml", 40)
    for through in ("Python", "cluster"):
        yield Timed("`auto`, 20 s", "50,000 rows", through, 20, "flaml", 40)
    yield Timed("`auto`, 60 s", "1,000,000 rows", "command", 60, "default_lightgbm", 0)
    yield Timed("`auto`, 5 min", "1,000,000 rows", "command", 300, "flaml", 300)


def commands() -> Iterator[Command]:
    for table in ("500 rows", "100,000 rows", "1,000,000 rows", "2,000 columns"):
        yield Command("`run --dry-run`", table, target=0)
        yield from (Command(f"`{name}`", table, target=1 / 1.5) for name in ("predict", "evaluate"))
    thousand = {"n_estimators": [*range(1, 101)], "num_leaves": [*range(2, 12)]}
    for what in ("leaderboard", "leaderboard --metric recall", "report", "export", "resume"):
        yield Command(f"`{what}`", "10,000 rows", params=thousand)
    for recipes in (20, 200):
        rates = np.linspace(0.01, 0.3, recipes).tolist()
        params = {"n_estimators": [*range(1, 501)], "num_leaves": 2, "learning_rate": rates}
        for what in ("leaderboard", "leaderboard --metric recall"):
            yield Command(f"`{what} --top {recipes}`", "500 rows", params=params)


CASES = [*articles(), *grids(), *strategies(), *commands()]
