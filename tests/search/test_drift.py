"""Messages about rows that are unlike the training rows."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import search
from spaces import Space


def payments(seed, rows):
    random = np.random.default_rng(seed)
    amount = random.lognormal(3, 1, rows).round(2)
    columns = {"amount": amount, "refund": np.where(random.random(rows) < 0.9, 0, random.gamma(2, 9, rows))}
    columns |= {"age": random.normal(40, 9, rows), "channel": random.choice(["web", "shop", "phone"], rows)}
    columns["day"] = pd.Timestamp(2020 + seed, 1, 1) + pd.to_timedelta(random.integers(0, 300, rows), "D")
    return pd.DataFrame(columns).assign(fraud=np.log(amount) + random.normal(0, 0.3, rows) > 4.7)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, space = tmp_path_factory.mktemp("drift"), Space("lightgbm", {"n_estimators": 20})
    options = {"folds": 2, "cpus": 1, "backend": "inline", "progress": False, "sample_rows": False}
    return search.run(payments(0, 2000), "fraud", space=space, out=folder / "run", **options).export(folder / "model")


def drift(call, table):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(table)
    return [str(warning.message) for warning in caught if str(warning.message).startswith("Drift")]


@pytest.mark.parametrize("rows", [1, 12, 100, 20_000])
def test_later_rows_of_the_same_kind_raise_nothing(exported, rows):
    assert drift(search.load(exported).predict, payments(1, rows)) == []


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("refund", lambda cells: cells * 100, "has moved"),
        ("age", lambda cells: cells * 12, "has moved"),
        ("age", lambda cells: cells * np.nan, "is blank in 100%"),
        ("age", lambda cells: cells.where(cells.index % 2 == 0, 0), "is 0 in 50%"),
        ("day", lambda cells: None, "is blank in 100%"),
        ("channel", lambda cells: cells.replace("web", "online"), "renamed"),
    ],
)
def test_a_changed_column_alone_is_named(exported, column, change, words):
    table = payments(1, 500)
    table[column] = change(table[column])
    for call in (search.load(exported).predict, search.load(exported).evaluate):
        [note] = drift(call, table)
        assert f"'{column}'" in note and words in note


def test_the_command_names_cents_and_the_share_of_flagged_rows(exported, cli, tmp_path):
    table = payments(1, 500)
    table.assign(amount=table.amount * 100).to_csv(tmp_path / "cents.csv", index=False)
    said = cli("predict", exported, tmp_path / "cents.csv").stderr
    assert "'amount' has moved" in said and "the model flags" in said
    saved = json.loads((exported / "model.json").read_text())["models"]["winner"]["reference"]
    assert max(len(summary["quantiles"]) for summary in saved["summaries"]) < 20


def test_after_weights_both_the_sample_and_its_population_pass(tmp_path):
    table, space = payments(0, 6000), Space("lightgbm", {"n_estimators": 20})
    sample = table[table.fraud | (table.index % 15 == 0)].assign(weight=lambda rows: np.where(rows.fraud, 1, 15))
    options = {"folds": 2, "cpus": 1, "backend": "inline", "progress": False, "weight": "weight", "metric": "f1"}
    found = search.run(sample, "fraud", space=space, out=tmp_path, **options)
    assert drift(found.predict, sample) == drift(found.predict, payments(1, 5000)) == []
