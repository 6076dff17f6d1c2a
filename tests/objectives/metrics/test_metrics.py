"""Every metric against a calculation that shares no code with the kernel."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.model_selection import KFold, StratifiedKFold

from objectives.metrics.metric import Draws
from objectives.metrics.names import parse_metric
from objectives.metrics.safe_cut import safe_cut
from objectives.metrics.sample import Sample
from objectives.metrics.scoring import score_all
from objectives.targets import Targets
from spaces import InputError

FOLDS = 3


def make_truth(task, y, repeats=1, classes=2):
    fold_of = np.zeros((repeats, len(y)), int)
    for repeat in range(repeats):
        splitter = (KFold if task == "regression" else StratifiedKFold)(FOLDS, shuffle=True, random_state=repeat)
        for fold, (_, held) in enumerate(splitter.split(y, y)):
            fold_of[repeat, held] = fold
    return Targets(task, y, 0 if task == "regression" else classes, fold_of)


@st.composite
def binary_cases(draw):
    """From two distinct scores, where nearly all rows tie, to no ties at all."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    y = random.permutation(np.repeat([0, 1], [draw(st.integers(3, 150)), draw(st.integers(3, 40))]))
    steps, skill = draw(st.sampled_from([1, 4, 20, 10**9])), draw(st.sampled_from([-0.3, 0, 0.3, 0.7]))
    scores = np.clip(random.random((3, len(y))) * 0.7 + skill * y, 0, 1)
    return make_truth("binary", y), np.round(scores * steps) / steps


def counts(y, flagged):
    return (
        (flagged & (y == 1)).sum(),
        (flagged & (y == 0)).sum(),
        (~flagged & (y == 1)).sum(),
        (~flagged & (y == 0)).sum(),
    )


def share(top, bottom):
    return top / bottom if bottom else 0.0


