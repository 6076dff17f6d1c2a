"""`LogisticRegression`, under its parameter names. For regression it is `Ridge` with alpha = 1 / C."""

from spaces.family import Family, names
from spaces.values import Range

FAMILIES = [
    Family(
        "logistic",
        learner="objectives.learners.logistic:Logistic",
        libraries=("sklearn",),
        cost=lambda rows, columns: 0.003 + rows * (columns + 20) * 4e-8,
        integers=("max_iter",),
        reals=names("C l1_ratio tol"),
        others=names("solver fit_intercept class_weight"),
        prepare={"scale": True},
        takes_missing=False,
        spaces={"logistic": {"C": Range(0.001, 1000, log=True)}},
        starts=({"C": 1.0}, {"C": 0.05}, {"C": 30.0}),
    )
]
