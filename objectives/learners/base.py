"""The seam between the search and a model library. One training path serves cross-validation and the final fit."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from objectives.targets import Task
from spaces.annotations import Params, ParamValue
from spaces.family import Family

TIMED_ROWS = 500


@dataclass(frozen=True, eq=False)
class Fold:
    """Prepared training rows, and the rows to score. The final fit scores only a few, to check the model."""

    task: Task
    classes: int
    x: np.ndarray
    y: np.ndarray
    """Class numbers or values. A class can be absent from a fold's training rows."""
    weights: np.ndarray | None
    held_x: np.ndarray
    levels: tuple[int, ...]
    """For each column, its number of categories; 0 for a number."""
    cache: dict[Hashable, Any] = field(default_factory=dict)
    """For a learner's own form of these rows, such as a binned matrix."""


@dataclass(eq=False)
class Fit:
    """One recipe on one fold. The learner calls `reach` at each of the stops, in rising order."""

    params: Params
    """The library's parameters, without the stop and the [prepare] choices."""
    stops: tuple[int, ...]
    fold: Fold
    seed: int
    threads: int = 1
    save_to: Path | None = None
    """If set, the learner saves in this folder the model as it was at `best_stop`."""
    go_on: Callable[["Fit"], bool] = lambda fit: True
    is_timed: bool = False
    """Whether to measure what a prediction costs. One fold is enough for that."""

    scores: dict[int, np.ndarray] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)
    row_seconds: dict[int, float] = field(default_factory=dict)
    """This is the CPU time of predicting one row of a batch, at each stop."""
    best_stop: int = 0
    """The latest stop that was reached, unless `go_on` names a better one."""
    failure: str | None = None
    started: float = 0.0

    def restart_clock(self) -> None:
        """After work that many fits share, such as binning or compiling: it is no one candidate's cost."""
        self.started = time.perf_counter()

    def time_predictions(self, predict: Callable[[np.ndarray], object], by_trees: bool = False) -> None:
        """Time the model of the last stop. If its stops count trees, each costs its share; otherwise the same."""
        if not (self.is_timed and self.scores):
            return
        rows, last, times = self.fold.held_x[:TIMED_ROWS], max(self.scores), []
        for _ in range(2):  # The first call may also load code.
            started = time.process_time()
            predict(rows)
            times.append(time.process_time() - started)
        self.row_seconds = {stop: min(times) / len(rows) * (stop / last if by_trees else 1) for stop in self.scores}

    def reach(self, stop: int, scores: np.ndarray, seconds: float | None = None) -> bool:
        """Take the held rows' scores at a stop, and say whether later stops are still wanted.

        Scores are P(positive) as (rows,), class probabilities as (rows, classes), or predicted values.
        A learner that shares work passes `seconds`, this fit's cost so far; otherwise it is the time since `attempt`.
        """
        if not np.isfinite(scores).all():
            self.failure = "Training diverged: its predictions are not finite numbers."
            return False
        self.scores[stop] = scores
        self.seconds[stop] = time.perf_counter() - self.started if seconds is None else seconds
        self.best_stop = stop
        return self.go_on(self) and stop < self.stops[-1]


@contextmanager
def attempt(*fits: Fit) -> Iterator[None]:
    """Start the fits' clocks. If the block breaks, that is their outcome, and the search goes on."""
    for fit in fits:
        fit.restart_clock()
    try:
        yield
    except Exception as error:
        for fit in fits:
            fit.failure = describe(error)


def describe(error: BaseException) -> str:
    """One line that is the same for every fit that broke the same way."""
    line = next(iter(str(error).strip().splitlines()), "")
    # XGBoost starts its messages with the time and a source path.
    return f"{type(error).__name__}: {line.split(': ', 1)[-1] if line.startswith('[') else line}"[:400]


class Predictor(ABC):
    """A saved model, over prepared columns."""

    @abstractmethod
    def predict(self, x: np.ndarray) -> np.ndarray:
        """Scores in the form that `Fit.reach` takes."""

    def contributions(self, x: np.ndarray) -> np.ndarray | None:
        """The library's own SHAP values as (rows, outputs, columns + 1), the base value last; None if it has none.

        They add up to the raw output: log-odds for classes. Binary and regression have one output.
        """
        return None

    def importances(self) -> np.ndarray | None:
        """The library's own importance, or coefficient, for each column; None if it has none."""
        return None


class Learner(ABC):
    needs_trust = False
    """Whether loading its saved model can run code."""

    def __init__(self, family: Family) -> None:
        self.family = family

    @abstractmethod
    def train(self, fits: Sequence[Fit]) -> None:
        """Run every fit inside `attempt`, in any order, sharing work where the result stays the same."""

    @abstractmethod
    def load(self, folder: Path, task: Task, classes: int) -> Predictor:
        """Open what a final fit saved."""

    @abstractmethod
    def plain_code(self, params: Params, task: Task, seed: int) -> str:
        """Python that builds the same unfitted `model` with the library alone. `params` holds the stop too."""

    @property
    def needed_to_predict(self) -> tuple[str, ...]:
        """Return the libraries, beyond NumPy, that opening a saved model and predicting with it import."""
        return self.family.libraries

    def with_implied(self, params: Params) -> dict[str, ParamValue]:
        """Return the parameters with those that this learner adds, and that the library alone would not."""
        return dict(params)

    def export(self, folder: Path, task: Task, levels: Sequence[Sequence[str]]) -> None:  # noqa: B027
        """Complete the library's own file in a saved model. `levels` holds each prepared column's categories."""

    def opening_code(self, folder: Path, task: Task) -> str | None:
        """Return the body of a function of `folder` that opens the library's own file, or None if there is none.

        That function uses the library alone, and returns what stands in for `Predictor.predict`.
        """
        return None
