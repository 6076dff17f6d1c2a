"""False workers on a false clock, with drawn costs and scores. They drive the real loop, race, budget and scheduler."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from objectives.metrics.names import RMSE
from objectives.metrics.scoring import Score
from objectives.model.member import Trained
from objectives.targets import Targets
from objectives.tasks.evaluation import unscored_record
from objectives.tasks.evidence import fold_evidence
from objectives.tasks.unit import CrossValidation, EarlyStoppingFit, FinalFit, FoldPredictions, RaceFit, Scoring
from search.backend.pool import Answered, Lost
from search.running.loop import Search, SearchContext
from search.schedule.budget import EXIT_SECONDS, Budget
from search.schedule.costs import Costs
from search.schedule.threads import Machine
from search.strategies import build_strategy
from search.strategies.history import History
from spaces.loading import load_spaces

ROWS = 20
"""The predictions are this short whatever the table's size, which only the costs know."""
JOURNEY_SECONDS = 0.05


@dataclass
class World:
    """A table and a machine."""

    rows: int = 50_000
    columns: int = 30
    classes: int = 1
    splits: int = 5
    workers: int = 2
    cpus: int = 1
    slowdown: float = 1.0
    """What fits really cost, over the families' guesses."""
    start_up: float = 1.5
    seed: int = 0
    spaces: list = field(default_factory=lambda: load_spaces([]))
    metric: object = RMSE
    kills: object = lambda task: None
    """Given a task, the cause for which its worker is lost, if it is."""

    def costs(self):
        families = {space.family.name: space.family for space in self.spaces}
        return Costs(families, self.rows, self.columns, self.splits, self.classes, 1.25 if self.splits > 1 else 1.1)

    def fits(self):
        return Fits(self)

    def targets(self):
        fold_of = np.arange(ROWS) % self.splits if self.splits > 1 else np.arange(ROWS) % 2 - 1
        return Targets("regression", np.zeros(ROWS), 0, fold_of[None])


@dataclass
class RealWorld(World):
    """Real learners on a real table, in this process. Only the clock is false."""

    setup: object = None

    @classmethod
    def of(cls, setup, **fields):
        return cls(spaces=setup.spaces, metric=setup.metric, setup=setup, **fields)

    def costs(self):
        return self.setup.costs()

    def fits(self):
        return RealFits(self)

    def targets(self):
        return self.setup.table.targets


class Fits:
    """Each recipe has a drawn cost, a drawn best number of trees, and drawn errors that fall as it nears that."""

    def __init__(self, world):
        self.world, self.guesses, self.targets = world, world.costs(), world.targets()
        self.noise = np.random.default_rng(world.seed).normal(size=(50, ROWS))
        self.traits = {}
        self.fitted = Counter()
        """How often each candidate has been fitted on each split."""

    def answer(self, task):
        """Returns the answer and the seconds that it takes."""
        if isinstance(task, FinalFit):
            family = self.guesses.families[task.candidate.family]
            fit = self.seconds(task.candidate.without(family.stop), family.stop_of(task.candidate.params))
            return Trained(task.candidate, {}), fit * self.guesses.final_fit_share / task.threads**0.7
        if isinstance(task, Scoring):
            return list(map(self.records, task.requests, task.predictions)), 0.0
        found = [self.fit(task, request) for request in task.requests]
        seconds = sum(max(by_stop.values()) for one in found for by_stop in one.seconds.values()) / task.threads**0.7
        if isinstance(task, CrossValidation):
            return list(map(self.records, task.requests, found)), seconds
        return found, seconds

    def count(self, task, answer):
        if isinstance(task, FinalFit | Scoring):
            return
        for request, own in zip(task.requests, answer, strict=True):
            stops = own.stops if isinstance(own, FoldPredictions) else request.stops
            self.fitted.update((request.candidates[stop].id, split) for stop in stops for split in task.splits)

    def trait(self, recipe):
        family = self.guesses.families[recipe.family]
        if (shape := recipe.without(family.rate, "row_share").id) not in self.traits:
            random = Random(f"{self.world.seed} {shape}")
            self.traits[shape] = random.lognormvariate(0, 0.5), random.uniform(1, 1.5), random.randrange(1, 50)
        return self.traits[shape]

    def seconds(self, recipe, stop):
        length = stop / self.guesses.families[recipe.family].default_stop
        guess = self.guesses.guess(recipe.family, recipe.params.get("row_share", 1))
        return self.world.slowdown * self.trait(recipe)[0] * guess * length

    def best_stop(self, recipe):
        family = self.guesses.families[recipe.family]
        return 10 / recipe.params.get(family.rate, 0.1) if family.rate else family.default_stop

    def errors(self, recipe, stop):
        _, level, pattern = self.trait(recipe)
        level *= 1 + 0.1 * abs(math.log(stop / self.best_stop(recipe))) + 0.3 * recipe.params.get("learning_rate", 0)
        return level * recipe.params.get("row_share", 1) ** -0.1 * (self.noise[0] + 0.2 * self.noise[pattern])

    def fit(self, task, request):
        recipe, stops, fitted = request.recipe, list(request.stops), FoldPredictions()
        reached, is_raced = stops, isinstance(task, RaceFit)
        if isinstance(task, EarlyStoppingFit):
            in_time = [stop for stop in stops if self.seconds(recipe, stop) <= task.seconds]
            reached = [stop for stop in in_time if stop <= 2 * self.best_stop(recipe)] or stops[:1]
            stops = [min(reached, key=lambda stop: abs(math.log(stop / self.best_stop(recipe))))]
            if self.world.splits == 1:
                fitted.model = Trained(request.candidates[stops[0]], {})
        for split in task.splits:
            errors = {stop: self.errors(recipe, stop)[self.targets.held_rows[split]] for stop in stops}
            fitted.scores[split] = errors
            fitted.seconds[split] = {stop: self.seconds(recipe, stop) for stop in (*stops, reached[-1])}
            fitted.evidence[split] = fold_evidence(RMSE, self.targets, split, errors) if is_raced else {}
        return fitted

    def records(self, request, fitted):
        records = [unscored_record(self.targets, request, fitted, stop) for stop in fitted.stops]
        values = [float(np.nanmean(record.predictions**2)) ** 0.5 for record in records]
        return [
            replace(record, status="finished", splits=(), score=Score(value, -value, [], {}))
            for record, value in zip(records, values, strict=True)
        ]


