"""Weights, costs from a column and the regression losses, against repeated rows and scikit-learn."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

from objectives.metrics.metric import Draws
from objectives.metrics.names import described, is_own, metric_columns, metric_names, parse_metric
from objectives.metrics.safe_cut import safe_cut
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import check_metric, score_all
from objectives.targets import Targets
from search.results.baseline import no_skill
from spaces import InputError

ROWS = 300
TASKS = ("binary", "multiclass", "regression")
LOSSES = {
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "rmsle": sk.root_mean_squared_log_error,
    "mape": sk.mean_absolute_percentage_error,
    "poisson": sk.mean_poisson_deviance,
    "gamma": sk.mean_gamma_deviance,
    "tweedie:1.5": partial(sk.mean_tweedie_deviance, power=1.5),
    "tweedie:3": partial(sk.mean_tweedie_deviance, power=3),
    "pinball:0.9": partial(sk.mean_pinball_loss, alpha=0.9),
}


def made_up(task, seed=0):
    """Return weighted targets and one candidate's predictions, of which many are tied."""
    random, classes = np.random.default_rng(seed), {"binary": 2, "multiclass": 4, "regression": 0}[task]
    y = random.integers(classes, size=ROWS) if classes else random.gamma(2, size=ROWS)
    if task == "multiclass":
        scores = (random.dirichlet(np.ones(4), ROWS) + 0.3 * np.eye(4)[y]) / 1.3
    else:
        scores = np.round(0.02 + 0.3 * y + 0.66 * random.random(ROWS), 2)
    weights, columns = random.choice([0.0, 1, 2, 9], ROWS), {"COL": random.integers(20, size=ROWS).astype(float)}
    return Targets(task, y, classes, (np.arange(ROWS) % 3)[None], weights=weights, columns=columns), scores[None]


def repeated(targets):
    rows = np.repeat(np.arange(ROWS), targets.weights.astype(int))
    columns = {name: values[rows] for name, values in targets.columns.items()}
    return replace(targets, y=targets.y[rows], fold_of=targets.fold_of[:, rows], weights=None, columns=columns), rows


def figures(score):
    return [score.value, score.tie_break, score.cut, *score.by_fold, *score.metrics.values()]


@pytest.mark.parametrize(("task", "name"), [(task, name) for task in TASKS for name in described(task)])
def test_whole_weights_score_as_rows_repeated_whatever_their_unit(task, name):
    for seed in range(4):
        targets, predictions = made_up(task, seed)
        targets = replace(targets, ordered=seed == 3)
        metric = parse_metric(name, task)
        metric = parse_metric(name, task, cut=0.5) if seed == 2 and metric.learns_cut else metric
        plain, rows = repeated(targets)
        (expected,) = score_all(metric, plain, [predictions[:, rows]])
        for unit in (1, 0.001, 1e6 / 3):
            (score,) = score_all(metric, replace(targets, weights=unit * targets.weights), [predictions])
            assert figures(score) == pytest.approx(figures(expected))


@pytest.mark.parametrize(
    ("task", "name", "cut"),
    [
        ("binary", "f1", 0.5),
        ("binary", "mcc", 0.5),
        ("binary", "cost:fn=COL,fp=5", 0.5),
        ("binary", "log_loss", None),
        ("multiclass", "f1_macro", None),
        ("regression", "r2", None),
    ],
)
def test_a_draw_multiplies_the_weights(task, name, cut):
    (targets, (scores,)), metric = made_up(task), parse_metric(name, task, cut)
    draws, weights = (
        Draws(np.arange(ROWS) % 10, np.random.default_rng(0).multinomial(10, [0.1] * 10, 4)),
        targets.weights + 1,
    )
    inside = metric.resample(Sample.of(targets.y, scores, weights, targets.columns), draws).inside[:, 0]
    expected = [metric.of(targets.y, scores, weights * drawn[draws.block], targets.columns) for drawn in draws.weights]
    np.testing.assert_allclose(inside, expected, rtol=1e-5)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_is_scikit_learns_and_its_baseline_is_the_best_constant(name):
    (targets, (scores,)), metric = made_up("regression"), parse_metric(name, "regression")
    y = np.floor(targets.y) if name in ("poisson", "tweedie:1.5", "rmsle") else targets.y
    for weights in (None, targets.weights):
        assert metric.of(y, scores, weights) == pytest.approx(LOSSES[name](y, scores, sample_weight=weights))
    baseline = no_skill(replace(targets, y=y), metric)[0]
    others = [metric.of(y, np.full(ROWS, value), targets.weights) for value in np.linspace(0.1, 6, 60)]
    assert metric.of(y, baseline, targets.weights) <= min(others) + 1e-12
    assert metric.of(y, scores, None) < metric.of(y, np.full(ROWS, -3.0)) < np.inf


def test_r2_does_not_depend_on_the_unit():
    (targets, (scores,)), metric = made_up("regression"), parse_metric("r2", "regression")
    assert metric.of(1e-20 * targets.y, 1e-20 * scores) == pytest.approx(sk.r2_score(targets.y, scores))


