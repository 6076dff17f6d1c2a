"""What an exported model's `predict.py` calls."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from objectives.learners.base import Predictor
from objectives.model.model import Model, ModelFolder
from objectives.table.new_rows import read_rows
from search.models.predicting import write_predictions
from spaces.errors import InputError

Predict = Callable[[np.ndarray], np.ndarray]


class LibraryCall(Predictor):
    def __init__(self, call: Predict) -> None:
        self.call = call

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.call(x)


def with_library_files(folder: Path, openers: Mapping[str, Callable[[Path], Predict]]) -> Model:
    """Open the model, with the script's own call in place of each member that has one.

    The folder is trusted, because its script is already running.
    """
    model = ModelFolder(folder).load(trust=True)
    for member in model.members:
        if opener := openers.get(member.candidate.id):
            with suppress(ModuleNotFoundError):  # Without Keras, a network's weights are run by NumPy.
                member.predictor = LibraryCall(opener(folder / member.candidate.id))
    return model


def print_predictions(model: Model, arguments: Sequence[str]) -> None:
    parser = ArgumentParser("python predict.py")
    parser.add_argument("table", metavar="rows.csv", type=Path)
    parser.add_argument("--interval", metavar="90%", help="add `low` and `high` to a regression's predictions")
    given = parser.parse_args(arguments)
    try:
        rows = read_rows(given.table, model.schema)
        write_predictions(model.with_interval(given.interval), rows, sys.stdout)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    for note in rows.notes:
        print(note, file=sys.stderr)
