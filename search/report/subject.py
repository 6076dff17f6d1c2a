"""What a report is about: a run, and the model that it recommends, with its predictions and the sample of rows."""

import shlex
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from objectives.metrics.sample import Sample, samples
from objectives.model.model import Ensemble, Model
from objectives.table.schema import Schema
from objectives.table.texts import Texts
from search.report.display import readable
from search.report.examples import Examples
from search.report.privacy import FEWEST_ROWS, without_cells
from search.results.blend import blend_of_run
from search.results.folder import MODEL, RunFolder, saved_models
from search.results.leaderboard import Leaderboard
from search.results.results import Results
from spaces.errors import InputError


@dataclass(frozen=True, eq=False)
class Subject:
    run: RunFolder
    board: Leaderboard
    rows_allowed: bool = False
    trust: bool = False

    @property
    def name(self) -> str:
        """Which of the run's models the page is about. Every part of the page follows this."""
        return self.board.recommended

    @property
    def ensemble(self) -> Ensemble:
        return self.board.ensembles[self.name]

    @cached_property
    def schema(self) -> Schema:
        return readable(self.run.schema)

    @cached_property
    def results(self) -> Results:
        return Results([self.run])

    @property
    def folder(self) -> str:
        """The run's folder, as a command takes it."""
        return shlex.quote(str(self.run.path))

    @property
    def seconds(self) -> float:
        return max((record.ended for record in self.results.records.values()), default=0.0)

    @property
    def shows_rows(self) -> bool:
        """Whether the page may hold anything of a single row."""
        return self.rows_allowed and self.examples is not None

    @cached_property
    def hidden_classes(self) -> set[str]:
        """The classes that are too rare for this page to name."""
        if self.rows_allowed or self.schema.task != "multiclass":
            return set()
        counts = np.bincount(self.run.targets.y.astype(int), minlength=len(self.schema.labels))
        return {label for label, count in zip(self.schema.labels, counts, strict=True) if count < FEWEST_ROWS}

    def message(self, text: str) -> str:
        """One of the run's messages, as this page may show it."""
        if self.rows_allowed:
            return text
        names = (*self.schema.columns, *(feature.name for feature in self.run.schema.features), *self.schema.labels)
        return without_cells(text, set(names) - self.hidden_classes, self.hidden_classes)

    @cached_property
    def predictions(self) -> np.ndarray | None:
        """Out of fold, if they are stored."""
        if not self.board.candidates or not self.ensemble.weights.keys() <= self.results.kept:
            return None
        if self.name == "blend":
            blend = blend_of_run(self.results, self.run.metric)
            return blend.predictions if blend else None
        return self.results.predictions(self.board.candidates[0].id)

    @cached_property
    def repeats(self) -> list[Sample]:
        if self.predictions is None:
            return []
        return [sample for sample, _ in samples(self.run.targets, self.predictions[None])]

    @cached_property
    def examples(self) -> Examples | None:
        if self.predictions is None or (sample := self.run.sample()) is None:
            return None
        (rows, x), targets, positions = sample, self.run.targets, self.run.store.array("positions")
        scored = np.flatnonzero(targets.fold_of[0, rows] >= 0)
        rows, stored_ids = rows[scored], self.run.store.note("sample_ids") or {}
        numbers = 1 + (rows if positions is None else positions[rows])
        ids = {name: [cells[place] for place in scored] for name, cells in stored_ids.items()}
        scores = self.predictions[0, rows].astype(float)
        return Examples(self.schema, numbers, x[scored], targets.y[rows], scores, self.ensemble.cut, ids, self.texts)

    @cached_property
    def texts(self) -> Texts:
        return self.run.sample_texts()

    @property
    def model_bytes(self) -> int:
        folders = (self.run.path / MODEL / id_ for id_ in self.ensemble.weights)
        return sum(path.stat().st_size for folder in folders for path in folder.glob("*"))

    @cached_property
    def model(self) -> Model:
        """The saved model, which was fitted on every row."""
        saved = saved_models(self.run.path)
        if saved is None or saved.ensembles.get(self.name) != self.ensemble:
            raise InputError(f"The {self.name} has not been saved. A run saves it when it ends, and so does `resume`.")
        return saved.load(self.name, self.trust).with_texts(self.texts)
