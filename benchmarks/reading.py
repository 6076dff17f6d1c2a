"""Reading and checking a table, against pandas.read_csv, which only reads it.

    python -m benchmarks.reading [--rows 1000000] [--shape floats|rounded|mixed|european|wide]...

Each reader runs in a fresh process. Its time and its peak memory are counted from after its imports.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

SHAPES = ("floats", "rounded", "mixed", "european", "wide")
COLUMNS = 30


def write_table(path: str, shape: str, rows: int) -> None:
    random = np.random.default_rng(0)
    width = 2_000 if shape == "wide" else COLUMNS
    rows = rows * COLUMNS // width
    numbers = random.normal(size=(width, rows))
    columns = {f"x{at}": values if shape == "floats" else values.round(4) for at, values in enumerate(numbers)}
    if shape == "mixed":
        for at, levels in enumerate((3, 8, 50, 10_000)):
            columns[f"x{at}"] = np.char.add("kind ", np.arange(levels).astype(str))[random.integers(levels, size=rows)]
        columns["x4"] = np.char.add("C", random.permutation(rows).astype(str))
        columns["x5"] = np.datetime64("2020-01-01") + random.integers(1_500, size=rows)
        columns["x6"] = pa.array(columns["x6"], mask=random.random(rows) < 0.1)
    table = pa.table({**columns, "y": (random.random(rows) < 0.03).astype(int)})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    if shape == "european":
        Path(path).write_bytes(Path(path).read_bytes().translate(bytes.maketrans(b",.", b";,")))


def measure(reader: str, path: str, shape: str) -> None:
    import sklearn.model_selection  # noqa: F401

    from objectives.table.loading import load_table
    from objectives.table.options import TableOptions

    before, started = psutil.Process().memory_info().rss, time.perf_counter()
    if reader == "pandas":
        size = pd.read_csv(path, **({"sep": ";", "decimal": ","} if shape == "european" else {})).size * 8
    else:
        size = load_table(path, TableOptions(target="y")).x.nbytes
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": seconds, "memory": (peak - before) / size}))


def in_fresh_process(function: str, *args: object) -> str:
    """Tables are written in one too, since a child's peak memory starts at its parent's."""
    code = f"from benchmarks.reading import *; {function}({', '.join(map(repr, args))})"
    return subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shape", action="append", choices=SHAPES)
    args = parser.parse_args()
    print(
        "| table | pandas | load_table | ratio | peak memory over the table's size |\n| --- | --- | --- | --- | --- |"
    )
    for shape in args.shape or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder) / "table.csv")
            in_fresh_process("write_table", path, shape, args.rows)
            peer, ours = (json.loads(in_fresh_process("measure", who, path, shape)) for who in ("pandas", "ours"))
        ratio = ours["seconds"] / peer["seconds"]
        print(f"| {shape} | {peer['seconds']:.2f} s | {ours['seconds']:.2f} s | {ratio:.2f} | {ours['memory']:.1f} |")


if __name__ == "__main__":
    main()