AT_CUT = {
    "f1": lambda tp, fp, fn, tn: share(2 * tp, 2 * tp + fp + fn),
    "f2": lambda tp, fp, fn, tn: share(5 * tp, 5 * tp + fp + 4 * fn),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "balanced_accuracy": lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "mcc": lambda tp, fp, fn, tn: share(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    "cost:fn=5,fp=1": lambda tp, fp, fn, tn: -(5 * fn + fp) / (tp + fp + fn + tn),
}
UNDER_FLOOR = {
    "tpr@1%fpr": lambda tp, fp, fn, tn: tp / (tp + fn) * (100 * fp <= fp + tn),
    "tpr@12.5%fpr": lambda tp, fp, fn, tn: tp / (tp + fn) * (8 * fp <= fp + tn),
    "recall": lambda tp, fp, fn, tn: tp / (tp + fn) * (10 * fp <= fp + tn),
    "recall@90%precision": lambda tp, fp, fn, tn: tp / (tp + fn) * (10 * tp >= 9 * (tp + fp)),
    "precision@90%recall": lambda tp, fp, fn, tn: share(tp, tp + fp) * (10 * tp >= 9 * (tp + fn)),
    "precision": lambda tp, fp, fn, tn: share(tp, tp + fp) * (2 * tp >= tp + fn),
    "break_even": lambda tp, fp, fn, tn: tp / (tp + fn) * (fp <= fn),
}


def best_cut(formula, y, scores):
    cuts = [np.inf, *sorted(set(scores), reverse=True)]
    values = [formula(*counts(y, scores >= cut)) for cut in cuts]
    return next((cut, value) for cut, value in zip(cuts, values, strict=True) if value >= max(values) - 1e-12)


def scored(name, targets, predictions, cut=None):
    return score_all(parse_metric(name, targets.task, cut), targets, [own[None] for own in predictions])


@pytest.mark.parametrize("name", UNDER_FLOOR)
@given(binary_cases())
def test_a_floor_takes_the_best_real_cut(name, case):
    targets, predictions = case
    for score, own in zip(scored(name, targets, predictions), predictions, strict=True):
        cut, value = best_cut(UNDER_FLOOR[name], targets.y, own)
        assert score.value == pytest.approx(value)
        assert score.cut == cut or (cut == np.inf and score.cut > 1)


@pytest.mark.parametrize("name", AT_CUT)
@given(binary_cases())
def test_each_fold_is_called_at_the_best_cut_of_the_others(name, case):
    targets, predictions = case
    for score, own in zip(scored(name, targets, predictions), predictions, strict=True):
        flagged = np.zeros(len(own), bool)
        for held in targets.fold_of[0] == np.arange(FOLDS)[:, None]:
            flagged[held] = own[held] >= best_cut(AT_CUT[name], targets.y[~held], own[~held])[0]
        assert abs(score.value) == pytest.approx(abs(AT_CUT[name](*counts(targets.y, flagged))))
        assert score.metrics["recall"] == pytest.approx(flagged[targets.y == 1].mean())


def test_scores_one_rounding_step_apart_are_not_tied():
    targets = make_truth("binary", np.arange(60) % 2)
    scores = np.where(targets.y, np.nextafter(0.3, 1), 0.3)
    assert scored("tpr@1%fpr", targets, [scores])[0].value == 1


def test_an_ordered_table_learns_cuts_from_earlier_blocks_only():
    random = np.random.default_rng(0)
    y, block = random.integers(2, size=400), np.repeat([-1, 0, 1, 2], 100)
    scores = np.where(block < 0, np.nan, (random.random(400) + 0.4 * y + 0.1 * block) / 2)
    flagged = np.zeros(400, bool)
    for fold in (1, 2):
        past = (block >= 0) & (block < fold)
        flagged[block == fold] = scores[block == fold] >= best_cut(AT_CUT["f1"], y[past], scores[past])[0]
    (score,) = scored("f1", Targets("binary", y, 2, block[None], ordered=True), [scores])
    assert score.value == pytest.approx(sk.f1_score(y[block > 0], flagged[block > 0]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("f1", sk.f1_score),
        ("recall", sk.recall_score),
        ("precision", sk.precision_score),
        ("mcc", sk.matthews_corrcoef),
    ],
)
@given(binary_cases())
def test_a_fixed_cut_is_scikit_learns_metric(name, theirs, case):
    targets, predictions = case
    assert scored(name, targets, predictions, cut=0.5)[1].value == pytest.approx(
        theirs(targets.y, predictions[1] >= 0.5)
    )


def test_winning_by_flagging_everything_or_nothing_is_marked():
    targets = make_truth("binary", np.arange(60) % 2)
    honest, everything, one = targets.y * 0.9, np.ones(60), 1.0 * (np.arange(60) == 1)
    assert [score.marked for score in scored("recall", targets, [honest, everything], cut=0.5)] == [False, True]
    assert [score.marked for score in scored("precision", targets, [honest, one], cut=0.5)] == [False, True]


def fold_mean(function, targets, scores):
    return np.mean([function(targets.y[rows], scores[rows]) for rows in targets.held_rows])


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("roc_auc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
        ("log_loss", sk.log_loss),
        ("brier", sk.brier_score_loss),
        ("sklearn.metrics:roc_auc_score", sk.roc_auc_score),
    ],
)
@given(binary_cases())
def test_binary_means_over_folds(name, theirs, case):
    targets, predictions = case
    assert scored(name, targets, predictions)[2].value == pytest.approx(fold_mean(theirs, targets, predictions[2]))


@pytest.mark.parametrize(
    ("name", "theirs"), [("rmse", sk.root_mean_squared_error), ("mae", sk.mean_absolute_error), ("r2", sk.r2_score)]
)
def test_regression_far_from_zero(name, theirs):
    random = np.random.default_rng(0)
    targets = make_truth("regression", 1e9 + random.normal(size=90))
    predicted = targets.y + random.normal(size=90) / 2
    assert scored(name, targets, [predicted])[0].value == pytest.approx(fold_mean(theirs, targets, predicted))


