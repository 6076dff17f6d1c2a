"""Planning a SearchCV's candidates, and choosing where they are fitted."""

import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import get_config

from objectives.sklearn.groups import Group, Planner
from objectives.sklearn.validation import CACHE_BYTES, Validation
from search.backend.local.cpus import granted_cpus
from search.backend.messages import Needs
from search.backend.pool import Pool
from search.backend.ray.users_ray import take_up_ray, users_ray, worth_ray
from search.cv.racing import Race
from search.cv.remote import Part, Remote
from search.cv.work import Ledger, PoolWork, work_here
from search.schedule.dispatch import Dispatcher
from spaces.annotations import Params

DRAWN_AT_ONCE = 200
"""Of candidates without end."""


@dataclass(frozen=True)
class Place:
    n_jobs: int | None
    backend: str
    address: str | None

    @property
    def on_ray(self) -> bool:
        return self.backend == "ray" or self.address is not None

    @property
    def workers(self) -> int:
        """One inside another parallel loop, which already has the CPUs."""
        return 1 if get_active_backend()[0].nesting_level else effective_n_jobs(self.n_jobs)


def cross_validate(
    validation: Validation,
    candidates: Iterable[Params],
    total: float,
    place: Place,
    ledger: Ledger,
    race: Race | None,
) -> None:
    """Fills the ledger. `total` is the number of candidates, which may be infinite."""
    groups = _groups(validation, candidates, total, place.workers, ledger)
    if (first := next(groups, None)) is None:
        return
    groups = itertools.chain([first], groups)
    rounds = race.rounds(groups) if race else [(Part(group, range(ledger.splits)) for group in groups)]
    if place.workers == 1 and not place.on_ray:
        work_here(validation, itertools.chain.from_iterable(rounds), ledger)
    else:
        work = PoolWork(ledger, place.workers, total * ledger.splits)
        values = {id(value): value for params in ledger.candidates.values() for value in params.values()}
        _on_workers(validation, rounds, work, place, list(values.values()))


def _groups(
    validation: Validation, candidates: Iterable[Params], total: float, workers: int, ledger: Ledger
) -> Iterator[Group]:
    is_routed = get_config()["enable_metadata_routing"] and (validation.fit_params or validation.score_params)
    rows = max((len(train) for train, _ in validation.splits), default=0)
    planner = Planner(validation.estimator, list(validation.fit_params), rows, shares=not is_routed)
    numbered = enumerate(candidates)
    while block := dict(itertools.islice(numbered, DRAWN_AT_ONCE if total == math.inf else None)):
        ledger.candidates |= block
        groups = planner.plan(block)
        if len(groups) * ledger.splits < workers:  # depths then gain more by running side by side
            groups = planner.plan(block, by_depth=False)
        if ledger.deadline < math.inf:  # what is finished in the time is then a fair sample
            Random(0).shuffle(groups)
        yield from groups


def _on_workers(
    validation: Validation, rounds: Iterable[Iterable[Part]], work: PoolWork, place: Place, values: Sequence[object]
) -> None:
    threads = 1 if place.on_ray else max(1, granted_cpus() // place.workers)
    job = Remote(replace(validation, threads=threads, cache_bytes=CACHE_BYTES // place.workers))
    modules = job.modules(values)
    needs = Needs(tuple({module.partition(".")[0] for module in modules} & {"xgboost", "lightgbm"}))
    with Pool(job, place.workers, modules, local=not place.on_ray) as pool:
        # A private Ray would only add its start to what local workers do. The user's own may have more machines.
        may_join = place.backend == "auto" and users_ray() is not None

        def tend() -> None:
            if pool.ray is None and (place.on_ray or (may_join and worth_ray(work.expected_seconds_left()))):
                take_up_ray(pool, place.address, needs, max(0, place.n_jobs or 0) or None, warnings.warn)
            while pool.notices:
                warnings.warn(pool.notices.pop(0), stacklevel=1)

        tend()
        for parts in rounds:
            work.begin(parts)
            if not Dispatcher(pool, work).run(work.ledger.seconds_left, tend):
                return
