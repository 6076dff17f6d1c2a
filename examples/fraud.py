"""Catch fraud in generated payments, from a sample of the honest ones. The argument is how many recipes to try."""

import sys

import numpy as np
import pandas as pd
from common import SCRATCH

import search

KEPT = 10
"""One honest payment in this many is kept for training."""
USUAL = [
    "rent",
    "lunch",
    "invoice",
    "thanks",
    "tickets",
    "school",
    "repair",
    "order",
    "dinner",
    "fuel",
    "loan",
    "share",
]
SUSPECT = ["urgent", "gift", "crypto", "prize", "verify"]


def payments(rows: int, start: str, days: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    fraud = random.random(rows) < 0.02
    hours = np.where(fraud & (random.random(rows) < 0.4), random.uniform(0, 5, rows), random.uniform(0, 24, rows))
    time = pd.Timestamp(start) + pd.to_timedelta(24 * random.integers(days, size=rows) + hours, "h")
    is_suspect = random.random((rows, 5)) < np.where(fraud, 0.25, 0.02)[:, None]
    words = np.where(is_suspect, random.choice(SUSPECT, (rows, 5)), random.choice(USUAL, (rows, 5)))
    columns = {
        "time": time.round("s"),
        "amount": random.lognormal(3.5 + 0.6 * fraud).round(2),
        "channel": random.choice(["app", "web", "branch"], rows),
        "memo": list(map(" ".join, words)),
        "fraud": fraud.astype(int),
    }
    return pd.DataFrame(columns).sort_values("time", ignore_index=True)


past, next_month = payments(40_000, "2024-01-01", 180, seed=0), payments(20_000, "2024-07-01", 30, seed=1)
sample = past[(past.fraud == 1) | (past.index % KEPT == 0)]
result = search.run(
    sample,
    "fraud",
    weight=np.where(sample.fraud, 1, KEPT),  # Each honest payment also stands for those that were left out.
    order_by="time",
    gap="7d",  # A payment's label takes a week to arrive.
    metric="tpr@1%fpr",
    by="channel",
    space=["logistic", "lightgbm"],
    candidates=int(sys.argv[1]) if len(sys.argv) > 1 else 10,
    out=SCRATCH / "fraud",
    progress=False,
)
print(result)

found = result.evaluate(next_month.assign(weight=1))
print(f"Expected TPR at 1% FPR: {result.expected.score:.3f}. Next month: {found['score']:.3f}.")
print("At the saved decision threshold:", ", ".join(f"{name} {rate:.3f}" for name, rate in found["metrics"].items()))
print(
    f"Mean probability: {result.predict(next_month).probability.mean():.4f}. True share: {next_month.fraud.mean():.4f}."
)
