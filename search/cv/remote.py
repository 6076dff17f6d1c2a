"""A validation as a job for workers, which then behave as the user's own process would."""

import traceback
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from joblib import parallel_config
from joblib.parallel import ThreadingBackend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from objectives.sklearn.base import sharer_for
from objectives.sklearn.groups import Group
from objectives.sklearn.validation import Outcome, Validation

SAFE_TO_FORK = ("sklearn", "xgboost", "lightgbm", "pandas", "scipy", "imblearn")


class Part(NamedTuple):
    group: Group
    splits: Sequence[int]


class Answer(NamedTuple):
    outcomes: list[tuple[int, int, Outcome]]
    warnings: list[tuple[str, type[Warning], str, int]]
    error: Exception | None


@dataclass(eq=False)
class Remote:
    validation: Validation
    config: dict[str, object] = field(default_factory=get_config)
    filters: list = field(default_factory=lambda: list(warnings.filters))

    def __call__(self, parts: Sequence[Part]) -> Answer:
        outcomes, raised = [], None
        with (
            config_context(**self.config),
            parallel_config(ThreadingBackend(nesting_level=1)),
            self._thread_pools.limit(limits=self.validation.threads),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.filters[:] = self.filters  # type: ignore[index]
            try:
                outcomes = [outcome for part in parts for outcome in self.validation.outcomes(*part)]
            except Exception as error:
                (raised := error).add_note(f"In a worker:\n{''.join(traceback.format_tb(error.__traceback__))}")
        return Answer(outcomes, [(str(one.message), one.category, one.filename, one.lineno) for one in caught], raised)

    @cached_property
    def _thread_pools(self) -> ThreadpoolController:
        np.random.seed()  # first thing in a worker: forks would all draw the same numbers for unseeded estimators
        return ThreadpoolController()

    def modules(self, values: Sequence[object]) -> list[str]:
        """For workers to start with: the libraries that the job and these values of parameters come from."""
        things = [self.validation.x, self.validation.estimator, *values]
        kinds = {type(inner) for thing in things for inner in _with_parts(thing)} | {one[2] for one in self.filters}
        found = {kind.__module__ for kind in kinds if kind.__module__.partition(".")[0] in SAFE_TO_FORK}
        sharers = {type(sharer).__module__ for kind in kinds if (sharer := sharer_for(kind))}
        return [__name__, *sorted(found | sharers)]


def _with_parts(thing: object) -> Iterator[object]:
    yield thing
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        yield from thing.get_params().values()
