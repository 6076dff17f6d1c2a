"""GridSearchCV and RandomizedSearchCV, with their loop over candidates and folds replaced by ours."""

import copy
import math
import sys
import time as clock
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import (
    BaseCrossValidator,
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.utils import Tags, get_tags, indexable

from objectives.private import sklearn as private
from objectives.sklearn.base import Indexable
from objectives.sklearn.validation import Outcome, Validation
from search.cv.racing import Race, judged_blocks
from search.cv.running import Place, cross_validate
from search.cv.scorers import OurMetricNames, with_our_scorers
from search.cv.work import Ledger
from search.errors import RunError
from search.running.options import BACKENDS, Options
from spaces.annotations import Params, ParamValue

OF_THE_BEST = ("best_index_", "best_score_", "best_params_", "best_estimator_", "refit_time_", "feature_names_in_")


class SearchCV(GridSearchCV):
    """`GridSearchCV`, with one fit answering several candidates wherever the scores stay the same.

    Its arguments and attributes mean what they mean there. It has a few more arguments:

    n_iter, random_state
        Draw this many candidates, as `RandomizedSearchCV` does. `param_grid` may then hold distributions.
    time
        Seconds, or a length such as "10m", after which the candidates that have finished are ranked. The refit comes
        on top. With distributions and no `n_iter`, candidates are drawn until then.
    race
        Drop the candidates that are clearly behind after the first folds. The others get exactly their usual scores.
        A dropped one has NaN for its other folds and its mean. `cv_results_["n_splits_fitted"]` says how far it got.
    address
        Fit on the Ray cluster that this machine is a node of.
    backend
        "ray" fits on Ray even without an address, and "inline" never does.

    `scoring` also takes the names of our metrics, such as "tpr@1%fpr". After a KeyboardInterrupt, `cv_results_` and
    `best_params_` hold the candidates that had finished.
    """

    _parameter_constraints: ClassVar[dict] = {
        **private.SEARCH_CONSTRAINTS,
        "scoring": [*private.SEARCH_CONSTRAINTS["scoring"], OurMetricNames()],
        "n_iter": [private.Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
        "time": [private.Interval(Real, 0, None, closed="neither"), str, None],
        "race": ["boolean"],
        "address": [str, None],
        "backend": [private.StrOptions(set(BACKENDS))],
    }

    def __init__(
        self,
        estimator: BaseEstimator,
        param_grid: Params | Sequence[Params],
        *,
        scoring: str | Callable | Sequence[str] | Mapping[str, str | Callable] | None = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict], int] = True,
        cv: int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        n_iter: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        time: float | str | None = None,
        race: bool = False,
        address: str | None = None,
        backend: str = "auto",
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.n_iter = n_iter
        self.random_state = random_state
        self.time = time
        self.race = race
        self.address = address
        self.backend = backend

    def fit(self, X: Indexable, y: Indexable = None, **params: object) -> Self:
        """`params` go to the estimator, the scorer and the splitter, as in `GridSearchCV.fit`."""
        # Callbacks are promised a hook around every single fit, which only scikit-learn's own loop can give.
        return super().fit(X, y, **params) if private.has_callbacks(self) else self._fit(X, y, params)

    @private.fit_context(prefer_skip_nested_validation=False)
    def _fit(self, x: Indexable, y: Indexable, params: dict[str, ParamValue]) -> Self:
        options = Options.of({"time": self.time, "address": self.address, "backend": self.backend})
        validation = self._validation(x, y, params)
        candidates, total = self._candidates()
        ledger = Ledger(self.n_splits_, options.time, self.verbose)
        race = Race(ledger, self._order(), self._deciding_metric(validation.scorer)) if self.race else None
        if self.verbose and total < math.inf:
            fits = self.n_splits_ * total
            print(f"Fitting {self.n_splits_} folds for each of {total} candidates, totalling {fits} fits")
        try:
            cross_validate(validation, candidates, total, Place(self.n_jobs, self.backend, self.address), ledger, race)
        except (KeyboardInterrupt, RunError):
            with suppress(ValueError):  # nothing had finished, or all of it had failed
                self._rank(ledger, validation.scorer)
            raise
        self._rank(ledger, validation.scorer)
        if self.refit:
            self._refit(validation)
        return self

    def _validation(self, x: Indexable, y: Indexable, params: dict[str, ParamValue]) -> Validation:
        scorer, _ = self._get_scorers()
        x, y = indexable(x, y)
        routed = private.routed_params_for_fit(self, private.check_method_params(x, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        self.n_splits_ = cv.get_n_splits(x, y, **routed.splitter.split)
        splits = [(np.asarray(train), np.asarray(test)) for train, test in cv.split(x, y, **routed.splitter.split)]
        if len(splits) != self.n_splits_:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {self.n_splits_} splits, got {len(splits)}"
            )
        scoring = (scorer, dict(routed.estimator.fit), dict(routed.scorer.score), self.error_score)
        validation = Validation(clone(self.estimator), x, y, splits, *scoring, self.return_train_score)
        if self.race and splits:
            is_ordered = isinstance(self.cv, TimeSeriesSplit)
            clusters = np.arange(splits[-1][1][-1] + 1) if is_ordered else routed.splitter.split.get("groups")
            validation.blocks = judged_blocks(splits, self._order(), y, clusters, is_classifier(self.estimator))
        return validation

    def _order(self) -> list[int]:
        """A race begins with the last split of a time series, which trains on the most rows."""
        return sorted(range(self.n_splits_), reverse=isinstance(self.cv, TimeSeriesSplit))

    def _deciding_metric(self, scorer: Callable) -> str | None:
        metric = self.refit if isinstance(self.refit, str) else None
        if isinstance(scorer, private.MultimetricScorer) and metric not in private.scorers_in(scorer):
            raise ValueError("A race needs one score to go by. Set refit to the name of one of the scorers.")
        return metric

    def _candidates(self) -> tuple[Iterable[Params], float]:
        """And their number."""
        if self.n_iter is not None or self.time is not None:
            drawn = ParameterSampler(self.param_grid, self.n_iter or sys.maxsize, random_state=self.random_state)
            if self.n_iter or not private.is_all_lists(drawn):
                return drawn, len(drawn) if self.n_iter else math.inf
        return (grid := ParameterGrid(self.param_grid)), len(grid)

    def _rank(self, ledger: Ledger, scorer: Callable) -> None:
        finished = sorted(ledger.finished)
        outcomes = [ledger.outcomes[candidate][split] for candidate in finished for split in range(ledger.splits)]
        if not outcomes:
            raise ValueError("No fits were performed. Was the CV iterator empty? Were there no candidates?")
        private.warn_or_raise_about_fit_failures(outcomes, self.error_score)
        if callable(self.scoring):
            private.insert_error_scores(outcomes, self.error_score)
        results = private.format_results(
            self, [ledger.candidates[number] for number in finished], ledger.splits, outcomes
        )
        for name in OF_THE_BEST:
            self.__dict__.pop(name, None)
        self.cv_results_, self.multimetric_ = results, isinstance(outcomes[0]["test_scores"], dict)
        self.scorer_ = private.scorers_in(scorer) if isinstance(scorer, private.MultimetricScorer) else scorer
        if self.multimetric_:
            private.check_refit_for_multimetric(self, outcomes[0]["test_scores"])
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = private.select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        if self.race:
            self._add_the_dropped(ledger, finished)

    def _add_the_dropped(self, ledger: Ledger, finished: list[int]) -> None:
        """They join the results once the best is chosen, so that even a `refit` function cannot choose one."""
        listed = sorted({*finished, *ledger.dropped})
        outcomes = [outcome for number in listed for outcome in _with_gaps_filled(ledger, number)]
        with warnings.catch_warnings(action="ignore"):  # It would warn of the NaN that stand for folds not fitted.
            results = private.format_results(self, [ledger.candidates[one] for one in listed], ledger.splits, outcomes)
        self.cv_results_ = results | {"n_splits_fitted": np.array([len(ledger.outcomes[one]) for one in listed])}
        if hasattr(self, "best_index_"):
            self.best_index_ = listed.index(finished[self.best_index_])

    def _refit(self, validation: Validation) -> None:
        best = clone(validation.estimator).set_params(**clone(self.best_params_, safe=False))
        started = clock.perf_counter()
        best.fit(validation.x, *([] if validation.y is None else [validation.y]), **validation.fit_params)
        self.best_estimator_, self.refit_time_ = best, clock.perf_counter() - started
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags, own = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = own.input_tags.allow_nan
        tags.target_tags.multi_output = own.target_tags.multi_output
        return tags

    def _get_scorers(self) -> tuple[Callable, bool | str | Callable]:
        plain = copy.copy(self)
        plain.scoring = with_our_scorers(self.scoring)
        return private.get_scorers(plain)

    def _run_search(self, evaluate_candidates: Callable, *, callback_ctx: Any = None) -> None:
        """For scikit-learn's own loop."""
        if self.time is not None or self.race or self.address is not None or self.backend == "ray":
            raise ValueError(
                "With callbacks, scikit-learn's own loop runs the fits. Leave out time, race, address and backend."
            )
        candidates, total = self._candidates()
        context = callback_ctx.subcontext("search", max_subtasks=total * self.n_splits_, sequential_subtasks=False)
        evaluate_candidates(candidates, callback_ctx=context.call_on_fit_task_begin(estimator=self))
        context.call_on_fit_task_end(estimator=self)


def _with_gaps_filled(ledger: Ledger, candidate: int) -> list[Outcome]:
    """Return an outcome for every split. One that was not fitted has no scores, and the times of the first."""
    fitted = ledger.outcomes[candidate]
    gap = dict(next(iter(fitted.values())))
    for name in gap.keys() & {"test_scores", "train_scores"}:
        gap[name] = dict.fromkeys(gap[name], np.nan) if isinstance(gap[name], dict) else np.nan
    return [fitted.get(split, gap) for split in range(ledger.splits)]
