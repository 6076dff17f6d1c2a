"""The public tables, quirks and all, against the counts that their sources give."""

import numpy as np
import pandas as pd
import pytest

from objectives.table.new_rows import read_rows

BEANS = {"BARBUNYA": 1322, "BOMBAY": 522, "CALI": 1630, "DERMASON": 3546, "HOROZ": 1928, "SEKER": 2027, "SIRA": 2636}
WINES = {"3": 20, "4": 163, "5": 1457, "6": 2198, "7": 880, "8": 175, "9": 5}
CREDIT = "default payment next month"

# file: (target, options, columns used, rows of each class with the positive one last)
CLASSIFIED = {
    "breast-cancer-wisconsin.data": ("10", {"drop": ("0",)}, 9, {"2": 458, "4": 241}),
    "mammography.csv": ("6", {}, 6, {"'-1'": 10923, "'1'": 260}),
    "phoneme.csv": ("5", {}, 5, {"0": 3818, "1": 1586}),
    "german.csv": ("20", {}, 20, {"1": 700, "2": 300}),
    "adult-train.csv": ("14", {"positive": " >50K"}, 14, {"<=50K": 24720, ">50K": 7841}),
    "Telco-Customer-Churn.csv": ("Churn", {}, 19, {"No": 5174, "Yes": 1869}),
    "bank-additional.csv": ("y", {"drop": ("duration",)}, 19, {"no": 3668, "yes": 451}),
    "credit-card-default.csv": (CREDIT, {}, 23, {"0": 23364, "1": 6636}),
    "spambase.data": ("57", {}, 57, {"0": 2788, "1": 1813}),
    "magic04.data": ("10", {"positive": "g"}, 10, {"h": 6688, "g": 12332}),
    "parkinsons-speech-train.txt": ("28", {"group": "0", "drop": ("27",)}, 26, {"0": 520, "1": 520}),
    "occupancy.txt": ("Occupancy", {"order_by": "date"}, 8, {"0": 6414, "1": 1729}),
    "winequality-white.csv": ("quality", {}, 11, WINES),
    "Dry_Bean_Dataset.xlsx": ("Class", {}, 16, BEANS),
    "wdbc-kaggle.csv": ("diagnosis", {}, 30, {"B": 357, "M": 212}),
}


def column(table, name):
    return table.x[:, [feature.name for feature in table.schema.features].index(name)]


@pytest.mark.parametrize("file", CLASSIFIED)
def test_classes_and_columns(data, load, file):
    target, options, used, classes = CLASSIFIED[file]
    table = load(data / file, target, **options)
    assert list(zip(table.schema.labels, np.bincount(table.targets.y), strict=True)) == list(classes.items())
    assert table.x.shape == (sum(classes.values()), used)
    chunks = list(read_rows(data / file, table.schema, labelled=True))
    np.testing.assert_array_equal(np.concatenate([chunk.x for chunk in chunks]), table.x)
    np.testing.assert_array_equal(np.concatenate([chunk.y for chunk in chunks]), table.targets.y)


@pytest.mark.parametrize(
    ("file", "target", "options", "rows", "low", "high"),
    [
        ("500_Cities_CDC.csv", "CANCER_CrudePrev", {}, 500, 2.9, 9.6),
        ("abalone.csv", "8", {}, 4177, 1, 29),
        ("AirQualityUCI.csv", "C6H6(GT)", {"na": ("-200",), "order_by": "Date"}, 8991, 0.1, 63.7),
    ],
)
def test_quantities(data, load, file, target, options, rows, low, high):
    targets = load(data / file, target, **options).targets
    assert (targets.task, len(targets.y), targets.y.min(), targets.y.max()) == ("regression", rows, low, high)


def test_air_quality_accounts_for_every_row(data, load):
    table = load(data / "AirQualityUCI.csv", "C6H6(GT)", na=("-200",))
    assert "114 more rows left out (empty); 366 more rows left out (no label)" in table.facts[0]
    assert (column(table, "CO(GT)")[0], column(table, "Time (hour)")[0], column(table, "Date (month)")[0]) == (
        2.6,
        18,
        3,
    )
    assert np.nanmin(table.x) > -200
    assert "'PT08.S2(NMHC)' nearly gives away" in table.warnings[0]


def test_telco_charges_are_numbers(data, load):
    table = load(data / "Telco-Customer-Churn.csv", "Churn")
    expected = pd.read_csv(data / "Telco-Customer-Churn.csv", na_values=" ").TotalCharges
    np.testing.assert_array_equal(column(table, "TotalCharges"), expected)
    assert "Missing cells: 11 in 'TotalCharges'" in table.facts
    assert table.warnings == ()


def test_occupancy_has_its_names_on_the_right_columns(data, load):
    table = load(data / "occupancy.txt", "Occupancy", order_by="date")
    assert (column(table, "Temperature")[0], column(table, "Light")[0]) == (23.18, 426)
    assert all(np.ptp(table.targets.y[rows]) == 1 for rows in table.targets.held_rows)


@pytest.mark.parametrize(("target", "header"), [(CREDIT, "2"), (CREDIT, "1"), ("Y", "1"), ("Y", None)])
def test_either_of_two_headers_gives_the_same_table(data, load, target, header):
    file = data / "credit-card-default.csv"
    assert load(file, target, header=header).fingerprint == load(file, CREDIT).fingerprint


def test_parkinsons_leaks_are_found(data, load):
    table = load(data / "parkinsons-speech-train.txt", "28")
    assert "'27'" in table.warnings[0]
    assert (table.split.kind, table.split.column) == ("grouped", "0")


@pytest.mark.parametrize(
    ("file", "target", "options", "kind", "column"),
    [
        ("AirQualityUCI.csv", "T", {"drop": ("RH", "AH"), "na": ("-200",)}, "ordered", "Date"),
        ("occupancy.txt", "Occupancy", {}, "ordered", "date"),
        ("500_Cities_CDC.csv", "CANCER_CrudePrev", {}, "shuffled", None),
        ("mammography.csv", "6", {}, "shuffled", None),
        ("abalone.csv", "8", {}, "shuffled", None),
    ],
)
def test_the_split_that_each_needs(data, load, file, target, options, kind, column):
    split = load(data / file, target, **options).split
    assert (split.kind, split.column, split.other) == (kind, column, None)


def test_the_bundled_table_is_the_kaggle_one(data, load):
    bundled, kaggle = load(None, None), load(data / "wdbc-kaggle.csv", "diagnosis")
    assert bundled.schema.labels == ("benign", "malignant")
    assert bundled.fingerprint == kaggle.fingerprint
    assert bundled.warnings == ()
