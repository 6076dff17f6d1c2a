"""Screen four families, search 972 XGBoost candidates, then rank them again by TPR at 1% FPR without a fit."""

from common import data_file, leaderboard, run, space

TABLE = [data_file("wdbc-kaggle.csv"), "--target=diagnosis", "--positive=M", "--drop=id", "--folds=10"]
PUBLISHED_WINNER = {
    "n_estimators": 100,
    "max_depth": 6,
    "subsample": 0.5,
    "colsample_bytree": 0.8,
    "colsample_bylevel": 0.6,
    "gamma": 0.1,
    "learning_rate": 0.35,
}

prepare = {"log_skewed": True, "scale": True, "encode": "target"}
screen = run(*TABLE, *(space(family, prepare) for family in ("tree", "forest", "lightgbm", "xgboost")))
print(
    "F1 at the defaults:", ", ".join(f"{row['family']} {row['score']:.3f}" for row in leaderboard(screen)["candidates"])
)

grid = run(*TABLE, "--space=xgboost-grid")
for metric in ("f1", "tpr@1%fpr"):
    board = leaderboard(grid, f"--metric={metric}")
    rows = board["candidates"]
    published = next(row for row in rows if row["params"] == PUBLISHED_WINNER)
    print(f"{metric}: best {rows[0]['score']:.3f}, with {rows[0]['params']}")
    print(f"  expected on new rows: {board['expected']['score']:.3f}")
    print(f"  tied with the best: {sum(bool(row['tied']) for row in rows)} of {len(rows)}")
    print(f"  the published winner: {published['score']:.3f}, rank {published['rank']}, tied: {published['tied']}")
