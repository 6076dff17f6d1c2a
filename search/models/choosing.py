"""Getting at a run's models: the saved winner and blend, or any candidate, fitted when it is asked for."""

import tempfile
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from objectives.metrics.metric import Metric
from objectives.metrics.names import saved_metric
from objectives.metrics.safe_cut import safe_cut
from objectives.model.member import Trained
from objectives.model.model import MANIFEST, RECOMMENDED, Ensemble, Model, ModelFolder, write_model
from objectives.tasks.unit import FinalFit
from search.errors import RunError, TableMissing
from search.files import replacing
from search.results.folder import MODEL, RunFolder, saved_models
from search.results.leaderboard import chosen_metric, leaderboard
from search.results.results import Results
from search.results.summaries import with_summaries
from spaces.errors import InputError
from spaces.families import FAMILIES

if TYPE_CHECKING:
    from search.running.setup import Setup

Say = Callable[[str], None]


@dataclass(frozen=True)
class ModelChoice:
    name: str = RECOMMENDED
    """Or "winner", "blend", or the start of a candidate's id."""
    metric: str | None = None
    """Take the winner and the cut from a re-ranking by this metric."""
    data: object = None
    """The run's table, as a file or a DataFrame, if a fit is needed and it is not where the run read it."""
    trust: bool = False
    cut: float | None = None
    """Of that re-ranking, if it calls every row at one probability."""
    lower_is_better: bool = False
    data_is_checked: bool = False
    """This is true if the run has just read `data` itself."""


def open_model(path: Path, choice: ModelChoice, say: Say = warnings.warn) -> Model:
    if (path / MANIFEST).is_file():
        if choice.metric:
            raise InputError(
                f"{path} is an exported model, which cannot be re-ranked. Leave out --metric, or give its run."
            )
        if choice.data is not None:
            raise InputError(f"{path} is an exported model, which is never fitted again. Leave out --data.")
        return ModelFolder(path).load(choice.name, choice.trust)
    with RunFolder(path) as run:
        saved = saved_models(run.path) if choice.metric is None else None
        if saved and run.model_is_current and saved.resolve(choice.name) in saved.ensembles:
            _check_data(run, choice)
            model = saved.load(choice.name, choice.trust)
            if not model.reference.summaries:  # Format 1 did not save them.
                ensemble = with_summaries(saved.ensembles[saved.resolve(choice.name)], run)
                return replace(model, errors=ensemble.errors, reference=ensemble.reference)
            return model
        with tempfile.TemporaryDirectory() as scratch:
            _write_chosen(run, choice, Path(scratch, MODEL), say)
            return ModelFolder(Path(scratch, MODEL)).load(trust=choice.trust)


def export_model(path: Path, choice: ModelChoice, out: Path, say: Say = warnings.warn) -> None:
    """A model folder that stands alone, with each member's parameters and the plain library code that builds it."""
    from search.models.exporting import add_library_forms

    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} already exists. Choose another --out.")
    with RunFolder(path) as run:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as draft:
            _write_chosen(run, choice, draft, say)
            add_library_forms(draft, run.options.get("seed", 0))


def saved_boosters(path: Path) -> set[str]:
    """The libraries of the boosters that a run, or an exported model, has saved."""
    saved = ModelFolder(path) if (path / MANIFEST).is_file() else saved_models(path)
    families = [FAMILIES.get(candidate.family) for candidate in saved.candidates.values()] if saved else []
    return {library for family in families if family and family.rate for library in family.libraries}


def _write_chosen(run: RunFolder, choice: ModelChoice, folder: Path, say: Say) -> None:
    """A run that was stopped, or ran out of time, still has the last model that it saved, even without its table."""
    try:
        _write_latest(run, choice, folder)
    except TableMissing as missing:
        if choice.metric or choice.data is not None or not (saved := saved_models(run.path)):
            raise
        wanted = [saved.recommended, "winner"] if choice.name == RECOMMENDED else [choice.name]
        if (name := next((name for name in wanted if name in saved.ensembles), None)) is None:
            raise
        say(f"Using the {name} that {run.path} last saved, since its newer model cannot be fitted. {missing}")
        members = list(map(saved.trained, saved.ensembles[name].weights))
        write_model(folder, saved.schema, saved.metric, {"winner": saved.ensembles[name]}, members)


def _write_latest(run: RunFolder, choice: ModelChoice, folder: Path) -> None:
    results, metric = Results([run]), chosen_metric(run, choice.metric, choice.cut, choice.lower_is_better)
    ensemble, _ = chosen_ensemble(results, metric, choice)
    members = _members(run, results, ensemble.weights, choice)
    write_model(folder, run.schema, saved_metric(metric), {"winner": with_summaries(ensemble, run)}, members)


def chosen_ensemble(results: Results, metric: Metric, choice: ModelChoice) -> tuple[Ensemble, float | None]:
    """Return what the chosen model is made of, and its score in cross-validation."""
    run = results.first
    if choice.name in (RECOMMENDED, "winner", "blend"):
        board = leaderboard([run], choice.metric, choice.cut, choice.lower_is_better)
        name = board.recommended if choice.name == RECOMMENDED else choice.name
        if name not in (ensembles := board.ensembles):
            raise InputError(f"{run.path} has no {name}. Go on with: python -m search resume {run.path}")
        return ensembles[name], board.blend["score"] if board.blend and name == "blend" else board.candidates[0].score
    id_ = finished_id(results, choice.name)
    cut = results.records[id_].scored.cut
    if cut is not None and id_ in results.kept:
        cut = safe_cut(metric, results.targets, results.predictions(id_)).cut
    score = next((one.scored.value for one in results.ranked(metric) if one.candidate.id == id_), None)
    return Ensemble({id_: 1.0}, cut), score


def finished_id(results: Results, start: str) -> str:
    found = [record.candidate.id for record in results.with_status("finished") if record.candidate.id.startswith(start)]
    if len(found) != 1:
        problem = (
            f"{len(found)} candidates have ids that start" if found else "No finished candidate has an id that starts"
        )
        raise InputError(f"{problem} with '{start}'. Give winner, blend, or an id from `leaderboard`.")
    return found[0]


def _members(run: RunFolder, results: Results, weights: Mapping[str, float], choice: ModelChoice) -> list[Trained]:
    saved = saved_models(run.path)
    members = [saved.trained(id_) for id_ in weights if saved and id_ in saved.candidates]
    if missing := [id_ for id_ in weights if not (saved and id_ in saved.candidates)]:
        setup = _set_up_for_a_fit(run, choice)
        for id_ in missing:
            trained = setup.evaluator.fitter.on_all_rows(FinalFit(results.records[id_].candidate))
            if isinstance(trained, str):
                raise RunError(f"The final fit of {id_} failed with {trained}")
            members.append(trained)
    else:
        _check_data(run, choice)
    return members


def _check_data(run: RunFolder, choice: ModelChoice) -> None:
    """A saved model needs no table. But a user who gives other rows expects them to be fitted, and must be told."""
    if choice.data is not None and not choice.data_is_checked:
        _set_up_for_a_fit(run, choice)


def _set_up_for_a_fit(run: RunFolder, choice: ModelChoice) -> "Setup":
    from search.running.manifest import set_up_again

    file, frame = (choice.data, None) if isinstance(choice.data, str | Path) else (None, choice.data)
    try:
        return set_up_again(run, {"data": file}, frame, choice.trust, search=False)
    except InputError as error:
        if choice.data is None:
            raise
        raise InputError(f"--data only says where the run's own table is now; it fits no new rows. {error}") from None
