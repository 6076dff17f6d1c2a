"""Whether a default search uses its --time and keeps to it, and whether more time gives less error.

    python -m benchmarks.clock DIR "1,000,000 rows:60" connect_4:80 connect_4:20+60

A table is one of the corpus, or one that benchmarks/inputs.py generates. 20+60 is a run of 20 s that is resumed for
60 s. Each command has one core. Each result is added to benchmarks/results/clock.jsonl as it ends.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.corpus_tables import METRICS, error, manifest, split
from benchmarks.inputs import SHAPES, test_file, training_file
from benchmarks.saving import save_result, saved_results
from benchmarks.timing import search, timed

RESULTS = Path(__file__).with_name("results") / "clock.jsonl"


def files_and_task(table: str, folder: Path) -> tuple[Path, Path, str]:
    if table in SHAPES:
        task = "binary" if SHAPES[table].classes == 2 else "multiclass"
        return training_file(table, folder), test_file(table, folder), task
    files = folder / f"{table}-train.parquet", folder / f"{table}-test.parquet"
    for part, file in zip(split(table), files, strict=True):
        part.rename(columns={"target": "y"}).to_parquet(file)
    return *files, manifest().task[table]


def measure(table: str, times: str, folder: Path) -> dict:
    train, test, task = files_and_task(table, folder)
    first, *later = times.split("+")
    with tempfile.TemporaryDirectory() as run:
        options = ["--target", "y", "--task", task, "--metric", METRICS[task], "--shuffle", "--out", run]
        seconds = [timed(search("run", train, *options, "--time", first)).seconds]
        seconds += [timed(search("resume", run, "--time", more)).seconds for more in later]
        timed(search("predict", run, test, "--out", out := Path(run, "predicted.csv")))
        predicted = pd.read_csv(out)
    scores = predicted.iloc[:, 0] if task == "regression" else predicted.iloc[:, 1:].squeeze(axis=1)
    y = (pd.read_csv if test.suffix == ".csv" else pd.read_parquet)(test).y
    return {"seconds": [round(one, 1) for one in seconds], "error": error(task, y.to_numpy(), scores.to_numpy())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="keeps the tables between calls")
    parser.add_argument("cases", nargs="*", metavar="TABLE:SECONDS")
    parser.add_argument("--core", type=int, default=0)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    os.sched_setaffinity(0, {arguments.core})
    for table, times in (case.split(":") for case in arguments.cases):
        if not any((row["table"], row["time"]) == (table, times) for row in saved_results(RESULTS)):
            found = measure(table, times, arguments.folder)
            save_result(RESULTS, {"table": table, "time": times, **found})
    print(pd.DataFrame(saved_results(RESULTS)).to_string(index=False))


if __name__ == "__main__":
    main()
