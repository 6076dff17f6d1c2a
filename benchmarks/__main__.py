"""Time every family, strategy, command and interface beside its peer, and write benchmarks/results/commands.md."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Figure
from benchmarks.cases import CASES
from benchmarks.timing import ROOT, Timing

FIGURES = ROOT / "benchmarks" / "results" / "commands.json"
PAGE = FIGURES.with_suffix(".md")
HEADER = ("What", "Table", "Through", "Peer", "Its seconds", "Ours", "Ratio", "Our MB", "Result")


def row(case: Any, figure: Figure) -> str:
    """A ratio under its target, or a worse held-out score, is in bold."""
    ours, theirs, ratio = figure.ours, "", ""
    if figure.peer_seconds:
        theirs, ratio = f"{figure.peer_seconds:.1f}", f"{figure.peer_seconds / ours.seconds:.2f}"
        ratio = f"**{ratio}**" if float(ratio) < case.target else ratio
        ratio += f" (target {case.target:.2g})" if case.target not in (0, 1) else ""
    result = f"**{figure.result}**" if figure.worse else figure.result
    megabytes = f"{ours.peak_mb:,.0f}" if ours.peak_mb else ""
    return line(*case[:3], figure.peer, theirs, f"{ours.seconds:.1f}", ratio, megabytes, result)


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the tables and the peers' timings")
    parser.add_argument("--only", metavar="PATTERN", help="time our side of the rows that match, again if need be")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    bench = Bench(arguments.folder.absolute())
    figures, rows = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}, []
    for case in CASES:
        name = " | ".join(case[:3])
        if fresh := re.search(arguments.only, name) if arguments.only else name not in figures:
            figure = case.measure(bench)
            figures[name] = figure._replace(ours=figure.ours._replace(stdout=""))
            FIGURES.write_text(json.dumps(figures, indent=1) + "\n")
        if name in figures:
            rows.append(row(case, Figure(Timing(*figures[name][0]), *figures[name][1:])))
            print(rows[-1] if fresh else "", end="", flush=True)
    heading = f"# Whole commands beside their peers\n\n{len(rows)} of the {len(CASES)} cases have been timed.\n\n"
    PAGE.write_text(heading + line(*HEADER) + line(*["---"] * len(HEADER)) + "".join(rows))


if __name__ == "__main__":
    main()
