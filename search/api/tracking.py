"""A run in MLflow, which is an optional extra."""

import os
import re
import time
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from unittest import mock

from search.results.folder import LEADERBOARD, MODEL, OPTIONS, REPORT
from search.results.leaderboard import Leaderboard
from spaces.errors import InputError

if TYPE_CHECKING:
    from mlflow import MlflowClient


QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_CONFIGURE_LOGGING": "false"}


def log_run(folder: Path, board: Leaderboard, database: str | PathLike[str], experiment: str, top: int) -> str:
    path = Path(os.fspath(database).removeprefix("sqlite:///")).expanduser().absolute()
    if ":/" in str(path) or path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot keep an MLflow database at {database}. Give a local file, such as mlflow.db.")
    if board.expected is None:
        raise InputError(f"No candidate has finished in {folder}. Go on with `resume`.")
    with mock.patch.dict(os.environ, QUIET):  # which puts the environment back, whatever MLflow sets
        try:
            from mlflow import MlflowClient
        except ImportError:
            raise InputError("This needs MLflow. Install it with: pip install mlflow-skinny") from None
        client = MlflowClient(f"sqlite:///{path}", f"sqlite:///{path}")
        known = client.get_experiment_by_name(experiment)
        place = (
            known.experiment_id if known else client.create_experiment(experiment, (path.parent / "mlruns").as_uri())
        )
        return _log(client, place, folder, board, top)


def _log(client: "MlflowClient", place: str, folder: Path, board: Leaderboard, top: int) -> str:
    winner, metric = board.candidates[0], board.metric
    figures = {f"expected_{name}": value for name, value in (board.expected or {}).items()} | {metric: winner.score}
    params = {"metric": metric, "family": winner.family, **winner.params}
    parent = _add(client, place, folder.name, params, figures | board.counts, {})
    for row in board.candidates[:top]:
        own = {**row.metrics, metric: row.score, "rank": row.rank, "low": row.low, "high": row.high}
        tags = {"mlflow.parentRunId": parent, "tied": str(row.tied)}
        _add(client, place, row.id, {"family": row.family, **row.params}, own | {"seconds": row.seconds}, tags)
    for name in (LEADERBOARD, REPORT, OPTIONS, MODEL):
        if (folder / name).exists():
            client.log_artifact(parent, str(folder / name))
    return parent


def _add(client: "MlflowClient", place: str, name: str, params: Mapping, figures: Mapping, tags: dict[str, str]) -> str:
    from mlflow.entities import Metric, Param

    run, now = client.create_run(place, tags=tags, run_name=name).info.run_id, int(1000 * time.time())
    metrics = [Metric(_key(key), value, now, 0) for key, value in figures.items() if value is not None]
    client.log_batch(run, metrics, [Param(_key(key), str(value)) for key, value in params.items()])
    client.set_terminated(run)
    return run


def _key(name: str) -> str:
    """In the characters that MLflow allows: tpr@1%fpr becomes tpr_at_1pct_fpr."""
    return re.sub(r"[^\w.-]", "_", name.replace("@", "_at_").replace("%", "pct_"))
