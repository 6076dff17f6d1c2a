"""`predict --interval`."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import search
from objectives.model.intervals import ErrorBands, parse_level
from objectives.targets import Targets
from spaces.errors import InputError

SPACE = search.Space("lightgbm", {"n_estimators": [40], "num_leaves": [4, 8], "learning_rate": [0.15]})


def prices(rows, seed):
    random = np.random.default_rng(seed)
    size = random.uniform(0, 3, rows)
    return pd.DataFrame({"size": size, "price": np.exp(size) * random.gamma(4, 0.25, rows)})


def bands(y, predicted, weights=None):
    return ErrorBands.learn(Targets("regression", y, 0, np.zeros((1, len(y)), int), weights=weights), predicted[None])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    out = tmp_path_factory.mktemp("intervals") / "run"
    return search.run(prices(3000, 0), "price", space=SPACE, cpus=1, backend="inline", out=out, progress=False)


@pytest.mark.parametrize("model", ["winner", "blend"])
def test_an_interval_covers_its_share_in_every_fifth(result, model):
    new = prices(10_000, 1)
    found = result.predict(new, model, interval="90%")
    covered, fifth = new.price.between(found.low, found.high), pd.qcut(found.prediction.rank(method="first"), 5)
    assert 0.88 < covered.mean() < 0.92
    assert covered.groupby(fifth).mean().between(0.86, 0.94).all()
    widths = (found.high - found.low).groupby(fifth).mean()
    assert widths.iloc[-1] > 5 * widths.iloc[0]
    assert (found.low >= 0).all() and found.prediction.between(found.low, found.high).all()


def test_an_export_and_its_script_give_the_same_interval(result, tmp_path):
    (new := prices(50, 2)).to_csv(tmp_path / "new.csv", index=False)
    folder, expected = result.export(tmp_path / "model"), result.predict(new, interval=0.8)
    for command in (["-m", "search", "predict", folder], [folder / "predict.py"]):
        printed = subprocess.check_output([sys.executable, *command, tmp_path / "new.csv", "--interval", "80%"])
        np.testing.assert_allclose(pd.read_csv(io.BytesIO(printed))[["prediction", "low", "high"]], expected)


def test_a_model_saved_without_errors_gets_them_from_its_run(result, tmp_path):
    folder = shutil.copytree(result.folder, tmp_path / "run")
    manifest = json.loads((folder / "model" / "model.json").read_text())
    for model in manifest["models"].values():
        del model["errors"], model["reference"]
    (folder / "model" / "model.json").write_text(json.dumps(manifest))
    new = prices(20, 1)
    assert search.load(folder).predict(new, interval=0.9).equals(result.predict(new, interval=0.9))
    with pytest.raises(InputError, match="Export it again"):
        search.load(folder / "model").predict(new, interval=0.9)


def test_an_input_that_only_adds_noise_widens_the_interval(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.normal(size=12_000), "kind": random.choice(["steady", "wild"], 12_000)})
    frame["y"] = 5 * frame["size"] + random.normal(size=12_000) * np.where(frame.kind == "wild", 4, 1)
    options = {"space": search.Space("logistic", {}), "cpus": 1, "backend": "inline", "progress": False}
    folder = search.run(frame[:3000], "y", out=tmp_path / "run", **options).export(tmp_path / "model")
    found, new = search.load(folder).predict(frame[3000:], interval=0.9), frame[3000:]
    assert new.y.between(found.low, found.high).groupby(new.kind).mean().between(0.87, 0.93).all()


def test_weights_decide_whose_errors_count():
    random = np.random.default_rng(0)
    is_common = random.random(20_000) < 0.5
    predicted, errors = random.normal(size=20_000), random.normal(size=20_000) * np.where(is_common, 1, 10)
    low, high = bands(predicted + errors, predicted, np.where(is_common, 1000.0, 1.0)).around(np.zeros(1), 0.9)
    np.testing.assert_allclose([low[0], high[0]], [-1.645, 1.645], atol=0.2)


def test_where_zeros_are_common_the_interval_starts_at_zero():
    random = np.random.default_rng(0)
    predicted = random.uniform(1, 3, 20_000)
    y = (random.random(20_000) < 0.3) * random.exponential(predicted / 0.3)
    low, high = bands(y, predicted).around(predicted, 0.9)
    assert not low.any()
    assert (y <= high).mean() == pytest.approx(0.9, abs=0.01)


def test_rows_that_are_surely_zero_let_the_others_have_narrower_intervals():
    random = np.random.default_rng(0)
    predicted = np.where(random.random(20_000) < 0.45, 0.0, random.uniform(10, 20, 20_000))
    y = predicted + (predicted > 0) * random.normal(size=20_000)
    low, high = bands(y, predicted).around(predicted, 0.9)
    covered = (low <= y) & (y <= high)
    assert 0.9 < covered.mean() < 0.925 and covered[predicted > 0].mean() > 0.83


def test_a_higher_level_is_never_narrower():
    predicted = np.random.default_rng(0).normal(size=1000)
    errors = bands(predicted + np.random.default_rng(1).standard_t(2, 1000), predicted)
    lows, highs = np.stack([errors.around(predicted, level) for level in np.arange(0.1, 0.995, 0.007)], axis=1)
    assert (np.diff(lows, axis=0) <= 0).all() and (np.diff(highs, axis=0) >= 0).all()


def test_levels_are_read_as_people_write_them(result):
    assert {parse_level(given) for given in ("90%", "90", 90, 0.9, " 90 %")} == {0.9}
    for given in ("100%", "0", "-5", "nan", "wide", "0.9%", True):
        with pytest.raises(InputError, match="such as 90%"):
            result.predict(prices(3, 0), interval=given)
    with pytest.raises(InputError, match=r"at most 99\.9%"):
        result.predict(prices(3, 0), interval="99.99%")
