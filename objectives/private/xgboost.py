"""XGBoost's private names."""

from collections.abc import Callable

import xgboost
from xgboost.core import _LIB, _check_call


def add_tree_unchecked(booster: xgboost.Booster, matrix: xgboost.DMatrix, number: int) -> None:
    """`Booster.update` compares the columns' names again for every tree, which is up to a quarter of a small fit."""
    _check_call(_LIB.XGBoosterUpdateOneIter(booster.handle, number, matrix.handle))


def matrix_made_by(model: "xgboost.XGBModel", fit: Callable[[], object]) -> xgboost.DMatrix:
    """Call `fit`, and return the training matrix that the wrapper built for it."""
    made = []

    def keep(**arguments: object) -> xgboost.DMatrix:
        made.append(type(model)._create_dmatrix(model, **arguments))
        return made[-1]

    model._create_dmatrix = keep
    fit()
    del model._create_dmatrix
    return made[0]


def holding(booster: xgboost.Booster) -> dict[str, xgboost.Booster]:
    """Return the attributes that make a wrapper predict with this booster."""
    return {"_Booster": booster}
