"""A run as an Optuna study, for Optuna's plots, importances and dashboard."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages import BaseStorage
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from objectives.metrics.metric import Metric
from objectives.tasks.unit import Record
from spaces.annotations import Params, ParamValue
from spaces.errors import InputError
from spaces.values import is_number

if TYPE_CHECKING:
    from search.results.results import Results

STATES = {"finished": TrialState.COMPLETE, "dropped": TrialState.PRUNED, "failed": TrialState.FAIL}
LOG_ABOVE_RATIO = 50


def to_study(results: "Results", metric: Metric, storage: str | BaseStorage | None, name: str) -> Study:
    """Trials come in the order that their candidates ended. With several families, a parameter is family.name."""
    ranked = {record.candidate.id: record for record in results.ranked(metric)}
    records = [ranked.get(id_, record) for id_, record in results.records.items() if id_ in ranked or not record.score]
    several = len({record.candidate.family for record in records}) > 1
    params = [_params(record, several) for record in records]
    distributions = _distributions(params)
    began = datetime.fromisoformat(results.first.manifest["created"]).astimezone().replace(tzinfo=None)
    try:
        study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize" if metric.sign > 0 else "minimize"
        )
    except optuna.exceptions.DuplicatedStudyError:
        raise InputError(f"That storage already has a study called '{name}'. Give another name=.") from None
    study.set_user_attr("metric", metric.name)
    study.add_trials(_trial(record, own, distributions, began) for record, own in zip(records, params, strict=True))
    return study


def _params(record: Record, several: bool) -> dict[str, ParamValue]:
    family = record.candidate.family
    own = {
        f"{family}.{name}" if several else name: json.dumps(value) if isinstance(value, list) else value
        for name, value in record.candidate.params.items()
    }
    return {"family": family, **own} if several else own


def _distributions(params: Sequence[Params]) -> dict[str, BaseDistribution]:
    """From the values that were tried: spaces of one family may differ, and Optuna wants one kind for a name."""
    tried = defaultdict(list)
    for own in params:
        for name, value in own.items():
            tried[name].append(value)
    return {name: _distribution(values) for name, values in tried.items()}


def _distribution(values: Sequence[ParamValue]) -> BaseDistribution:
    if not all(map(is_number, values)):
        return CategoricalDistribution(sorted(set(values), key=str))
    kind = IntDistribution if all(isinstance(value, int) for value in values) else FloatDistribution
    return kind(min(values), max(values), log=0 < LOG_ABOVE_RATIO * min(values) < max(values))


def _trial(
    record: Record, params: dict[str, ParamValue], distributions: Mapping[str, BaseDistribution], began: datetime
) -> FrozenTrial:
    figures = {"cut": record.score.cut, **record.score.metrics} if record.score else {"cause": record.cause}
    trial = optuna.trial.create_trial(
        state=STATES[record.status],
        value=record.score and record.score.value,
        params=params,
        distributions={name: distributions[name] for name in params},
        user_attrs={"id": record.candidate.id, "family": record.candidate.family, **figures},
    )
    trial.datetime_complete = began + timedelta(seconds=record.ended)
    trial.datetime_start = trial.datetime_complete - timedelta(seconds=record.seconds)
    return trial
