"""scikit-learn's forests: every tree count from one pass, and trees that a higher depth limit would not change."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, repeat

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import check_array, check_random_state

from objectives.learners.base import Fold
from objectives.learners.growing import NO_LIMIT, Direct, LimitedTree, tree_under
from objectives.private.sklearn import row_weights
from objectives.sklearn.base import Grown, Size, Training
from objectives.sklearn.ensembles import Ensemble
from spaces.annotations import Params, ParamValue


class Forest(Ensemble):
    def serves(self, params: Params, rows: int) -> bool:
        return not params["oob_score"]

    def depth(self, params: Params) -> ParamValue:
        return math.inf if params["max_depth"] is None else params["max_depth"]

    def first(self, model: BaseEstimator, trees: int) -> dict[str, object]:
        return {"estimators_": model.estimators_[:trees]}

    def grow(self, model: BaseEstimator, training: Training, sizes: Sequence[Size]) -> Iterator[Grown]:
        depths = sorted({size.depth for size in sizes})
        by_depth = {depth: [size for size in sizes if size.depth == depth] for depth in depths}
        if _can_grow_directly(model, training):
            yield from self._directly(model, training, by_depth)
            return
        for depth, own in by_depth.items():
            yield from super().grow(self.with_params(model, _limited_to(depth)), training, own)

    def _directly(
        self, model: BaseEstimator, training: Training, by_depth: Mapping[float, list[Size]]
    ) -> Iterator[Grown]:
        # A forest of one stump has made the library's checks, and has all the other fitted attributes.
        forest = clone(model).set_params(n_estimators=1, max_depth=1, n_jobs=None)
        forest.fit(training.x, training.y, **training.fit_params).set_params(n_jobs=model.n_jobs)
        grower = self._grower(forest, training, max(max(sizes).trees for sizes in by_depth.values()))
        threads, trees = effective_n_jobs(model.n_jobs), list[LimitedTree]()
        with ThreadPoolExecutor(threads) as pool:
            for depth, sizes in by_depth.items():
                grow = partial(tree_under, int(min(depth, NO_LIMIT)), grower)
                numbers, shallower = range(max(sizes).trees), chain(trees, repeat(None))
                trees = list((pool.map if threads > 1 else map)(grow, numbers, shallower))  # type: ignore[operator]
                estimators = self._estimators(forest.estimators_[0], trees, grower.seeds, depth)
                for size in sizes:
                    own = {"estimators_": estimators[: size.trees], "n_estimators": size.trees, **_limited_to(depth)}
                    seconds = sum(tree.seconds for tree in trees[: size.trees]) / threads
                    yield Grown(self.with_params(forest, own), [size], seconds)

    def _grower(self, forest: BaseEstimator, training: Training, trees: int) -> Direct:
        params = {name: value.item() for name, value in vars(forest).items() if isinstance(value, np.generic)}
        if forest.random_state is None:
            params["random_state"] = check_random_state(None).randint(NO_LIMIT)
        x, y = check_array(training.x, dtype=np.float32, ensure_all_finite=False), np.asarray(training.y)
        if is_classifier(forest):
            y, classes = np.searchsorted(forest.classes_, y), forest.n_classes_
            fold = Fold("multiclass", classes, x, y, row_weights(forest), x[:0], ())
        else:
            fold = Fold("regression", 0, x, y, row_weights(forest), x[:0], ())
        return Direct(self.with_params(forest, {**params, "n_estimators": trees}), fold)

    def _estimators(
        self, stump: BaseEstimator, trees: Sequence[LimitedTree], seeds: np.ndarray, depth: float
    ) -> list[BaseEstimator]:
        """Wrap each tree in the estimator that the library's own forest would hold."""
        return [
            self.with_params(stump, {**_limited_to(depth), "random_state": int(seed), "tree_": limited.tree})
            for limited, seed in zip(trees, seeds, strict=False)
        ]


def _limited_to(depth: float) -> dict[str, float | None]:
    return {"max_depth": None if depth == math.inf else depth}


def _can_grow_directly(model: BaseEstimator, training: Training) -> bool:
    return (
        Direct.serves(model, {})
        and not (model.min_weight_fraction_leaf or model.max_leaf_nodes or model.ccp_alpha)
        and model.monotonic_cst is None
        and model.class_weight != "balanced_subsample"
        and not issparse(training.x)
        and np.ndim(training.y) == 1
    )
