"""Do networks beat logistic regression on the Wisconsin biopsies?"""

from common import data_file, importances, leaderboard, run, space

folder = run(
    data_file("breast-cancer-wisconsin.data"),
    *["--target=10", "--positive=4", "--drop=0", "--metric=accuracy", "--cut=0.5", "--folds=10"],
    space("logistic"),
    space("mlp", layers=[[32, 16]], dropout=[[0.2, 0.1]], epochs=400),
    space("mlp", layers=[[64, 64, 32, 32]], dropout=0.3, l2=0.001, epochs=400),
)
rows = leaderboard(folder)["candidates"]
for row in rows:
    print(
        f"{row['family']} {row['params'].get('layers', '')}: accuracy {row['score']:.3f} "
        f"({row['low']:.3f} to {row['high']:.3f}), precision {row['metrics']['precision']:.3f}, "
        f"recall {row['metrics']['recall']:.3f}, tied with the best: {row['tied']}"
    )
logistic = next(row for row in rows if row["family"] == "logistic")
print(
    "Largest coefficients:",
    *(f"{name}: {size:.2f}" for name, size in importances(folder, logistic["id"])[:3]),
    sep="  ",
)
