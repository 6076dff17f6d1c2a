import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

import search


@pytest.fixture(scope="session")
def frame():
    """With an index that is not the rows' positions, and a row that has no label."""
    x, y = make_classification(240, 5, weights=[0.7], flip_y=0.15, random_state=0)
    table = pd.DataFrame(x, columns=list("abcde"), index=np.arange(240)[::-1] * 3)
    return table.assign(
        plan=np.array(["<b>gold</b>", "free"])[np.arange(240) % 2], churn=[None, *np.array(["no", "yes"])[y[1:]]]
    )


@pytest.fixture(scope="session")
def space():
    return search.Space("lightgbm", {"n_estimators": [3, 20], "num_leaves": [2, 8], "learning_rate": [0.01, 0.3]})


@pytest.fixture(scope="session")
def result(frame, space, tmp_path_factory):
    out = tmp_path_factory.mktemp("api") / "run"
    return search.run(frame, "churn", space=space, folds=3, metric="tpr@10%fpr", out=out, progress=False)
