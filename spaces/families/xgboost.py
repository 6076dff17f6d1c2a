"""XGBoost, under the parameter names of `XGBClassifier` and `XGBRegressor`."""

from spaces.directions import check_directions
from spaces.family import Family, aliases_of, names
from spaces.rules import checking, words
from spaces.values import Range

RANGES = {
    "n_estimators": Range(10, 2000, log=True),
    "learning_rate": Range(0.01, 0.3, log=True),
    "max_depth": Range(2, 10),
    "min_child_weight": Range(0.01, 20, log=True),
    "subsample": Range(0.5, 1),
    "colsample_bytree": Range(0.4, 1),
    "colsample_bylevel": Range(0.5, 1),
    "reg_lambda": Range(0.01, 30, log=True),
}
GRID = {
    "n_estimators": [100, 125],
    "max_depth": [6, 8],
    "subsample": [0.4, 0.5, 0.6],
    "colsample_bytree": [0.8, 0.9, 1.0],
    "colsample_bylevel": [0.4, 0.5, 0.6],
    "gamma": [0.05, 0.1, 0.15],
    "learning_rate": [0.25, 0.3, 0.35],
}
ALIASES = aliases_of(
    n_estimators="num_boost_round num_round",
    learning_rate="eta",
    gamma="min_split_loss",
    reg_alpha="alpha",
    reg_lambda="lambda",
)

FAMILIES = [
    Family(
        "xgboost",
        learner="objectives.learners.xgboost:XGBoost",
        libraries=("xgboost",),
        cost=lambda rows, columns: 0.02 + (rows + min(4 * rows, 8000)) * (columns + 10) * 6e-7,
        per_class=True,
        quick_if_sparse=True,
        stretch=2,
        threaded=True,
        integers=names(
            "n_estimators max_depth max_leaves max_bin max_cat_to_onehot max_cat_threshold num_parallel_tree"
        ),
        reals=names(
            "learning_rate gamma min_child_weight max_delta_step subsample colsample_bytree colsample_bylevel "
            "colsample_bynode reg_alpha reg_lambda scale_pos_weight base_score huber_slope tweedie_variance_power "
            "quantile_alpha rate_drop skip_drop"
        ),
        others=names(
            "objective grow_policy monotone_constraints tree_method sampling_method booster one_drop sample_type "
            "normalize_type"
        ),
        check=checking(
            monotone_constraints=check_directions,
            tree_method=words("auto hist approx exact"),
            booster=words("gbtree dart"),
        ),
        aliases=ALIASES,
        managed=names("eval_metric verbosity early_stopping_rounds num_class device enable_categorical missing"),
        monotone="monotone_constraints",
        objectives={
            "squared": "reg:squarederror",
            "absolute": "reg:absoluteerror",
            "quantile": "reg:quantileerror",
            "poisson": "count:poisson",
            "gamma": "reg:gamma",
            "tweedie": "reg:tweedie",
        },
        objective_parameters={"quantile": "quantile_alpha", "tweedie": "tweedie_variance_power"},
        stop="n_estimators",
        default_stop=100,
        rate="learning_rate",
        together=("max_depth",),
        takes_categories=True,
        spaces={"xgboost": RANGES, "xgboost-grid": GRID},
    )
]
