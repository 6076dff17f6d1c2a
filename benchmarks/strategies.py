"""`tpe` and `coordinate` against `random` on the article grid, at equal numbers of fits, over many seeds.

Each strategy is replayed against a finished run of the whole grid, so nothing is fitted again. A fit is one recipe on
every fold; `random` is given both tree counts of each recipe that it draws, as the others are.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np

from objectives.metrics.names import LOG_LOSS
from search.results.folder import RunFolder
from search.results.results import Results
from search.strategies import build_strategy
from spaces.loading import load_spaces
from spaces.space import Space

BUDGETS = (13, 25, 50)
HISTORIES = (500, 2000, 5000)


def replay(name: str, space: Space, records: dict, seed: int) -> list[float]:
    """The best log loss after each fit."""
    if name == "coordinate":  # It draws nothing, so the seed rotates each list, and with it the starting point.
        random = np.random.default_rng(seed)
        lists = {key: np.roll(values.values, random.integers(3)) for key, values in space.params.items()}
        space = Space(space.family.name, lists)
    strategy, _ = build_strategy(name, [space], seed, None)
    best: dict[str, float] = {}
    while len(best) < max(BUDGETS) and (proposal := strategy.ask([space])):
        for request in proposal.requests:
            best[request.recipe.id] = min(record.score.value for record in records[request.recipe.id])
            strategy.tell(request.recipe, -best[request.recipe.id])
    return [min(list(best.values())[:budget]) for budget in BUDGETS]


def own_cost(name: str) -> list[float]:
    """Milliseconds to propose a recipe and hear its result, over the 100 before each of HISTORIES. Scores are drawn."""
    spaces, random = load_spaces([]), np.random.default_rng(0)
    (strategy, _), times = build_strategy(name, spaces, 0, None), []
    for turn in range(max(HISTORIES) + 1):
        times.append(time.perf_counter())
        [request] = strategy.ask([spaces[turn % len(spaces)]]).requests
        strategy.tell(request.recipe, random.random())
    return [10 * (times[count] - times[count - 100]) for count in HISTORIES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of: python -m search run --space xgboost-grid --folds 10")
    parser.add_argument("--seeds", type=int, default=50)
    arguments = parser.parse_args()
    print(f"auto's own ms a recipe, after {HISTORIES}:", *(f"{cost:.1f}" for cost in own_cost("auto")))
    records: dict[str, list] = {}
    with RunFolder(arguments.run) as run:
        ranked = Results([run]).ranked(LOG_LOSS)
    for record in ranked:
        records.setdefault(record.recipe, []).append(record)
    print(f"best {ranked[0].scored.value:.4f}, median {ranked[len(ranked) // 2].scored.value:.4f}; fits: {BUDGETS}")
    for name in ("random", "tpe", "coordinate"):
        found = np.array(
            [replay(name, load_spaces(["xgboost-grid"])[0], records, seed) for seed in range(arguments.seeds)]
        )
        errors = found.std(axis=0, ddof=1) / math.sqrt(len(found))
        print(
            f"| {name} |",
            *(f"{mean:.4f} ± {error:.4f} |" for mean, error in zip(found.mean(axis=0), errors, strict=True)),
        )


if __name__ == "__main__":
    main()