def test_multiclass():
    random = np.random.default_rng(0)
    targets = make_truth("multiclass", random.choice(4, 200, p=[0.5, 0.3, 0.15, 0.05]), classes=4)
    probabilities = random.dirichlet([2, 2, 2, 0.01], 200)
    called = probabilities.argmax(axis=1)
    expected = {
        "f1_macro": sk.f1_score(targets.y, called, average="macro"),
        "recall_macro": sk.recall_score(targets.y, called, average="macro"),
        "accuracy": sk.accuracy_score(targets.y, called),
        "balanced_accuracy": sk.balanced_accuracy_score(targets.y, called),
        "log_loss": fold_mean(lambda y, own: sk.log_loss(y, own, labels=range(4)), targets, probabilities),
    }
    assert {name: scored(name, targets, [probabilities])[0].value for name in expected} == pytest.approx(expected)


def test_repeats_are_scored_apart_and_averaged():
    random = np.random.default_rng(0)
    targets = make_truth("binary", random.integers(2, size=300), repeats=2)
    predictions = (random.random((2, 300)) + targets.y * [[0.2], [0.8]]) / 2
    (score,) = score_all(parse_metric("tpr@1%fpr", "binary"), targets, [predictions])
    assert score.value == pytest.approx(
        np.mean([best_cut(UNDER_FLOOR["tpr@1%fpr"], targets.y, own)[1] for own in predictions])
    )


@pytest.mark.parametrize(
    ("name", "tolerance"), [("f1", 0.005), ("tpr@1%fpr", 0.03), ("roc_auc", 0.005), ("log_loss", 1e-9)]
)
def test_a_draw_scores_like_its_rows_repeated(name, tolerance):
    """The tolerance is for the thinned curve that a draw is scored on."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=2000)
    scores = 1 / (1 + np.exp(1 - 2 * y - random.normal(size=2000)))
    draws = Draws(np.arange(2000) % 20, random.multinomial(20, [0.05] * 20, 10))
    metric = parse_metric(name, "binary")
    inside = metric.resample(Sample.of(y, scores), draws).inside[:, 0]
    repeated = [np.repeat(np.arange(2000), weights[draws.block]) for weights in draws.weights]
    np.testing.assert_allclose(inside, [metric.of(y[rows], scores[rows]) for rows in repeated], atol=tolerance)


@pytest.mark.parametrize("negatives", [150, 400, 3000])
def test_the_saved_cut_keeps_its_false_positive_rate_on_new_rows(negatives):
    """Negatives are uniform, so a cut's FPR on new rows is known exactly."""
    random = np.random.default_rng(0)
    y = np.repeat([0, 1], [negatives, 100])
    targets, metric = make_truth("binary", y), parse_metric("tpr@1%fpr", "binary")
    rates = [1 - safe_cut(metric, targets, random.random((1, len(y))) ** np.where(y, 0.02, 1)).cut for _ in range(300)]
    assert 0.006 < np.mean(rates) < 0.0102


def test_too_few_negatives_say_what_can_be_promised():
    targets = make_truth("binary", np.repeat([0, 1], [49, 20]))
    assert "2.00%" in safe_cut(parse_metric("tpr@1%fpr", "binary"), targets, np.linspace(0, 1, 69)[None]).caveat


@pytest.mark.parametrize(
    ("name", "task", "message"),
    [
        ("rocauc", "binary", "Did you mean 'roc_auc'"),
        ("f1", "multiclass", "does not fit a multiclass target"),
        ("rmse", "binary", "does not fit a binary target"),
        ("tpr@101%fpr", "binary", "out of range"),
        ("cost:fn=5", "binary", "cost:fn=5,fp=1"),
        ("nowhere:f", "binary", "Cannot load"),
    ],
)
def test_bad_names(name, task, message):
    with pytest.raises(InputError, match=message):
        parse_metric(name, task)
