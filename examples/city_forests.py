"""Predict 500 cities' cancer prevalence from five health behaviours, with a tree, forests and boosting."""

import pandas as pd
from common import SCRATCH, data_file, importances, leaderboard, run, space

TARGET = "CANCER_CrudePrev"
BEHAVIOURS = [f"{name}_CrudePrev" for name in ("BINGE", "CSMOKING", "LPA", "OBESITY", "SLEEP")]

table = SCRATCH / "cities.csv"
pd.read_csv(data_file("500_Cities_CDC.csv"), usecols=[*BEHAVIOURS, TARGET]).to_csv(table, index=False)
folder = run(table, f"--target={TARGET}", "--metric=r2", space("tree"), "--space=forest-grid", "--space=boosting-grid")

rows = leaderboard(folder)["candidates"]
best = {row["family"]: row for row in reversed(rows)}
for family, row in best.items():
    errors = row["metrics"]
    print(f"{family}: R2 {row['score']:.3f}, MAE {errors['mae']:.3f}, RMSE {errors['rmse']:.3f}, {row['params']}")

forest = best["forest"]
alike = [row for row in rows if {**row["params"], "n_estimators": 0} == {**forest["params"], "n_estimators": 0}]
print("R2 by trees:", dict(sorted((row["params"]["n_estimators"], round(row["score"], 3)) for row in alike)))
print("Impurity importance:", ", ".join(f"{name} {share:.2f}" for name, share in importances(folder, forest["id"])))
