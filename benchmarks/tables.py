"""The public tables that the benchmarks use, as clean frames whose target is the 0/1 column `y`."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import train_test_split

DATA = Path(os.environ.get("SEARCH_DATA", Path(__file__).parents[2] / "shared" / "data"))

# name: (file, options of read_csv, target, positive label, columns to leave out)
TABLES: dict[str, tuple[str, dict[str, Any], Any, Any, list[str]]] = {
    "telco": ("Telco-Customer-Churn.csv", {"na_values": " "}, "Churn", "Yes", ["customerID"]),
    "spambase": ("spambase.data", {"header": None}, 57, 1, []),
    "mammography": ("mammography.csv", {"header": None}, 6, "'1'", []),
    "adult": ("adult-train.csv", {"header": None, "skipinitialspace": True}, 14, ">50K", []),
    "bank": ("bank-additional.csv", {"sep": ";"}, "y", "yes", ["duration"]),
    "credit": ("credit-card-default.csv", {"header": 1}, "default payment next month", 1, ["ID"]),
    "magic04": ("magic04.data", {"header": None}, 10, "g", []),
    "phoneme": ("phoneme.csv", {"header": None}, 5, 1, []),
}


def load(name: str) -> pd.DataFrame:
    file, options, target, positive, unused = TABLES[name]
    frame = pd.read_csv(DATA / file, **options)
    features = frame.drop(columns=[target, *unused])
    features.columns = [f"x{position}" for position in range(features.shape[1])]
    text = features.select_dtypes(exclude="number").columns
    features = features.astype(dict.fromkeys(text, "category"))
    return features.assign(y=(frame[target] == positive).astype(int))


def split(name: str, seed: int, train_size: float = 0.6) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = load(name)
    train, test = train_test_split(frame, train_size=train_size, stratify=frame.y, random_state=seed)
    return train.reset_index(drop=True), test.reset_index(drop=True)
