"""What a saved model keeps about its training rows, in place of the rows themselves."""

from dataclasses import replace

import numpy as np

from objectives.model.drift import Flagged, Reference
from objectives.model.intervals import ErrorBands
from objectives.model.model import Ensemble
from search.results.folder import RunFolder


def with_summaries(ensemble: Ensemble, run: RunFolder) -> Ensemble:
    """Add what drift messages and `predict --interval` need to know of the training rows and their predictions."""
    reference = Reference(run.summaries)
    stored = {} if run.schema.task == "multiclass" else run.store.predictions(list(ensemble.weights), run.targets.shape)
    if stored.keys() != ensemble.weights.keys():
        return replace(ensemble, reference=reference)
    predictions = np.sum([weight * stored[id_] for id_, weight in ensemble.weights.items()], axis=0)
    if run.schema.task == "regression":
        errors = ErrorBands.learn(run.targets, predictions)
        if sample := run.sample():
            errors = errors.by_inputs(run.targets, predictions, run.schema, *sample)
        return replace(ensemble, reference=reference, errors=errors)
    scored, cut, weights = run.targets.fold_of[0] >= 0, ensemble.cut or 0.0, run.targets.weights
    is_flagged = predictions[0][scored] >= cut
    shares = [is_flagged.mean(), *([] if weights is None else [np.average(is_flagged, weights=weights[scored])])]
    flagged = Flagged(cut, list(map(float, shares)), len(is_flagged))
    return replace(ensemble, reference=replace(reference, flagged=flagged))
