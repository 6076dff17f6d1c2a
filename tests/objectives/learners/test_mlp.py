import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from sklearn.metrics import log_loss

from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from objectives.learners.mlp.inputs import MOST_BINNED, Inputs
from objectives.learners.mlp.settings import Settings
from objectives.learners.mlp.shape import Shape
from objectives.learners.mlp.trainee import Trainee
from spaces import InputError, Space
from spaces.families import FAMILIES
from spaces.families.mlp import ACTIVATIONS

MLP = FAMILIES["mlp"]
LEARNER = learner_for(MLP)
SMALL = {"layers": [12, 6], "batch_size": 32, "learning_rate": 0.01}
FULL = {"clip": 3.0, "bins": 3, "scale_rate": 4.0, "beta_2": 0.95, "decay_steps": 30, "ema_momentum": 0.8}


def make_fold(task="binary", rows=100, columns=5, weighted=False):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows + 1000, columns))
    signal = x[:, 0] * x[:, 1] + x[:, 2] + 0.3 * random.normal(size=len(x))
    y = {"binary": signal > 0, "multiclass": np.digitize(signal, [-0.6, 0.6]), "regression": 5000 + 300 * signal}[task]
    y = y.astype(float if task == "regression" else int)
    classes = {"binary": 2, "multiclass": 3, "regression": 0}[task]
    weights = random.uniform(0.2, 3, rows) if weighted else None
    return Fold(task, classes, x[:rows], y[:rows], weights, x[rows:], (0,) * columns), y[rows:]


def make_fit(fold=None, stops=(3,), seed=0, **params):
    return Fit({**SMALL, **params}, stops, fold or make_fold()[0], seed)


def trained(*fits):
    LEARNER.train(fits)
    assert [fit.failure for fit in fits] == [None] * len(fits)
    return fits[0]


@pytest.fixture(scope="module")
def keras():
    import keras

    return keras


def plain_model(fit):
    """With the function that makes its inputs."""
    names = {"x": fit.fold.x, "y": fit.fold.y, "inputs": lambda rows: rows}
    exec(LEARNER.plain_code({**fit.params, "epochs": fit.stops[-1]}, fit.fold.task, fit.seed), names)
    names["model"].build((None, names["inputs"](fit.fold.x).shape[1]))
    return names["model"], names["inputs"]


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("binary", {"l2": 0.01, "ema_momentum": 0.8}),
        ("multiclass", {"activation": "tanh"}),
        ("regression", {"activation": "elu", "l2": 0.001}),
        ("binary", {"activation": "silu", "layers": [4]}),
        ("binary", {"activation": "sigmoid", "layers": [4]}),
        ("regression", {**FULL, "l2": 0.001}),
    ],
)
def test_steps_match_keras_from_the_same_weights_and_batches(keras, task, params):
    fold, _ = make_fold(task, weighted=True)
    fit = trained(make_fit(fold, **params))

    twin = Trainee(fit)
    model, inputs = plain_model(fit)
    for dense, weights in zip(model.layers[::-1], twin._layers(twin.state[0])[::-1], strict=False):
        dense.set_weights(weights)
    batches = [batch[batch < twin.count] for batch in twin.next_batches(3 * twin.steps_per_epoch)]
    assert [len(batch) for batch in batches] == [32, 32, 32, 4] * 3
    assert sorted(np.concatenate(batches[4:8])) == list(range(100))
    centre, spread = (fold.y.mean(), fold.y.std()) if task == "regression" else (0, 1)
    y = (fold.y - centre) / spread
    model.fit(
        ((inputs(fold.x[rows]), y[rows], fold.weights[rows]) for rows in batches),
        steps_per_epoch=12,
        shuffle=False,
        verbose=0,
    )

    # Both add in float32, in different orders.
    expected = np.squeeze(model(inputs(fold.held_x)).numpy())
    np.testing.assert_allclose((fit.scores[3] - centre) / spread, expected, atol=1e-4)


