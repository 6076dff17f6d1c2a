"""LightGBM, under the parameter names of `LGBMClassifier` and `LGBMRegressor`."""

from spaces.family import Family, names
from spaces.values import Range

RANGES = {
    "n_estimators": Range(10, 2000, log=True),
    "learning_rate": Range(0.01, 0.3, log=True),
    "num_leaves": Range(2, 200, log=True),
    "min_child_samples": Range(2, 100, log=True),
    "subsample": Range(0.6, 1),
    "colsample_bytree": Range(0.2, 1),
    "reg_lambda": Range(0.001, 30, log=True),
    "extra_trees": [False, True],
}
GRID = {
    "n_estimators": [25, 50, 75, 100, 125, 150, 175, 200],
    "max_depth": [2, 3, 4, 5],
    "learning_rate": [0.1, 0.2, 0.3],
    "subsample": [0.5, 0.75, 1.0],
}
STARTED = names("learning_rate num_leaves min_child_samples subsample colsample_bytree reg_lambda extra_trees")
STARTS = [
    (0.1, 16, 20, 1.0, 0.7, 1.0, False),
    (0.15, 4, 20, 1.0, 0.5, 1.0, False),
    (0.08, 6, 10, 0.8, 0.4, 3.0, False),
    (0.06, 64, 4, 0.8, 0.7, 0.05, True),
    (0.04, 50, 20, 0.75, 0.6, 0.1, False),
    (0.04, 24, 5, 0.9, 0.3, 0.5, False),
    (0.08, 16, 50, 1.0, 0.5, 25.0, False),
]

FAMILIES = [
    Family(
        "lightgbm",
        learner="objectives.learners.lightgbm:LightGBM",
        libraries=("lightgbm",),
        cost=lambda rows, columns: 0.02 + (rows + min(4 * rows, 8000)) * (columns + 10) * 3e-7,
        per_class=True,
        stretch=4,
        threaded=True,
        integers=names(
            "n_estimators num_leaves max_depth min_child_samples subsample_freq max_bin min_data_per_group "
            "max_cat_threshold max_cat_to_onehot"
        ),
        reals=names(
            "learning_rate min_split_gain min_child_weight subsample colsample_bytree feature_fraction_bynode "
            "reg_alpha reg_lambda scale_pos_weight path_smooth cat_smooth cat_l2 max_delta_step alpha"
        ),
        others=names("objective extra_trees data_sample_strategy monotone_constraints"),
        stop="n_estimators",
        default_stop=100,
        rate="learning_rate",
        takes_categories=True,
        spaces={"lightgbm": RANGES, "boosting-grid": GRID},
        starts=tuple(dict(zip(STARTED, start, strict=True)) for start in STARTS),
    )
]
