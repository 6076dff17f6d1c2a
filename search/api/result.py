"""A run's folder, or an exported model's, as one object."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd

from objectives.metrics.metric import Metric
from objectives.model.model import MANIFEST, RECOMMENDED, ModelFolder
from objectives.model.verdict import Verdict
from search.api.columns import with_columns
from search.api.display import as_html
from search.api.model import FittedModel, Reading, typed_labels
from search.api.progress import observer_for_here
from search.models.choosing import ModelChoice, export_model, finished_id, open_model
from search.results.blend import blend_of_run
from search.results.estimates import Expected
from search.results.folder import REPORT, RunFolder
from search.results.formats import as_table, flat_row
from search.results.leaderboard import Leaderboard, Row, chosen_metric, leaderboard
from search.results.results import Results
from search.running.options import Options
from spaces.errors import InputError

if TYPE_CHECKING:
    from search.running.commands import Outcome
    from search.strategies.study import BaseStorage, Study

SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run` and `load` return. A `model` argument is "winner", "blend" or the start of a candidate's id.

    By default it is the recommended one.

    An exported model's folder holds no search, so it offers only `model`, `predict` and `evaluate`.
    """

    folder: Path
    _choice: ModelChoice = field(default_factory=ModelChoice)

    def __repr__(self) -> str:
        return f"<Result: the exported model in {self.folder}>" if self._is_export else as_table(self.summary, SHOWN)

    def _repr_html_(self) -> str | None:
        return None if self._is_export else as_html(self.summary, self.folder, SHOWN)

    @cached_property
    def summary(self) -> Leaderboard:
        """Everything in `leaderboard --format json`: counts, failures, the blend, the holdout, warnings and more."""
        with self._run() as run:
            return leaderboard([run], self._choice.metric, self._choice.cut, self._choice.lower_is_better)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The finished candidates, best first and indexed by rank, with the columns of leaderboard.csv."""
        rows = [flat_row(row) for row in self.summary.candidates]
        return pd.DataFrame(rows, columns=None if rows else ["rank", "id", "family", "score"]).set_index("rank")

    @property
    def winner(self) -> Row:
        """Its id, family, params, score, interval and cut."""
        if not self.summary.candidates:
            raise InputError(f"No candidate has finished in {self.folder}. Go on with `resume`.")
        return self.summary.candidates[0]

    @property
    def expected(self) -> Expected:
        """What the recommended model should score on new rows, corrected for its luck, with a 95% interval."""
        return Expected(**((self.winner and self.summary.expected) or {}))

    @property
    def segments(self) -> pd.DataFrame:
        """The recommended model's out-of-fold scores for each value of the `by` columns."""
        frame = pd.json_normalize(self.summary.segments, sep="_")
        return frame.rename(columns=lambda name: name.removeprefix("metrics_").removesuffix("_score"))

    def rank_by(self, metric: str, cut: float | None = None, lower_is_better: bool = False) -> "Result":
        """The same run under another metric, with no new fit. Its winner, model and `expected` follow that metric."""
        checked = Options.of({"metric": metric, "cut": cut})
        choice = replace(self._choice, metric=checked.metric, cut=checked.cut, lower_is_better=lower_is_better)
        ranked = Result(self.folder, choice)
        _ = ranked.summary  # a bad metric is refused here
        return ranked

    def out_of_fold(self, model: str = RECOMMENDED) -> pd.DataFrame:
        """Each searched row's `fold`, its `actual` label and its score from the fit that had not seen it.

        `row` is its position in the table. With repeats, a row comes once for each.
        """
        with self._run() as run:
            results, targets, schema = Results([run]), run.targets, run.schema
            scores = self._scores_out_of_fold(results, model)
            positions = run.store.array("positions")
        names = [f"probability_{label}" for label in schema.labels]
        names = {"binary": ["probability"], "regression": ["prediction"]}.get(schema.task, names)
        repeat, row = np.nonzero(targets.fold_of >= 0)
        actual = typed_labels(schema.labels, schema.text_labels)[targets.y.astype(int)] if schema.labels else targets.y
        about = {"repeat": repeat, "fold": targets.fold_of[repeat, row], "actual": actual[row]}
        about |= {} if targets.weights is None else {"weight": targets.weights[row]}
        by_name = dict(zip(names, scores[repeat, row].reshape(len(row), -1).T, strict=True))
        return pd.DataFrame(about | by_name, pd.Index(row if positions is None else positions[row], name="row"))

    @property
    def model(self) -> FittedModel:
        """The recommended one: the blend under `auto`, unless the winner is as good."""
        return self.get_model(RECOMMENDED)

    def get_model(self, model: str) -> FittedModel:
        """One that the run did not save is fitted now, on the run's table."""
        if model not in self._models:
            may_run_metric = self._choice.trust or self._choice.metric is not None
            self._models[model] = FittedModel(
                open_model(self.folder, replace(self._choice, name=model)), may_run_metric
            )
        return self._models[model]

    def predict(
        self,
        table: object,
        model: str = RECOMMENDED,
        cut: float | None = None,
        interval: str | float | None = None,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """`prediction` and the probabilities for each row of a DataFrame, an array or a file.

        For a regression, an `interval` such as "90%" or 0.9 adds `low` and `high`.
        """
        return self.get_model(model).predictions(table, cut, interval, **reading)

    def evaluate(
        self,
        table: object,
        target: object = None,
        model: str = RECOMMENDED,
        weight: object = None,
        **reading: Unpack[Reading],
    ) -> Verdict:
        """The score and rates on labelled rows, at the saved cut."""
        return self.get_model(model).evaluate(table, target, weight, **reading)

    def export(self, out: str | PathLike[str], model: str = RECOMMENDED) -> Path:
        """Write a model folder that stands alone, which `load` and the `predict` command open."""
        export_model(self.folder, replace(self._choice, name=model), Path(out).expanduser())
        return Path(out).expanduser()

    def report(self, out: str | PathLike[str] | None = None, rows: bool = False) -> Path:
        """The path of the HTML report. It is written now if it is missing, is wanted at `out`, or needs this metric.

        With `rows`, it is a separate file that also shows and explains single rows.
        """
        from search.report.writing import rebuild_report

        with self._run():
            if out is None and not rows and self._choice.metric is None and (self.folder / REPORT).is_file():
                return self.folder / REPORT
        metrics = [self._choice.metric] if self._choice.metric else []
        return rebuild_report(
            self.folder, None if out is None else Path(out), metrics=metrics, rows=rows, trust=self._choice.trust
        )

    def resume(self, time: float | str | None = None, progress: bool = True, **effort: object) -> "Result":
        """Search on. `effort` is any of candidates, cpus, backend, address, fit_timeout and a grid's strategy."""
        from search.backend.ray.users_ray import users_ray
        from search.running.commands import resume_run

        if unknown := effort.keys() - {"candidates", "cpus", "backend", "address", "fit_timeout", "strategy"}:
            raise InputError(f"A resumed run cannot change {', '.join(sorted(unknown))}. Start a new run for that.")
        if effort.get("backend") == "ray" and not effort.get("address"):
            effort["address"] = users_ray()
        data, trust = self._choice.data, self._choice.trust
        file, frame = (data, None) if isinstance(data, Path) else (None, data)
        with observer_for_here(progress) as observer:
            outcome = resume_run(self.folder, {"time": time, "data": file, **effort}, observer, frame, trust)
        return concluded(outcome, data, trust)

    def refit(
        self,
        table: object,
        out: str | PathLike[str],
        model: str = RECOMMENDED,
        progress: bool = True,
        **options: object,
    ) -> "Result":
        """A new run in `out`: this model's settings, cross-validated and fitted on a new table, with a new cut.

        `options` are those of the `refit` command. `summary.refit` compares the new score and cut with the old.
        """
        from search.models.refitting import refit_run

        data = None if isinstance(table, str | PathLike) else table
        given = {**options, "out": out, "data": table if data is None else None}
        with self._run(), observer_for_here(progress) as observer:
            outcome = refit_run(self.folder, replace(self._choice, name=model), given, observer, data)
        return concluded(outcome, data, self._choice.trust)

    def to_optuna(self, storage: "str | BaseStorage | None" = None, name: str | None = None) -> "Study":
        """An Optuna study with a trial for each candidate: in memory, or in a storage such as "sqlite:///study.db"."""
        from search.strategies.study import to_study

        with self._run() as run:
            return to_study(Results([run]), self._metric(run), storage, name or self.folder.name)

    def to_mlflow(
        self, database: str | PathLike[str] = "mlflow.db", experiment: str = "foldsearch", top: int = 100
    ) -> str:
        """Log the run to a local MLflow database, with the best candidates as its children. Returns its id there."""
        from search.api.tracking import log_run

        return log_run(self.folder, self.summary, database, experiment, top)

    def _scores_out_of_fold(self, results: Results, model: str) -> np.ndarray:
        model = self.summary.recommended if model == RECOMMENDED else model
        if model == "blend" and (blend := blend_of_run(results, self._metric(results.first))):
            return blend.predictions
        id_ = self.winner.id if model == "winner" else finished_id(results, model)
        if id_ not in results.kept:
            raise InputError(f"The predictions of {model} were over the disk budget. Run again with more --disk.")
        return results.predictions(id_)

    def _metric(self, run: RunFolder) -> Metric:
        return chosen_metric(run, self._choice.metric, self._choice.cut, self._choice.lower_is_better)

    @cached_property
    def _models(self) -> dict[str, FittedModel]:
        return {}

    @property
    def _is_export(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    @contextmanager
    def _run(self) -> Iterator[RunFolder]:
        if self._is_export:
            raise InputError(f"{self.folder} is an exported model, with no search in it. Load its run for this.")
        with RunFolder(self.folder) as run:
            yield run


def load(
    folder: str | PathLike[str],
    *,
    data: object = None,
    target: object = None,
    weight: object = None,
    trust: bool = False,
) -> Result:
    """Open a run's folder or an exported model's. Ray is not imported, and no code from the folder is run.

    `data` (with `target` and `weight`, if they were given apart) is the run's table, needed only for a new fit and
    only if it was in memory or has moved. `trust` lets a Python space that is kept in the folder run its code.
    """
    if not isinstance(folder, str | PathLike):
        raise InputError(f"Give the folder that `run` wrote, not this {type(folder).__name__}.")
    path = Path(folder).expanduser().absolute()
    _ = ModelFolder(path) if (path / MANIFEST).is_file() else RunFolder(path)  # a wrong folder is refused here
    given = {"target": target, "weight": weight}
    if by_row := {name: own for name, own in given.items() if own is not None and not isinstance(own, str | int)}:
        data = with_columns(data, by_row)[0]
    return Result(path, ModelChoice(data=Path(data) if isinstance(data, str | PathLike) else data, trust=trust))


def concluded(outcome: "Outcome", data: object, trust: bool) -> Result:
    """An interrupt goes on to the caller, whose loop must end too."""
    if outcome.interrupt:
        outcome.interrupt.add_note(f"What had finished is kept: search.load({str(outcome.folder)!r})")
        raise outcome.interrupt
    # With copy-on-write this costs nothing, and later changes to the user's table do not reach a later fit.
    data = data.copy(deep=False) if isinstance(data, pd.DataFrame) else data
    result = Result(outcome.folder.absolute(), ModelChoice(data=data, trust=trust, data_is_checked=True))
    vars(result)["summary"] = outcome.leaderboard
    return result