def test_held_out_quality_with_dropout_matches_keras_over_seeds(keras):
    fold, held_y = make_fold(rows=640)
    fits = [make_fit(fold, (8,), seed, dropout=[0.3, 0.1]) for seed in range(5)]
    trained(*fits)
    theirs = []
    for fit in fits:
        model, _ = plain_model(fit)
        model.fit(fold.x, fold.y, epochs=8, batch_size=32, verbose=0)
        theirs.append(log_loss(held_y, model(fold.held_x).numpy()))
    ours = [log_loss(held_y, fit.scores[8]) for fit in fits]
    assert np.mean(ours) < 0.4  # a constant guess scores 0.69
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.03)


def test_dropout_masks_have_their_rate_and_are_unrelated():
    from objectives.learners.mlp.step import dropout_masks

    shape = Shape((8, 200, 200, 1), 200, "relu", "binary")
    first, second = np.array(dropout_masks(shape, np.uint32(7), np.float32([0.75, 0.5])))
    later, undropped = np.array(dropout_masks(shape, np.uint32(8), np.float32([0.75, 1])))
    assert np.unique(first) == pytest.approx([0, 1 / 0.75])
    assert [first.mean(), second.mean()] == pytest.approx([1, 1], abs=0.02)
    assert (undropped == 1).all()
    others = [later, second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)]
    assert max(abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) for other in others) < 0.02


def test_inputs_ignore_outliers_and_stay_bounded():
    number = np.append(np.arange(100.0), 1e9)
    x = np.column_stack([number, np.arange(101) % 2, np.full(101, 0.1)])
    inputs = Inputs.learn(x, clip=3, bins=2)
    # The number's middle runs from 5 to 95, so its centre is 50 and its spread is 30. Only it has bins.
    made = inputs(np.array([[50, 0, 0.1], [170, 1, 0.1], [-1e12, 0, 0.1]]))
    np.testing.assert_allclose(made[:, 0], [0, 4 / np.sqrt(1 + 16 / 9), -3])
    np.testing.assert_allclose(made[:, 1:3], [[-0.49, 0], [0.5, 0], [-0.49, 0]], atol=0.01)
    np.testing.assert_allclose(made[:, 3:], [[1, -1], [1, 2 * 2.4 / 3 - 1], [-1, -1]])


def test_a_wide_table_bins_only_the_columns_with_the_most_values():
    x = np.random.default_rng(0).normal(size=(200, MOST_BINNED + 10))
    x[:, :10] = x[:, :10].round()
    assert set(Inputs.learn(x, clip=0, bins=2).binned) == set(range(10, x.shape[1]))


def test_recipes_with_other_inputs_can_share_a_fold():
    fold, _ = make_fold()
    changes = [{"clip": 1.0}, {}, {"clip": 2.0}, {"clip": 1.0}]
    shared = [trained(make_fit(fold, **change)).scores[3] for change in changes]
    np.testing.assert_array_equal(shared, [trained(make_fit(**change)).scores[3] for change in changes])


@pytest.mark.parametrize("params", [{"ema_momentum": 0.9}, FULL])
def test_a_network_is_the_same_in_any_company_and_with_any_other_stops(params):
    def subject(stops):
        return make_fit(stops=stops, dropout=0.2, l2=0.001, **params)

    alone, among = trained(subject((300,))), subject((1, 7, 300))
    trained(make_fit(make_fold(rows=900, columns=7)[0], seed=1, dropout=0.4), among)
    np.testing.assert_array_equal(among.scores[300], alone.scores[300])


@pytest.mark.parametrize(
    "change",
    [
        {"dropout": 0.2},
        {"dropout": [0, 0.2]},
        {"learning_rate": 0.02},
        {"l2": 0.01},
        {"ema_momentum": 0.9},
        {"beta_2": 0.9},
        {"decay_steps": 5},
        {"clip": 2.0},
        {"seed": 1},
    ],
)
def test_settings_that_share_a_loop_reach_their_own_network(change):
    plain, changed = make_fit(), make_fit(**change)
    trained(plain, changed)
    assert np.abs(plain.scores[3] - changed.scores[3]).max() > 1e-3