class RealFits(Fits):
    def answer(self, task):
        if isinstance(task, FinalFit):
            return Trained(task.candidate, {}), 0.0
        return self.world.setup.evaluator(task), self.world.slowdown * self.guesses.of_task(task)


@dataclass(eq=False)
class FalseWorker:
    name: str = "false"
    tasks: deque = field(default_factory=deque)
    since: float = 0.0
    ends: float = math.inf
    answer: object = None


class FalsePool:
    def __init__(self, world):
        self.world, self.fits, self.now = world, world.fits(), world.start_up
        self.workers = [FalseWorker() for _ in range(world.workers)]
        self.busy_seconds, self.sent = 0.0, []

    @property
    def busy(self):
        return [worker for worker in self.workers if worker.tasks]

    def usable(self):
        return [worker for worker in self.workers if len(worker.tasks) < 2]

    def submit(self, worker, task):
        self.sent.append(task)
        worker.tasks.append(task)
        if len(worker.tasks) == 1:
            self._begin(worker)

    def events(self, timeout):
        """A driver takes a moment to come back, so a large pool's answers arrive several at a time."""
        first = min(worker.ends for worker in self.workers) + 0.001 * (len(self.workers) - 1)
        self.now = max(self.now, min(first, self.now + timeout + 1e-9))
        return [event for worker in self.workers if worker.ends <= self.now for event in self._end(worker)]

    def _end(self, worker):
        if cause := self.world.kills(worker.tasks[0]):
            return self.abandon(worker, cause)
        event = Answered(worker.tasks.popleft(), worker.answer, worker.name, worker.ends - worker.since)
        self.busy_seconds += event.seconds
        self.fits.count(event.task, event.answer)
        self._begin(worker)
        return [event]

    def seconds_on_task(self, worker):
        return 0.0

    def abandon(self, worker, cause):
        lost = [Lost(task, None if position else cause) for position, task in enumerate(worker.tasks)]
        self.busy_seconds += min(self.now, worker.ends) - worker.since
        worker.tasks.clear()
        self._begin(worker)
        return lost

    def _begin(self, worker):
        worker.since, worker.ends = self.now, math.inf
        if worker.tasks:
            worker.answer, seconds = self.fits.answer(worker.tasks[0])
            worker.ends = self.now + JOURNEY_SECONDS + seconds


class Run:
    """One simulated command. It also stands in for the run's folder."""

    def __init__(self, world, strategy="auto", seconds=None, limit=None, earlier=None):
        self.pool, self.targets = FalsePool(world), world.targets()
        self.records, self.models, self.members = dict(earlier.records) if earlier else {}, {}, []
        self.budget = Budget(seconds, 0.0, lambda: self.pool.now)
        context = SearchContext(
            world.spaces, world.metric, self.targets, world.costs(), Machine(world.workers, world.cpus)
        )
        history = History(self.records.values(), lambda id_: self.records[id_].predictions)
        proposals = build_strategy(strategy, world.spaces, world.seed, limit, self.targets.task, world.rows)
        self.search = Search(context, proposals, history, self.budget, self.pool, self)
        self.is_complete = self.search.run()
        # A quick report takes half of the time that is set aside for it, and no report takes more than it is given.
        self.seconds = self.pool.now + EXIT_SECONDS + max(0, min(self.budget.for_report(), 0.02 * (seconds or 0), 2.5))

    @property
    def finished(self):
        return sorted((one for one in self.records.values() if one.score), key=lambda one: one.score.value)

    def store(self, records):
        self.records |= {record.candidate.id: record for record in records}

    def rank(self, limits):
        self.pool.now += 0.2
        self.members, seconds = self.finished[:1], limits.seconds if limits else 0
        for _, record in self.search.standings.members:
            cost = 0 if not limits or record.candidate.id in limits.free else limits.cost(record, self.targets)
            if not limits or (limits.allows(record, self.targets) and cost <= seconds):
                self.members.append(record)
                seconds -= cost
        return self.members

    def save(self, models, causes):
        self.models = models
