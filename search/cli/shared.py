"""Arguments that several commands take."""

import sys
from argparse import ArgumentParser, Namespace, _ActionsContainer
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from search.console import Console
from search.running.options import Options
from spaces.errors import InputError

if TYPE_CHECKING:
    from objectives.model.model import Model
    from objectives.table.new_rows import Rows
    from search.models.choosing import ModelChoice

METRICS = "what to rank by: f1, roc_auc, tpr@1%%fpr, rmse, your own module:function and more; `metrics` lists them"
RUN_FOLDER = "a run's folder, such as runs/churn"


def reading_arguments(parser: _ActionsContainer) -> None:
    parser.add_argument("--decimal", metavar=".|,", help="the decimal mark, if numbers such as 1,234 leave it open")
    parser.add_argument(
        "--date-order", metavar="dmy|mdy", help="day or month first, if dates such as 01/02/2024 leave it open"
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help="a text file's encoding, if it is not Unicode: cp1251, gbk..."
    )
    parser.add_argument("--na", metavar="TEXT", action="append", help="another spelling of a missing value; repeatable")
    parser.add_argument(
        "--header", metavar="ROW|none", help="the line, from 1, with the column names (default: detected)"
    )
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of an Excel workbook")


def effort_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how long and where")
    group.add_argument(
        "--time",
        metavar="90s|10m|2h",
        help="the time limit of the whole command (default: 60s; none for a grid or with --candidates)",
    )
    group.add_argument(
        "--candidates",
        metavar="N",
        help="stop after this many parameter settings in all, like n_iter. Under auto, tpe and coordinate, "
        "each is also scored at several tree counts or epochs, which do not count",
    )
    place_arguments(group)


def place_arguments(group: _ActionsContainer) -> None:
    group.add_argument(
        "--backend",
        metavar="auto|ray|inline",
        help="fit in Ray Tune or in local processes (default: auto, which takes Ray for over about 30 s of work)",
    )
    group.add_argument("--cpus", metavar="N", help="the most CPUs to use, like n_jobs (default: all)")
    group.add_argument("--address", metavar="HOST:PORT", help="run on the Ray cluster that this machine is a node of")
    group.add_argument(
        "--node-label",
        metavar="KEY=VALUE",
        action="append",
        help="use only the cluster's nodes with this label; repeatable",
    )
    group.add_argument(
        "--fit-timeout",
        metavar="TIME",
        help="kill a fit that runs longer than this (default: judged from the fits so far)",
    )


def direction_argument(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--lower-is-better", action="store_const", const=True, help="your own --metric is a loss, so the lowest wins"
    )


def trust_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="store_true",
        help="run the Python code saved in the folder, such as your own estimator; only if you trust it",
    )


def choice_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help="a run's folder, or an exported model's")
    parser.add_argument(
        "--model",
        default="recommended",
        metavar="winner|blend|ID",
        help="the best single model, an average of the leaders, or a leaderboard id (default: the recommended one)",
    )
    parser.add_argument(
        "--metric", metavar="NAME", help="choose the model and its decision threshold by this metric instead"
    )
    direction_argument(parser)
    trust_argument(parser)


def model_arguments(parser: ArgumentParser) -> None:
    choice_arguments(parser)
    parser.add_argument(
        "--data", dest="table", metavar="FILE", help="the run's training table, if it has moved and a fit is needed"
    )


def given_options(arguments: Namespace) -> dict[str, Any]:
    names = {field.name for field in fields(Options)} | {"config"}
    return {name: value for name, value in vars(arguments).items() if name in names and value is not None}


def model_choice(arguments: Namespace) -> "ModelChoice":
    from search.models.choosing import ModelChoice

    if (lower := bool(arguments.lower_is_better)) and not arguments.metric:
        raise InputError("--lower-is-better goes with --metric. Name the metric too, or leave it out.")
    return ModelChoice(arguments.model, arguments.metric, arguments.table, arguments.trust, lower_is_better=lower)


def model_and_rows(arguments: Namespace, **reading: Any) -> tuple["Model", "Rows"]:
    from objectives.table.new_rows import read_rows
    from search.models.choosing import open_model, saved_boosters

    if not arguments.trust:  # a user's own estimator may be one of the classes that this leaves out
        _import_without_scikit_learn(saved_boosters(arguments.run))
    model = open_model(arguments.run, model_choice(arguments), Console().say)
    options = {name: getattr(arguments, name) for name in ("header", "sheet", "decimal", "date_order", "encoding")}
    return model, read_rows(arguments.data, model.schema, na=tuple(arguments.na or ()), **options, **reading)


def _import_without_scikit_learn(libraries: set[str]) -> None:
    """Where they can, they import it for their estimator classes, which takes longer than scoring most files."""
    from objectives.learners import import_for

    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            for library in libraries:
                import_for(library, library)
        finally:
            del sys.modules["sklearn"]
