import json

import numpy as np
import pytest

from objectives.learners import learner_for
from objectives.model.member import Member
from objectives.table.schema import Feature, Schema
from objectives.table.table import Table
from objectives.targets import Targets
from objectives.tasks.fitting import Fitter
from objectives.tasks.unit import FinalFit, Request
from spaces.candidate import Candidate
from spaces.families import FAMILIES

TREES = {"forest": 20, "extra-trees": 20, "lightgbm": 60, "xgboost": 30}
SETTINGS = {
    "lightgbm": {"min_child_samples": 5, "num_leaves": 12},
    "xgboost": {"max_depth": 3},
    "svc": {"scale_target": True},
    "tree": {"min_samples_leaf": 4},
}


class Searched:
    """A table of plain arrays, fitted as a run fits it. A target of whole numbers holds classes."""

    def __init__(self, x, y, levels=None, *, folder, fold_of=None, monotone=(), **split):
        classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
        task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
        features = tuple(
            Feature(f"x{column}", tuple(map(str, range(count))), monotone=int(column in monotone))
            for column, count in enumerate(levels or [0] * x.shape[1])
        )
        schema = Schema(features, "y", task, tuple(map(str, range(classes))))
        fold_of = np.arange(len(y)) % 3 if fold_of is None else fold_of
        self.table = Table(x, Targets(task, y, classes, fold_of[None], **split), schema, "")
        self.fitter, self.folder = Fitter(self.table, 0, FAMILIES, {}), folder

    def candidate(self, family, params):
        stop = {FAMILIES[family].stop: TREES[family]} if family in TREES else {}
        return Candidate(family, {**stop, **SETTINGS.get(family, {}), **params})

    def out_of_fold(self, family, **params):
        candidate, targets = self.candidate(family, params), self.table.targets
        stop = FAMILIES[family].stop_of(candidate.params)
        [found] = self.fitter.on_splits([Request(candidate, {stop: candidate})], range(targets.splits))
        assert not found.failure
        scores = np.full(targets.shape[1:], np.nan)
        for split, rows in enumerate(targets.held_rows):
            scores[rows] = found.scores[split][stop]
        return scores

    def saved(self, family, **params):
        candidate = self.candidate(family, params)
        files = self.fitter.on_all_rows(FinalFit(candidate)).files
        json.loads(files["preparation.json"], parse_constant=pytest.fail)
        folder = self.folder.mktemp("model")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return Member(candidate, 1.0, learner_for(FAMILIES[family]), folder, self.table.schema)


@pytest.fixture
def searched(tmp_path_factory):
    return lambda *arrays, **options: Searched(*arrays, folder=tmp_path_factory, **options)


@pytest.fixture(params=[name for name in FAMILIES if name != "mlp"])
def family(request):
    """The network is left out for its start-up time. It takes the same prepared rows as `logistic`."""
    return request.param
