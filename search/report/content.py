"""Everything that a run's page shows. Costly parts are added, the most useful first, while the budget lasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from search.report.budget import Budget, OutOfTime
from search.report.columns import columns
from search.report.display import Figures
from search.report.error_tree import error_tree
from search.report.explanations import Explanations
from search.report.mistakes import mistakes
from search.report.ranking import other_boards, other_metrics, rankings
from search.report.saved_model import boundary, importances, loaded
from search.report.state import state_of
from search.report.subject import Subject
from search.report.tuning import tuning
from search.report.winner import winner
from search.results.edges import edges
from spaces.errors import InputError

NO_ROWS = "This needs sample rows, and the run kept none."


@dataclass(frozen=True)
class LeftOut:
    reason: str | None = None
    """None if it only lacked the time."""


def content(
    subject: Subject, budget: Budget, metrics: Sequence[str] = (), live: bool = False, is_searching: bool = False
) -> Figures:
    """`metrics` are ranked by whatever they cost. A `live` page asks later for other rankings and for single rows."""
    run, board = subject.run, subject.board
    shown: Figures = {"subject": subject, "run": run, "board": board, "schema": subject.schema}
    shown["state"] = state_of(subject, is_searching)
    if not board.candidates:
        return shown
    shown |= {
        "edges": list(map(str, edges(board.candidates[0], run.manifest.get("spaces", []), board.candidates[1:]))),
        "tuning": tuning(subject),
        "winner": winner(subject),
        **{name: attempt(part) for name, part in _costly_parts(subject, budget, live).items()},
    }
    boards = [board, *([] if live else other_boards(subject, metrics, budget))]
    unranked = [name for name in other_metrics(board) if all(name != own.metric for own in boards)]
    ranking = rankings(boards, {"": run})
    for own in ranking["rankings"]:
        own["verdict"] = [subject.message(line) for line in own["verdict"]]
    return shown | {"ranking": {**ranking, "unranked": unranked}}


def _costly_parts(subject: Subject, budget: Budget, live: bool) -> dict[str, Callable[[], object]]:
    examples, rows = subject.examples, subject.shows_rows
    if examples is None:
        return {
            "importances": lambda: importances(loaded(subject, budget), None),
            **dict.fromkeys(("columns", "mistakes", "overall"), lambda: LeftOut(NO_ROWS)),
        }
    explanations = Explanations(subject, examples)
    has_plane = len(examples.schema.features) == 2 and not examples.schema.text_columns
    return {
        "columns": lambda: columns(examples, budget),
        "mistakes": lambda: mistakes(examples, rows, budget),
        "tree": lambda: error_tree(examples, budget),
        "overall": lambda: explanations.overall(budget),
        "importances": lambda: importances(loaded(subject, budget), examples),
        "boundary": lambda: boundary(subject, examples, budget) if has_plane else None,
        "singles": lambda: explanations.single_rows(None if live else budget) if rows else None,
        "outcomes": lambda: explanations.by_outcome(budget),
    }


def attempt(part: Callable[[], object]) -> object:
    try:
        return part()
    except OutOfTime:
        return LeftOut()
    except InputError as error:  # The model is not saved, is damaged or needs trust. The rest is still worth reading.
        return LeftOut(str(error))