@pytest.mark.parametrize(
    ("name", "value"), [("rmsle", -1), ("mape", 0), ("poisson", -1), ("gamma", 0), ("tweedie:1.5", -1)]
)
def test_a_target_outside_a_metrics_domain_is_refused(name, value):
    targets, _ = made_up("regression")
    targets.y[-1], targets.weights[-1] = value, 1
    with pytest.raises(InputError, match=f"needs targets.*such as {value}.*--metric"):
        check_metric(parse_metric(name, "regression"), targets)
    assert name not in metric_names("regression", targets.y)
    assert name in metric_names("regression", targets.y[:-1])


def test_costs_from_a_column_call_each_fold_at_the_cheapest_cut_of_the_others():
    targets, predictions = made_up("binary")
    y, scores, amounts, fold = targets.y, predictions[0], targets.columns["COL"], targets.fold_of[0]

    def cost(rows, cut):
        return (targets.weights * np.where(scores >= cut, 5 * (1 - y), amounts * y))[rows].sum()

    cuts = [2, *np.unique(scores)[::-1]]
    total = sum(cost(fold == held, min(cuts, key=partial(cost, fold != held))) for held in range(3))
    (score,) = score_all(parse_metric("cost:fn=COL,fp=5", "binary"), targets, [predictions])
    assert score.value == pytest.approx(total / targets.weights.sum())
    assert score.cut == min(cuts, key=partial(cost, slice(None)))
    amounts[(y == 1) & (targets.weights > 0)] = np.nan
    with pytest.raises(InputError, match="missing or negative"):
        check_metric(parse_metric("cost:fn=COL,fp=5", "binary"), targets)


def test_names():
    assert metric_columns("Cost: FP=2, fn=Claim Amount") == ("Claim Amount",)
    assert is_own("pinball:mine") and not is_own("pinball:0.9")
    for name in ("pinball:1", "pinball", "tweedie:0.5"):
        with pytest.raises(InputError, match="needs a"):
            parse_metric(name, "regression")
    for name in ("cost:fn=-5,fp=1", "cost:fn=1e3,fp=1", "cost:fn=0,fp=0", "cost:fn=1,FN=2"):
        with pytest.raises(InputError, match="Cannot read the costs"):
            parse_metric(name, "binary")


def own(function, task="regression", lower_is_better=False):
    return replace(parse_metric("mine:f", task, load_code=False, lower_is_better=lower_is_better), function=function)


def test_an_own_metric_gets_the_weights_and_columns_that_it_asks_for():
    targets, predictions = made_up("regression")
    metric = own(lambda y, scores, sample_weight, COL, other=1: (sample_weight * COL * scores).sum())
    expected = (targets.weights * targets.columns["COL"] * predictions).sum() / 3
    assert score_all(metric, targets, [predictions])[0].value == pytest.approx(expected)
    with pytest.raises(InputError, match="would ignore the rows' weights"):
        check_metric(own(lambda y, scores: 0.0), targets)


@pytest.mark.parametrize(
    ("task", "name", "sign"),
    [
        ("regression", "mean_poisson_deviance", -1),
        ("regression", "median_absolute_error", -1),
        ("regression", "mean_pinball_loss", -1),
        ("regression", "r2_score", 1),
        ("binary", "brier_score_loss", -1),
        ("binary", "average_precision_score", 1),
        ("multiclass", "log_loss", -1),
    ],
)
def test_scikit_learns_directions_are_known_and_a_wrong_direction_is_refused(task, name, sign):
    targets, _ = made_up(task)
    targets = replace(targets, y=np.floor(targets.y))
    check_metric(known := parse_metric(f"sklearn.metrics:{name}", task), targets)
    assert known.sign == sign
    with pytest.raises(InputError, match=f"worst model would win. {'Add' if sign < 0 else 'Leave out'} --lower"):
        check_metric(own(getattr(sk, name), task, lower_is_better=sign > 0), targets)


def test_a_metric_that_a_constant_also_meets_or_cannot_score_is_judged_fairly():
    targets = replace(made_up("regression")[0], weights=None)
    check_metric(own(lambda y, scores: -abs(y.mean() - scores.mean())), targets)
    check_metric(own(lambda y, scores: np.corrcoef(y, scores)[0, 1]), targets)
    with pytest.raises(InputError, match="worst model"):
        check_metric(own(lambda y, scores: 1 - np.corrcoef(y, scores)[0, 1] if np.ptp(scores) else np.nan), targets)


@pytest.mark.parametrize("name", ["tpr@5%fpr", "recall@50%precision"])
def test_a_cut_from_sampled_negatives_keeps_its_promise_on_the_population(name):
    """Negatives are uniform and a positive's score is a uniform's 30th root, so a cut's true rates are known."""
    random, y = np.random.default_rng(0), np.repeat([0, 0, 1], [1000, 500, 400])
    weights = np.repeat([10.0, 20, 1], [1000, 500, 400]) * (1 if name == "tpr@5%fpr" else 0.3)
    weights[y == 1] = 1
    targets, metric = (
        Targets("binary", y, 2, (np.arange(1900) % 3)[None], weights=weights),
        parse_metric(name, "binary"),
    )
    cuts = np.array(
        [safe_cut(metric, targets, random.random((1, 1900)) ** np.where(y, 1 / 30, 1)).cut for _ in range(150)]
    )
    if name == "tpr@5%fpr":
        assert 0.044 < (1 - cuts).mean() < 0.0505
    else:
        found = 400 * (1 - cuts**30)
        assert 0.495 < (found / (found + 6000 * (1 - cuts))).mean() < 0.55
