"""A fold's rows after each of a pipeline's first steps, kept for the candidates that leave those steps unchanged."""

import copy
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from objectives.private.sklearn import fit_transform_one
from objectives.sklearn.base import Indexable, Training
from spaces.annotations import Params, ParamValue

BYTES_A_CELL = 20
"""Of training rows: a float, and its share of the held rows and of binned copies."""


def steps_of(estimator: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """Anything but scikit-learn's own pipeline is one step with no name."""
    is_plain = type(estimator) is Pipeline and estimator.transform_input is None
    return list(estimator.steps) if is_plain and estimator.steps else [("", estimator)]


def params_of(step: str, params: Params) -> dict[str, ParamValue]:
    prefix = f"{step}__" if step else ""
    return {name.removeprefix(prefix): value for name, value in params.items() if name.startswith(prefix)}


@dataclass(eq=False)
class Stage:
    """Whatever is handed to code that we do not know is a copy: transformers often change their input in place."""

    key: Hashable
    x: Indexable
    y: Indexable
    before: "Stage | None" = None
    step: BaseEstimator = None
    """The fitted step that made these rows from those before."""
    seconds: float = 0.0
    scored: dict[str, Indexable] = field(default_factory=dict)
    """The "test" and "train" rows as they are scored, which can differ from `x`, as with a target encoder."""
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def after(self, key: Hashable, step: BaseEstimator, fit_params: Params) -> "Stage":
        started, x = time.perf_counter(), self.x
        if _transforms(step):
            routed = dict.fromkeys(("fit", "fit_transform"), fit_params)
            x, step = fit_transform_one(clone(step), *copy.deepcopy((x, self.y)), weight=None, params=routed)
        return Stage(key, x, self.y, self, step, self.seconds + time.perf_counter() - started)

    def rows_to_score(self, part: str) -> Indexable:
        if part not in self.scored and self.before:
            x = self.before.rows_to_score(part)
            self.scored[part] = self.step.transform(copy.deepcopy(x)) if _transforms(self.step) else x
        return self.scored[part]

    def training(self, fit_params: Params) -> Training:
        return Training(self.x, self.y, fit_params, self.cache)

    @property
    def chain(self) -> list["Stage"]:
        return [*self.before.chain, self] if self.before else [self]


class KeptStages:
    """For each fold, the stages of the last candidate. The plan puts candidates with the same steps side by side."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.last: dict[int, list[Stage]] = {}

    def known(self, split: int, keys: Sequence[Hashable]) -> list[Stage]:
        """Those of the fold's stages that these keys lead through."""
        chain = self.last.pop(split, [])
        return [stage for stage, key in zip(chain, keys, strict=False) if stage.key == key]

    def keep(self, split: int, stage: Stage) -> None:
        self.last[split] = stage.chain
        # Folds come round in turn, so the newest of the others is the one that is needed last.
        while len(self.last) > 1 and self._bytes() > self.most_bytes:
            del self.last[list(self.last)[-2]]

    def _bytes(self) -> int:
        rows = (stage.x for chain in self.last.values() for stage in chain)
        return BYTES_A_CELL * sum(size if isinstance(size := getattr(x, "size", None), int) else len(x) for x in rows)


def _transforms(step: object) -> bool:
    return step is not None and step != "passthrough"
