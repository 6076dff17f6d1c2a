"""`SVC`, or `SVR` for regression, under their parameter names.

`scale_target` is ours. It standardises a regression target, so that one range of C and epsilon suits any unit.
"""

from spaces.family import Family, names
from spaces.values import Range

RANGES = {
    "C": Range(0.1, 100, log=True),
    # A list, because only "scale" follows the number of columns.
    "gamma": ["scale", 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0],
    "scale_target": True,
}
STARTS = [(2.0, "scale"), (10.0, 0.01), (5.0, 0.3)]

FAMILIES = [
    Family(
        "svc",
        learner="objectives.learners.svc:SupportVectors",
        libraries=("sklearn",),
        # With the five inner fits that calibrate it. Past the kernel cache's size, growth is faster than the square.
        cost=lambda rows, columns: 0.02 + rows**2.15 * (columns + 30) * 4e-10,
        integers=names("degree max_iter"),
        reals=names("C coef0 tol epsilon"),
        others=names("kernel gamma shrinking class_weight scale_target"),
        prepare={"scale": True},
        takes_missing=False,
        spaces={"svc": RANGES},
        starts=tuple({"C": c, "gamma": gamma, "scale_target": True} for c, gamma in STARTS),
    )
]
