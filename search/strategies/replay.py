"""What a race would have done with recipes that have been fitted on every fold."""

from collections.abc import Sequence

from objectives.metrics.metric import Metric
from objectives.targets import Targets
from objectives.tasks.evidence import fold_evidence, race_order
from objectives.tasks.unit import FoldPredictions
from search.strategies.standings import Standings, next_step


def share_saved(metric: Metric, targets: Targets, recipes: Sequence[FoldPredictions]) -> float:
    """Estimate the share of the fitting time that a race saves. It uses the recipes up."""
    standings, order = Standings(metric, targets, with_blend=False), race_order(targets)
    whole, spent, done = sum(_seconds(fitted, order) for fitted in recipes), 0.0, 0
    while (step := next_step(done, len(order))) < len(order):
        for fitted in recipes:
            spent += _seconds(fitted, order[done:step])
            for split in order[done:step]:
                fitted.evidence[split] = fold_evidence(metric, targets, split, fitted.scores[split])
            standings.survivors(fitted, order[:step])  # The leader is known before any is judged.
        for fitted in recipes:
            fitted.keep(standings.survivors(fitted, order[:step]))
        recipes, done = [fitted for fitted in recipes if fitted.stops], step
    spent += sum(_seconds(fitted, order[done:]) for fitted in recipes)
    return 1 - spent / whole if whole else 0.0


def _seconds(fitted: FoldPredictions, splits: Sequence[int]) -> float:
    """One fit answers all of a recipe's stops, so the largest sets its cost."""
    return sum(fitted.seconds[split][fitted.stops[-1]] for split in splits)