@pytest.mark.parametrize("learning_rate", [100.0, 1e6, 1e38])
def test_a_diverged_network_fails_and_spares_its_neighbours(learning_rate):
    wild, sound = make_fit(learning_rate=learning_rate), make_fit()
    LEARNER.train([wild, sound])
    assert "diverged" in wild.failure
    assert not wild.scores
    np.testing.assert_array_equal(sound.scores[3], trained(make_fit()).scores[3])


def test_a_fit_ends_when_it_wants_no_more():
    fit = trained(replace(make_fit(stops=(1, 2, 10**9)), go_on=lambda fit: len(fit.scores) < 2))
    assert list(fit.scores) == [1, 2]


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("binary", {}),
        ("multiclass", {"activation": "tanh"}),
        ("regression", {"activation": "elu"}),
        ("regression", FULL),
        ("binary", {"clip": 2.0}),
        ("binary", {**FULL, "clip": 0.0}),
    ],
)
def test_a_saved_network_and_its_keras_model_predict_alike(keras, task, params, tmp_path):
    fold, _ = make_fold(task)
    fit = trained(replace(make_fit(fold, dropout=0.2, **params), save_to=tmp_path))
    np.testing.assert_array_equal(LEARNER.load(tmp_path, task, fold.classes).predict(fold.held_x), fit.scores[3])
    LEARNER.export(tmp_path, task, ())
    converted = keras.saving.load_model(tmp_path / "model.keras")(fold.held_x).numpy()
    np.testing.assert_allclose(np.squeeze(converted), fit.scores[3], rtol=1e-5, atol=1e-6)


IN_A_NEW_PROCESS = """
import pathlib, sys
import numpy as np
from objectives.learners import learner_for
from objectives.learners.base import Fit, Fold
from spaces.families import FAMILIES

learner, folder, x = learner_for(FAMILIES["mlp"]), pathlib.Path(sys.argv[1]), np.eye(5)
assert learner.load(folder, "binary", 2).predict(x).shape == (5,)
assert "tensorflow" not in sys.modules
fit = Fit({"layers": []}, (1,), Fold("binary", 2, x, np.arange(5) % 2, None, x, (0,) * 5), 0)
learner.train([fit])
assert fit.scores, fit.failure
assert "keras" not in sys.modules
assert sys.modules["tensorflow"].config.threading.get_intra_op_parallelism_threads() == 1
"""


def test_predicting_needs_no_tensorflow_and_training_is_silent_on_one_thread_without_keras(tmp_path, pytestconfig):
    trained(replace(make_fit(), save_to=tmp_path))
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, tmp_path]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, env={}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("dropout", "rates"), [(0.3, (0.3, 0.3, 0.3)), ([0.2, 0.1], (0.2, 0.1, 0.1)), ([0.4, 0, 0.2, 0.1], (0.4, 0, 0.2))]
)
def test_a_dropout_list_is_stretched_or_cut_to_the_layers(dropout, rates):
    assert Settings.of({"layers": [4, 4, 4], "dropout": dropout}).dropout == rates


def test_the_grid_holds_no_network_twice():
    space = Space("mlp", {**MLP.spaces["mlp-grid"], "epochs": 1})
    recipes = [Settings.of(candidate.params) for some in space.grid(Random(0)) for candidate in some]
    assert len(set(recipes)) == len(recipes)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("layers", [8, 0]),
        ("layers", [[8]]),
        ("layers", "wide"),
        ("layers", [10**6]),
        ("dropout", 1),
        ("dropout", []),
        ("learning_rate", 0.0),
        ("l2", -1.0),
        ("batch_size", 0),
        ("beta_2", 1.0),
        ("decay_steps", -1),
        ("scale_rate", -1.0),
        ("clip", -3.0),
        ("bins", 1000),
        ("activation", "rleu"),
    ],
)
def test_an_impossible_value_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        Space("mlp", {name: [value]})


def test_a_network_too_large_for_memory_fails_alone():
    huge, sound = make_fit(layers=[4096, 4096]), make_fit()
    LEARNER.train([huge, sound])
    assert "narrower layers" in huge.failure
    assert sound.scores


def test_every_activation_can_train_and_predict():
    from objectives.learners.mlp import network, step

    assert set(ACTIVATIONS) == set(step.ACTIVATIONS) <= set(network.ACTIVATIONS)
