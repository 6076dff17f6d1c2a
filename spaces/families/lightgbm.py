"""LightGBM, under the parameter names of `LGBMClassifier` and `LGBMRegressor`."""

from spaces.directions import check_directions
from spaces.family import Family, aliases_of, names
from spaces.rules import checking, words
from spaces.values import Range

# LightGBM's own defaults cannot split on a category of under 100 rows.
CATEGORIES = {
    "min_data_per_group": Range(2, 100, log=True),
    "max_cat_to_onehot": Range(2, 64, log=True),
    "max_cat_threshold": Range(4, 32, log=True),
    "cat_smooth": Range(1, 100, log=True),
    "cat_l2": Range(1, 100, log=True),
}
RANGES = {
    "n_estimators": Range(10, 4000, log=True),
    "learning_rate": Range(0.01, 0.3, log=True),
    "num_leaves": Range(2, 200, log=True),
    "min_child_samples": Range(2, 100, log=True),
    "subsample": Range(0.6, 1),
    "colsample_bytree": Range(0.2, 1),
    "reg_lambda": Range(0.001, 30, log=True),
    "extra_trees": [False, True],
    "derive": ["none", "counts", "all"],
    **CATEGORIES,
}
GRID = {
    "n_estimators": [25, 50, 75, 100, 125, 150, 175, 200],
    "max_depth": [2, 3, 4, 5],
    "learning_rate": [0.1, 0.2, 0.3],
    "subsample": [0.5, 0.75, 1.0],
}
ALIASES = aliases_of(
    n_estimators="num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
    "num_boost_round max_iter",
    objective="objective_type app application loss",
    boosting_type="boosting boost",
    learning_rate="shrinkage_rate eta",
    num_leaves="num_leaf max_leaves max_leaf max_leaf_nodes",
    min_child_samples="min_data_in_leaf min_data_per_leaf min_data min_samples_leaf",
    min_child_weight="min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian min_hessian",
    min_split_gain="min_gain_to_split",
    subsample="bagging_fraction sub_row bagging",
    subsample_freq="bagging_freq",
    pos_bagging_fraction="pos_sub_row pos_subsample pos_bagging",
    neg_bagging_fraction="neg_sub_row neg_subsample neg_bagging",
    colsample_bytree="feature_fraction sub_feature",
    feature_fraction_bynode="sub_feature_bynode colsample_bynode",
    extra_trees="extra_tree",
    max_delta_step="max_tree_output max_leaf_output",
    reg_alpha="lambda_l1 l1_regularization",
    reg_lambda="lambda_l2 lambda l2_regularization",
    drop_rate="rate_drop",
    monotone_constraints="mc monotone_constraint monotonic_cst",
    monotone_constraints_method="monotone_constraining_method mc_method",
    monotone_penalty="monotone_splits_penalty ms_penalty mc_penalty",
    is_unbalance="unbalance unbalanced_sets",
    max_bin="max_bins",
    subsample_for_bin="bin_construct_sample_cnt",
    enable_bundle="is_enable_bundle bundle",
    linear_tree="linear_trees",
)

FAMILIES = [
    Family(
        "lightgbm",
        learner="objectives.learners.lightgbm:LightGBM",
        libraries=("lightgbm",),
        cost=lambda rows, columns: 0.02 + (rows + min(4 * rows, 8000)) * (columns + 10) * 3e-7,
        per_class=True,
        quick_if_sparse=True,
        stretch=2,
        threaded=True,
        integers=names(
            "n_estimators num_leaves max_depth min_child_samples subsample_freq max_bin min_data_per_group "
            "max_cat_threshold max_cat_to_onehot min_data_in_bin subsample_for_bin max_drop"
        ),
        reals=names(
            "learning_rate min_split_gain min_child_weight subsample colsample_bytree feature_fraction_bynode "
            "reg_alpha reg_lambda scale_pos_weight path_smooth cat_smooth cat_l2 max_delta_step alpha "
            "tweedie_variance_power poisson_max_delta_step fair_c sigmoid pos_bagging_fraction neg_bagging_fraction "
            "top_rate other_rate drop_rate skip_drop linear_lambda monotone_penalty cegb_tradeoff cegb_penalty_split"
        ),
        others=names(
            "objective extra_trees data_sample_strategy monotone_constraints monotone_constraints_method boosting_type "
            "class_weight is_unbalance boost_from_average reg_sqrt uniform_drop xgboost_dart_mode linear_tree "
            "use_missing zero_as_missing enable_bundle"
        ),
        check=checking(monotone_constraints=check_directions, class_weight=words("balanced")),
        aliases=ALIASES,
        managed=names(
            "metric metrics verbose verbosity early_stopping early_stopping_round early_stopping_rounds num_class "
            "device device_type deterministic force_col_wise force_row_wise feature_pre_filter categorical_feature "
            "bagging_seed feature_fraction_seed"
        ),
        monotone="monotone_constraints",
        objectives={
            "squared": "regression",
            "absolute": "regression_l1",
            "relative": "mape",
            "quantile": "quantile",
            "poisson": "poisson",
            "gamma": "gamma",
            "tweedie": "tweedie",
        },
        objective_parameters={"quantile": "alpha", "tweedie": "tweedie_variance_power"},
        stop="n_estimators",
        default_stop=100,
        rate="learning_rate",
        takes_categories=True,
        for_categories=tuple(CATEGORIES),
        spaces={"lightgbm": RANGES, "boosting-grid": GRID},
    )
]
