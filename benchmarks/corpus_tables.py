"""The corpus of public tables: `learn` tables to choose settings on, and `judge` tables to report on."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

CORPUS = Path(os.environ.get("SEARCH_CORPUS", Path(__file__).parents[2] / "shared" / "corpus"))
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
HELD_OUT = 0.3


def manifest() -> pd.DataFrame:
    return pd.read_csv(CORPUS / "manifest.tsv", sep="\t", index_col="name")


def split(name: str, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to search and rows to judge by. Classes are numbered from the commonest, so the rarer of two is 1."""
    frame, has_classes = pd.read_parquet(CORPUS / f"{name}.parquet"), manifest().task[name] != "regression"
    labels = frame.pop("target")
    frame.columns = [f"x{position}" for position in range(frame.shape[1])]  # Some peers refuse some names.
    target = labels.value_counts().index.get_indexer(labels) if has_classes else labels.astype(float)
    frame = frame.copy().assign(target=target)  # The copy joins a wide table's blocks, which pandas would warn of.
    parts = train_test_split(
        frame, test_size=HELD_OUT, stratify=frame.target if has_classes else None, random_state=seed
    )
    return parts[0].reset_index(drop=True), parts[1].reset_index(drop=True)


def error(task: str, y: np.ndarray, scores: np.ndarray) -> float:
    """1 - ROC AUC, log loss or RMSE."""
    if task == "binary":
        return 1 - metrics.roc_auc_score(y, scores)
    if task == "multiclass":
        scores = scores / scores.sum(axis=1, keepdims=True)
        return metrics.log_loss(y, scores, labels=np.arange(scores.shape[1]))
    return metrics.root_mean_squared_error(y, scores)
