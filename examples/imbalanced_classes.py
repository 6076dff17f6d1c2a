"""Do weights or resampling help when 2% of the rows are positive?"""

from common import data_file, leaderboard, run, space

folder = run(
    data_file("mammography.csv"),
    "--target=6",
    space("lightgbm", prepare={"balance": ["none", "weights", "over", "under", "smote"]}),
)
print(f"Accuracy of flagging nothing: {leaderboard(folder, '--metric=accuracy')['baseline']['score']:.3f}")
for ranking in (["--metric=f1"], ["--metric=f1", "--cut=0.5"], ["--metric=cost:fn=5,fp=1"]):
    print(*ranking)
    for row in leaderboard(folder, *ranking)["candidates"]:
        print(
            f"  {row['params']['balance']:8} {row['score']:.3f}  precision {row['metrics']['precision']:.2f}  "
            f"recall {row['metrics']['recall']:.2f}  tied with the best: {row['tied']}"
        )
