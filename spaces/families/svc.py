"""`SVC`, or `SVR` for regression, under their parameter names.

`scale_target` is ours. It standardises a regression target, so that one range of C and epsilon suits any unit.
"""

from spaces.family import Family, names
from spaces.rules import BOOLEAN, POSITIVE, at_least, checking, words
from spaces.values import Range

RANGES = {
    "C": Range(0.1, 100, log=True),
    # A list, because only "scale" follows the number of columns.
    "gamma": ["scale", 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0],
    "scale_target": True,
    "log_skewed": [False, True],
}

FAMILIES = [
    Family(
        "svc",
        learner="objectives.learners.svc:SupportVectors",
        libraries=("sklearn",),
        # With the five inner fits that calibrate it. Past the kernel cache's size, growth is faster than the square.
        cost=lambda rows, columns: 0.02 + rows**2.15 * (columns + 30) * 5e-10,
        integers=names("degree max_iter"),
        reals=names("C coef0 tol epsilon"),
        others=names("kernel gamma shrinking class_weight scale_target"),
        check=checking(
            C=POSITIVE,
            tol=POSITIVE,
            epsilon=at_least(0),
            degree=at_least(1),
            kernel=words("rbf linear poly sigmoid"),
            gamma=words("scale auto", otherwise=at_least(0)),
            shrinking=BOOLEAN,
            scale_target=BOOLEAN,
            class_weight=words("balanced"),
        ),
        preload=("sklearn.calibration", "sklearn.compose", "sklearn.svm"),
        prepare={"scale": True},
        takes_missing=False,
        spaces={"svc": RANGES},
    )
]
