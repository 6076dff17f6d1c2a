"""What a report is about: a run, its winner's out-of-fold predictions, the sample of its rows and its saved model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from objectives.metrics.sample import Sample, samples
from objectives.model.model import Model
from objectives.table.schema import Schema
from search.report.bins import Bins, bin_categories
from search.report.display import readable, short
from search.results.folder import MODEL, RunFolder, saved_models
from search.results.leaderboard import Leaderboard
from search.results.results import Results
from spaces.errors import InputError

OUTCOMES = ["True negatives", "False positives", "False negatives", "True positives"]
MISSES = ["Far too low", "Close", "Far too high"]
MOST_GROUPS = 8


@dataclass(frozen=True, eq=False)
class Examples:
    """Sample rows, with what the winner said of each when it was held out (in the first repeat)."""

    schema: Schema
    numbers: np.ndarray
    """Among the rows that were searched, from 1."""
    x: np.ndarray
    y: np.ndarray
    scores: np.ndarray
    cut: float | None

    @cached_property
    def called(self) -> np.ndarray:
        if self.schema.task == "multiclass":
            return self.scores.argmax(axis=1)
        return self.scores if self.cut is None else (self.scores >= self.cut).astype(int)

    @cached_property
    def errors(self) -> np.ndarray:
        """1 for a row that was called wrongly; for regression, the size of the miss."""
        return (self.called != self.y).astype(float) if self.schema.labels else np.abs(self.scores - self.y)

    @cached_property
    def worst(self) -> np.ndarray:
        """The positions of the mistakes, the furthest from the truth first."""
        if self.schema.task == "multiclass":
            distance = 1 - self.scores[np.arange(len(self.y)), self.y.astype(int)]
        else:
            distance = np.abs(self.scores - self.y)
        order = np.argsort(-distance, kind="stable")
        return order[self.errors[order] > 0]

    @cached_property
    def outcomes(self) -> Bins:
        if self.schema.task == "binary":
            return Bins(OUTCOMES, 2 * self.y.astype(int) + self.called)
        if self.schema.task == "multiclass":
            return bin_categories(self.called, [f"Called {label}" for label in self.schema.labels], MOST_GROUPS)
        misses = self.scores - self.y
        return Bins(MISSES, 1 + np.sign(misses).astype(int) * (self.errors > np.quantile(self.errors, 0.8)))

    def about(self, position: int) -> dict[str, str]:
        labels, score = self.schema.labels, self.scores[position]
        actual, called = (
            labels[int(value)] if labels else short(value, 6) for value in (self.y[position], self.called[position])
        )
        probability = short(score.max(), 3) if labels else ""
        return {"number": f"{self.numbers[position]:,}", "actual": actual, "called": called, "probability": probability}


@dataclass(frozen=True, eq=False)
class Subject:
    run: RunFolder
    board: Leaderboard
    rows_allowed: bool = True
    trust: bool = False

    @cached_property
    def schema(self) -> Schema:
        return readable(self.run.schema)

    @cached_property
    def results(self) -> Results:
        return Results([self.run])

    @property
    def seconds(self) -> float:
        return max((record.ended for record in self.results.records.values()), default=0.0)

    @property
    def shows_rows(self) -> bool:
        """Whether the page may hold anything of a single row."""
        return self.rows_allowed and self.examples is not None

    @cached_property
    def predictions(self) -> np.ndarray | None:
        """The winner's, out of fold."""
        winners = [row.id for row in self.board.candidates[:1] if row.id in self.results.kept]
        return self.results.predictions(winners[0]) if winners else None

    @cached_property
    def repeats(self) -> list[Sample]:
        if self.predictions is None:
            return []
        return [sample for sample, _ in samples(self.run.targets, self.predictions[None])]

    @cached_property
    def examples(self) -> Examples | None:
        if self.predictions is None or (sample := self.run.sample()) is None:
            return None
        (rows, x), targets = sample, self.run.targets
        scored = targets.fold_of[0, rows] >= 0
        rows, scores = rows[scored], self.predictions[0, rows[scored]].astype(float)
        return Examples(self.schema, rows + 1, x[scored], targets.y[rows], scores, self.board.model_cut)

    @property
    def model_bytes(self) -> int:
        return sum(path.stat().st_size for path in (self.run.path / MODEL / self.board.candidates[0].id).glob("*"))

    @cached_property
    def model(self) -> Model:
        """The saved winner. Unlike `predict`, a report never fits one."""
        saved = saved_models(self.run.path)
        if (
            saved is None
            or "winner" not in saved.ensembles
            or saved.ensembles["winner"] != self.board.ensembles.get("winner")
        ):
            raise InputError("The winner has not been saved. A run saves it when it ends, and so does `resume`.")
        return saved.load(trust=self.trust)
