"""What the two gradient boosters have in common."""

from collections.abc import Callable, Mapping

import numpy as np

from objectives.learners.base import Fold
from objectives.targets import Task
from spaces.annotations import Params, ParamValue

FEW_ROWS = 64
"""Up to this many, waking other threads takes longer than predicting."""

Loss = Callable[[Fold, np.ndarray], tuple[np.ndarray, np.ndarray]]


def own_loss(params: Params) -> tuple[dict[str, ParamValue], Loss | None]:
    """The parameters that are set and, apart, a user's `objective(y_true, raw) -> (gradient, hessian)`."""
    given = {name: value for name, value in params.items() if value is not None}
    if not callable(given.get("objective")):
        return given, None
    function = given.pop("objective")

    def weighted(fold: Fold, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = function(fold.y.astype(np.float32), raw)
        weights = 1 if fold.weights is None else fold.weights if raw.ndim == 1 else fold.weights[:, None]
        return gradient * weights, hessian * weights

    return given, weighted


def on_fold(loss: Loss, fold: Fold) -> Callable:
    """In the form that both libraries call, with their own matrix as the second argument."""
    return lambda raw, matrix: loss(fold, raw)


def probabilities(task: Task, scores: np.ndarray) -> np.ndarray:
    if task != "regression" and scores.size and (scores.min() < 0 or scores.max() > 1):
        raise ValueError("this objective does not give probabilities. Choose one for classification.")
    return scores


def refuse_with_constraints(params: Params, unsafe: Mapping[str, Callable[[ParamValue], bool]]) -> None:
    """`unsafe` tests for the values under which the library accepts monotone constraints, and then breaks them."""
    for name, is_unsafe in unsafe.items():
        if params.get("monotone_constraints") and name in params and is_unsafe(params[name]):
            raise ValueError(f"{name} = {params[name]!r} cannot keep a monotone constraint. Remove it from the space.")


def constructor_code(library: str, prefix: str, task: Task, params: Params) -> str:
    name = prefix + ("Regressor" if task == "regression" else "Classifier")
    arguments = "".join(f"    {key}={value!r},\n" for key, value in params.items())
    return f"from {library} import {name}\n\nmodel = {name}(\n{arguments})\n"
