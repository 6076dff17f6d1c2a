"""scikit-learn's random forest, extra-trees and single tree, under its parameter names."""

from spaces.directions import check_directions
from spaces.family import Family, names
from spaces.rules import BOOLEAN, SHARE, at_least, checking, count_or_share, words
from spaces.values import Range

TREES = Range(25, 500, log=True)
COLUMN_SHARE = Range(0.05, 1.0, log=True)
LEAF_ROWS = Range(1, 30, log=True)
FOREST = {
    "n_estimators": TREES,
    "max_features": COLUMN_SHARE,
    "min_samples_leaf": LEAF_ROWS,
    "max_samples": Range(0.3, 1.0),
}
EXTRA_TREES = {"n_estimators": TREES, "max_features": COLUMN_SHARE, "min_samples_leaf": LEAF_ROWS}
TREE = {"max_depth": Range(2, 30, log=True), "min_samples_leaf": Range(1, 200, log=True)}
GRID = {"n_estimators": [50, 100, 200, 400], "max_depth": [5, 10, 20, None], "max_features": [0.2, 0.4, 0.6]}

INTEGERS = names("max_depth max_leaf_nodes")
REALS = names("min_impurity_decrease min_weight_fraction_leaf ccp_alpha")
# The first three are counts when whole and shares when not, so their type must stay as it was written.
OTHERS = names("max_features min_samples_leaf min_samples_split criterion class_weight monotonic_cst")
CHECK = checking(
    max_depth=at_least(1),
    max_leaf_nodes=at_least(2),
    min_impurity_decrease=at_least(0),
    min_weight_fraction_leaf=SHARE,
    ccp_alpha=at_least(0),
    max_features=words("sqrt log2", otherwise=count_or_share()),
    min_samples_leaf=count_or_share(),
    min_samples_split=count_or_share(2),
    max_samples=count_or_share(),
    criterion=words("gini entropy log_loss squared_error absolute_error poisson"),
    class_weight=words("balanced balanced_subsample"),
    bootstrap=BOOLEAN,
    splitter=words("best random"),
    monotonic_cst=check_directions,
)


def _ensemble(name: str, learner: str, speed: float, spaces: dict) -> Family:
    return Family(
        name,
        learner=f"objectives.learners.forest:{learner}",
        libraries=("sklearn",),
        cost=lambda rows, columns: 0.02 + rows**1.15 * (columns + 4) * speed,
        quick_if_sparse=True,
        stretch=0.5,
        threaded=True,
        integers=("n_estimators", *INTEGERS),
        reals=REALS,
        others=(*OTHERS, "bootstrap", "max_samples"),
        check=CHECK,
        monotone="monotonic_cst",
        stop="n_estimators",
        default_stop=100,
        averages=True,
        together=("max_depth",),
        spaces=spaces,
    )


FAMILIES = [
    _ensemble(
        "forest",
        "Forest",
        speed=3e-6,
        spaces={"forest": FOREST, "forest-grid": GRID},
    ),
    _ensemble(
        "extra-trees",
        "ExtraTrees",
        speed=2.2e-6,
        spaces={"extra-trees": EXTRA_TREES},
    ),
    Family(
        "tree",
        learner="objectives.learners.forest:SingleTree",
        libraries=("sklearn",),
        cost=lambda rows, columns: 0.002 + rows**1.15 * (columns + 4) * 1e-7,
        quick_if_sparse=True,
        integers=INTEGERS,
        reals=REALS,
        others=(*OTHERS, "splitter"),
        check=CHECK,
        monotone="monotonic_cst",
        spaces={"tree": TREE},
        in_auto=False,
    ),
]
