"""The models of cross-validation, fitted again from the run's folder to explain the rows that they had not seen.

The saved model was trained on every row. It may have memorised a mistake, and would explain it as a success.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from objectives.model.model import Model, ModelFolder, write_model
from objectives.table.table import Table
from objectives.targets import Targets
from objectives.tasks.fitting import Fitter
from objectives.tasks.unit import FinalFit
from search.report.budget import import_seconds
from search.report.examples import Examples
from search.report.shapley import Explainer
from search.report.subject import Subject
from search.running.manifest import saved_spaces
from spaces.errors import InputError

SAVING = 1.5
"""Saving and loading a model can take half as long as fitting it."""


class FoldModels:
    method = "SHAP values of the cross-validation models that had not seen these rows"

    def __init__(self, subject: Subject, examples: Examples) -> None:
        """It keeps nothing of the run open, so that the live page can hold it between requests."""
        run, spaces = subject.run, saved_spaces(subject.run, subject.trust)
        sample = run.sample()
        if sample is None or len(sample[0]) < len(run.targets.y):
            raise InputError("The run's folder holds too few of the table's rows to fit its models again.")
        self.examples, self.ensemble, self.seed = examples, subject.ensemble, run.options.get("seed", 0)
        self.table = Table(sample[1], run.targets, run.schema, run.fingerprint, texts=subject.texts)
        self.families = {space.family.name: space.family for space in spaces}
        self.objects = {label: value for space in spaces for label, value in space.objects.items()}
        self.records = [subject.results.records[id_] for id_ in self.ensemble.weights]
        self.fold_of = run.targets.fold_of[0, run.targets.fold_of[0] >= 0]
        self.explainers: dict[int, Explainer] = {}

    @property
    def in_log_odds(self) -> bool:
        return any(explainer.in_log_odds for explainer in self.explainers.values())

    def affordable(self, seconds: float) -> int:
        """How many of the folds, from the first, can have their model within the time."""
        targets = self.table.targets
        each = SAVING * sum(record.seconds for record in self.records) / targets.splits + 0.02
        seconds -= import_seconds() + max(self.families[record.candidate.family].warm_up for record in self.records)
        return int(min(targets.folds, len(self.explainers) + max(0.0, seconds) / each))

    def explainer(self, fold: int) -> Explainer:
        if fold not in self.explainers:
            self.explainers[fold] = Explainer(self._fitted(fold), self.examples.x, self.examples.scores)
        return self.explainers[fold]

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        x, folds = self.examples.x[positions], self.fold_of[positions]
        shares = np.empty((len(x), self.examples.scores[0].size, x.shape[1] + 1))
        for fold in np.unique(folds).tolist():
            shares[folds == fold] = self.explainer(fold)(x[folds == fold])
        return shares

    def _fitted(self, fold: int) -> Model:
        rows = self.table.targets.training_rows(fold)
        training = replace(self.table, x=self.table.x[rows], targets=_of_rows(self.table.targets, rows))
        fitter, members = Fitter(training, self.seed, self.families, self.objects), []
        for record in self.records:
            if isinstance(trained := fitter.on_all_rows(FinalFit(record.candidate)), str):
                raise InputError(f"Fitting {record.candidate.id} again failed with {trained}")
            members.append(trained)
        with tempfile.TemporaryDirectory() as scratch:
            write_model(folder := Path(scratch, "model"), self.table.schema, {}, {"winner": self.ensemble}, members)
            return ModelFolder(folder).load("winner", trust=True).with_texts(self.table.texts)


def _of_rows(targets: Targets, rows: np.ndarray) -> Targets:
    return replace(
        targets,
        y=targets.y[rows],
        fold_of=targets.fold_of[:, rows],
        clusters=None if targets.clusters is None else targets.clusters[rows],
        weights=None if targets.weights is None else targets.weights[rows],
        columns={name: values[rows] for name, values in targets.columns.items()},
        withheld=None,
    )
