"""One candidate, fitted on every row: the winner, or one member of a blend."""

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from objectives.learners.base import Learner
from objectives.prepare.preparation import Preparation
from objectives.table.schema import Schema
from objectives.table.texts import Texts
from spaces.candidate import Candidate

PREPARATION_FILE = "preparation.json"


@dataclass(frozen=True)
class Trained:
    """Its files, as a worker sends them: nobody needs a shared disk."""

    candidate: Candidate
    files: Mapping[str, bytes]

    @classmethod
    def collect(cls, candidate: Candidate, preparation: Preparation, folder: Path) -> "Trained":
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        return cls(candidate, {**files, PREPARATION_FILE: json.dumps(preparation.to_json()).encode()})


def read_preparation(folder: Path) -> Preparation:
    return Preparation.from_json(json.loads((folder / PREPARATION_FILE).read_bytes()))


class Member:
    def __init__(self, candidate: Candidate, weight: float, learner: Learner, folder: Path, schema: Schema) -> None:
        self.candidate, self.weight, self.task = candidate, weight, schema.task
        self.preparation = read_preparation(folder)
        self.predictor = learner.load(folder, schema.task, len(schema.labels))

    def with_texts(self, texts: Texts) -> "Member":
        member = copy(self)
        member.preparation = replace(self.preparation, texts=texts)
        return member

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.preparation.predict(self._learners_scores, x)

    def _learners_scores(self, prepared: np.ndarray) -> np.ndarray:
        """Some objectives, such as squared error on two classes, can stray past 0 or 1 on a row that is new."""
        scores = self.predictor.predict(prepared)
        return scores if self.task == "regression" else np.clip(scores, 0, 1)
