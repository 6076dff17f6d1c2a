"""Fitting and scoring a group of candidates on one fold, with the outcome that scikit-learn's own loop gives."""

import copy
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from objectives.private.sklearn import (
    MultimetricScorer,
    PassthroughScorer,
    Scorer,
    check_method_params,
    check_params,
    check_steps,
    fit_and_score,
    safe_indexing,
    safe_split,
    score,
    scorers_in,
)
from objectives.sklearn.base import Indexable, sharer_for
from objectives.sklearn.groups import Group, Member
from objectives.sklearn.quick import quickened
from objectives.sklearn.steps import KeptStages, Stage, params_of, steps_of
from spaces.annotations import Params

Outcome = dict[str, Any]
"""One candidate on one fold, as scikit-learn's own loop describes it."""
Scores = float | dict[str, float]
"""Several scorers give a score under each of their names."""
CACHE_BYTES = 1_000_000_000


@dataclass(eq=False)
class Validation:
    estimator: BaseEstimator
    x: Indexable
    y: Indexable
    splits: Sequence[tuple[np.ndarray, np.ndarray]]
    scorer: Callable
    fit_params: Params
    score_params: Params
    error_score: float | str
    train_scores: bool
    cache_bytes: int = CACHE_BYTES
    threads: int | None = None
    """Set where several workers share the machine: what a booster gets that would take every CPU."""
    blocks: Mapping[int, Sequence[np.ndarray]] = field(default_factory=dict)
    """By split, the places among its test rows of blocks that a race also wants scored, as `block_scores`."""

    def outcomes(self, group: Group, splits: Sequence[int]) -> Iterator[tuple[int, int, Outcome]]:
        """Each with its candidate and split."""
        model = self._configured(group)
        for split in splits:
            shared = None
            if model is not None:
                # Whatever goes wrong, the plain fit then fails in scikit-learn's own words, or else does the work.
                with suppress(Exception):
                    shared = dict(self._shared(model, group, split))
            for member in group.members:
                yield member.candidate, split, shared[member.candidate] if shared else self._plain(member, split)

    def _plain(self, member: Member, split: int) -> Outcome:
        train, test = self.splits[split]
        outcome = fit_and_score(
            clone(self.estimator),
            self.x,
            self.y,
            scorer=self.scorer,
            train=train,
            test=test,
            verbose=0,
            parameters=member.params,
            fit_params=self.fit_params,
            score_params=self.score_params,
            return_train_score=self.train_scores,
            return_times=True,
            return_estimator=split in self.blocks,
            error_score=self.error_score,
        )
        if (fitted := outcome.pop("estimator", None)) is not None:
            x = None if outcome["fit_error"] else safe_split(fitted, self.x, None, test, train)[0]
            outcome["block_scores"] = self._block_scores(fitted, x, split)
        return outcome

    def _block_scores(self, fitted: BaseEstimator, x: Indexable, split: int) -> list[Scores]:
        """A block can be too small for a metric. It then has no score, and the user is not troubled with it."""
        scores: list[Scores] = []
        for places in self.blocks[split]:
            rows = self.splits[split][1][places]
            scores.append(np.nan)
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                params = check_method_params(self.x, self.score_params, rows)
                scores[-1] = score(fitted, safe_indexing(x, places), self._labels(rows), self._quick, params, np.nan)
        return scores

    def _configured(self, group: Group) -> BaseEstimator | None:
        """The estimator with the group's parameters, or None if there is nothing to share."""
        first = group.members[0]
        if first.share is None and len(group.steps) < 2:
            return None
        with suppress(Exception):
            model = clone(self.estimator).set_params(**clone(first.params, safe=False))
            steps = steps_of(model)
            if len(steps) > 1:
                check_params(model)
                check_steps(model)
            last = steps[-1][1]
            if self.threads and first.share and type(last).__module__.startswith(("xgboost", "lightgbm")):
                last.set_params(n_jobs=self.threads if (last.n_jobs or -1) < 0 else last.n_jobs)
            return model if hasattr(last, "fit") and not get_tags(model).input_tags.pairwise else None
        return None

    def _shared(self, model: BaseEstimator, group: Group, split: int) -> Iterator[tuple[int, Outcome]]:
        *first, (name, last) = steps_of(model)
        fit_params = check_method_params(self.x, self.fit_params, self.splits[split][0])
        stage = self._stage(first, group, split, fit_params)
        training = stage.training(params_of(name, fit_params))
        shares = {member.candidate: member.share for member in group.members if member.share}
        if not (shares and (sharer := sharer_for(type(last)))):
            started, fitted = time.perf_counter(), clone(last)
            fitted.fit(*copy.deepcopy((training.x, training.y)), **training.fit_params)
            yield group.members[0].candidate, self._scored(model, fitted, stage, split, time.perf_counter() - started)
            return
        for grown in sharer.grow(last, training, list({share.size for share in shares.values()})):
            outcome = None
            for candidate in (candidate for candidate, share in shares.items() if share.size in grown.sizes):
                if outcome is None or not self._sees_only_predictions:
                    fitted = sharer.with_params(grown.model, shares[candidate].params)
                    outcome = self._scored(model, fitted, stage, split, grown.seconds)
                yield candidate, outcome

    def _stage(
        self, steps: Sequence[tuple[str, BaseEstimator]], group: Group, split: int, fit_params: Mapping
    ) -> Stage:
        stage, *later = reversed(self._kept.known(split, group.steps) or [self._rows(group.steps[0], split)])
        for key, (name, step) in list(zip(group.steps[1:], steps, strict=True))[len(later) :]:
            stage = stage.after(key, step, params_of(name, fit_params))
        self._kept.keep(split, stage)
        return stage

    def _rows(self, key: int, split: int) -> Stage:
        train, test = self.splits[split]
        x = safe_indexing(self.x, train)
        return Stage(key, x, self._labels(train), scored={"train": x, "test": safe_indexing(self.x, test)})

    def _labels(self, rows: np.ndarray) -> Indexable:
        return None if self.y is None else safe_indexing(self.y, rows)

    def _scored(self, model: BaseEstimator, last: BaseEstimator, stage: Stage, split: int, seconds: float) -> Outcome:
        outcome: Outcome = {"fit_error": None, "fit_time": stage.seconds + seconds}
        if stage.before and not self._sees_only_predictions:
            model, fitted = copy.copy(model), [*(link.step for link in stage.chain[1:]), last]
            model.steps = [(name, step) for (name, _), step in zip(model.steps, fitted, strict=True)]
            last, stage = model, stage.chain[0]
        train, test = self.splits[split]
        for part, rows in {"test": test, **({"train": train} if self.train_scores else {})}.items():
            started = time.perf_counter()
            x, params = copy.deepcopy(stage.rows_to_score(part)), check_method_params(self.x, self.score_params, rows)
            outcome[f"{part}_scores"] = score(last, x, self._labels(rows), self._quick, params, self.error_score)
            outcome.setdefault("score_time", time.perf_counter() - started)
        if split in self.blocks:
            outcome["block_scores"] = self._block_scores(last, stage.rows_to_score("test"), split)
        return outcome

    @cached_property
    def _sees_only_predictions(self) -> bool:
        """Any other scorer may look into the estimator, so it gets each candidate's own, and the rows as they came."""
        scorers = scorers_in(self.scorer).values() if isinstance(self.scorer, MultimetricScorer) else [self.scorer]
        return all(type(scorer) in (Scorer, PassthroughScorer) for scorer in scorers)

    @cached_property
    def _quick(self) -> Callable:
        return quickened(self.scorer)

    @cached_property
    def _kept(self) -> KeptStages:
        return KeptStages(self.cache_bytes)
