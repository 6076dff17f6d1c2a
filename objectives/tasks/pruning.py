"""Pruning within a fit: in a race, a recipe grows no more trees once they could not bring it level with the leader."""

from dataclasses import replace

from objectives.learners.base import Fit
from objectives.metrics.metric import Metric
from objectives.targets import Targets
from objectives.tasks.evidence import fold_evidence, is_behind
from objectives.tasks.folds import Prepared
from objectives.tasks.unit import Evidence, Request
from spaces.family import Family

HALVINGS, LEAST_TREES = 4, 10
"""A fit is also judged at a half, a quarter and so on of its trees. Fewer than this many show no trend."""
AVERAGING_MARGIN = 2.0
"""A forest's error falls as one over its trees only on average, so it is allowed this many times that gain."""


def with_checkpoints(request: Request) -> Request:
    """The added stops answer no candidate, and are there only to be judged."""
    halved = (request.stops[-1] >> times for times in range(1, HALVINGS + 1))
    added = {stop: request.recipe for stop in halved if stop >= LEAST_TREES}
    return replace(request, candidates={**added, **request.candidates})


def most_gain(family: Family, gain: float, earlier: int, now: int, last: int) -> float:
    """The most that the trees from `now` to `last` can add, if those from `earlier` to `now` added `gain`."""
    if family.averages:
        return AVERAGING_MARGIN * max(0.0, gain) * (1 / now - 1 / last) / (1 / earlier - 1 / now)
    # A booster's later trees add no more, each, than its earlier ones.
    return max(0.0, gain) * (last - now) / (now - earlier)


class Pruning:
    def __init__(self, metric: Metric, targets: Targets, split: int, family: Family, to_beat: Evidence) -> None:
        self.metric, self.targets, self.split, self.family, self.to_beat = metric, targets, split, family, to_beat
        self.steering: dict[Fit, dict[int, float]] = {}

    def go_on(self, prepared: Prepared, fit: Fit) -> bool:
        now, last = max(fit.scores), fit.stops[-1]
        # Balanced or logged scores are put right only after the fit, so until then they cannot be compared.
        if now == last or now < LEAST_TREES or prepared.preparation.calibration:
            return True
        [own] = fold_evidence(self.metric, self.targets, self.split, {now: prepared.restore(fit.scores[now])}).values()
        curve = self.steering.setdefault(fit, {})
        curve[now] = own.steering
        if (earlier := max((stop for stop in curve if 2 * stop <= now), default=None)) is None:
            return True
        gain = most_gain(self.family, own.steering - curve[earlier], earlier, now, last)
        return not is_behind(Evidence(own.steering + gain, own.blocks, own.score + gain), self.to_beat)
