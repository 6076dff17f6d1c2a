"""Everything that a run's page shows. Costly parts are added, the most useful first, while the budget lasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from search.report.budget import Budget, OutOfTime
from search.report.columns import columns
from search.report.explanations import boundary, contributions, importances, loaded
from search.report.mistakes import error_tree, mistakes
from search.report.ranking import other_boards, other_metrics, rankings
from search.report.subject import Subject
from search.report.tuning import edges, tuning
from search.report.winner import winner
from spaces.errors import InputError

NO_ROWS = "This needs sample rows, and the run kept none."


@dataclass(frozen=True)
class LeftOut:
    reason: str | None = None
    """None if it only lacked the time."""


def content(subject: Subject, budget: Budget, metrics: Sequence[str] | None = ()) -> dict[str, Any]:
    """`metrics` are ranked by whatever they cost. With None there is no other ranking: the live page asks for them."""
    run, board = subject.run, subject.board
    shown = {name: getattr(subject, name) for name in ("run", "board", "schema", "seconds", "shows_rows")}
    if not board.candidates:
        return shown
    shown |= {
        "edges": list(edges(board.candidates[0], run.manifest.get("spaces", []))),
        "tuning": tuning(subject),
        "winner": winner(subject),
        **{name: attempt(part) for name, part in _costly_parts(subject, budget).items()},
    }
    boards = [board, *([] if metrics is None else other_boards(subject, metrics, budget))]
    unranked = [name for name in other_metrics(board) if all(name != own.metric for own in boards)]
    return shown | {"ranking": {**rankings(boards), "unranked": unranked}}


def _costly_parts(subject: Subject, budget: Budget) -> dict[str, Callable[[], Any]]:
    examples, rows = subject.examples, subject.shows_rows
    if examples is None:
        return {
            "importances": lambda: importances(loaded(subject, budget)),
            **dict.fromkeys(("columns", "mistakes", "contributions"), lambda: LeftOut(NO_ROWS)),
        }
    has_plane = len(examples.schema.features) == 2
    return {
        "columns": lambda: columns(examples, budget),
        "mistakes": lambda: mistakes(examples, rows, budget),
        "tree": lambda: error_tree(examples, budget),
        "importances": lambda: importances(loaded(subject, budget)),
        "boundary": lambda: boundary(loaded(subject, budget), examples, rows, budget) if has_plane else None,
        "contributions": lambda: contributions(loaded(subject, budget), examples, rows, budget),
    }


def attempt(part: Callable[[], Any]) -> Any:
    try:
        return part()
    except OutOfTime:
        return LeftOut()
    except InputError as error:  # the model is not saved, is damaged or needs trust: the rest is still worth reading
        return LeftOut(str(error))
