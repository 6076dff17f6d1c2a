"""Price generated motor policies as claim frequency times claim size. The argument is how many recipes to try."""

import sys

import numpy as np
import pandas as pd
from common import SCRATCH

import search


def policies(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    age, value = random.integers(18, 85, rows), random.lognormal(9.6, 0.6, rows).round(-2)
    region, years = random.choice(["city", "town", "country"], rows), random.uniform(0.1, 1, rows).round(2)
    frequency = 0.2 * (1 + 2 * np.exp((18 - age) / 8)) * np.where(region == "city", 1.5, 1)
    claims = random.poisson(frequency * years)
    size = np.where(claims, random.gamma(3, value / 30), np.nan).round()
    columns = {"age": age, "value": value, "region": region, "years": years}
    return pd.DataFrame({**columns, "claims_a_year": claims / years, "claim_size": size})


book, new = policies(15_000, seed=0), policies(30_000, seed=1)
shared = {"space": "lightgbm", "candidates": int(sys.argv[1]) if len(sys.argv) > 1 else 10, "progress": False}
frequency = search.run(
    book,
    "claims_a_year",
    weight="years",  # A policy counts for as long as it was in force.
    drop="claim_size",
    metric="poisson",
    by="region",
    out=SCRATCH / "frequency",
    **shared,
)
print(frequency)
# Policies with no claim have no size, so this search leaves them out.
size = search.run(
    book,
    "claim_size",
    drop=["claims_a_year", "years"],
    metric="gamma",
    monotone={"value": "up"},
    out=SCRATCH / "size",
    **shared,
)

sizes = size.predict(new, interval="90%")
premiums = frequency.predict(new).prediction * sizes.prediction * new.years
paid = (new.claims_a_year * new.years * new.claim_size).sum()
covered = new.claim_size.between(sizes.low, sizes.high)[new.claim_size.notna()]
print(f"Claims paid over pure premiums on new policies: {paid / premiums.sum():.3f}.")
print(f"Claims inside their 90% interval: {covered.mean():.3f}.")
