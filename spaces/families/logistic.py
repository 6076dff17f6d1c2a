"""`LogisticRegression`, under its parameter names. For regression it is `Ridge` with alpha = 1 / C."""

from spaces.family import Family, names
from spaces.rules import BOOLEAN, POSITIVE, SHARE, at_least, checking, words
from spaces.values import Range

RANGES = {"C": Range(0.001, 1000, log=True), "log_skewed": [False, True]}

FAMILIES = [
    Family(
        "logistic",
        learner="objectives.learners.logistic:Logistic",
        libraries=("sklearn",),
        cost=lambda rows, columns: 0.003 + rows * (columns + 20) * 4e-8,
        integers=("max_iter",),
        reals=names("C l1_ratio tol"),
        others=names("solver fit_intercept class_weight"),
        check=checking(
            C=POSITIVE,
            l1_ratio=SHARE,
            tol=at_least(0),
            max_iter=at_least(1),
            solver=words("lbfgs liblinear newton-cg newton-cholesky sag saga"),
            fit_intercept=BOOLEAN,
            class_weight=words("balanced"),
        ),
        preload=("sklearn.linear_model",),
        prepare={"scale": True},
        takes_missing=False,
        spaces={"logistic": RANGES},
    )
]
