"""`tpe` and `coordinate` against `random` on the article grid, at equal numbers of fits, over many seeds.

Each strategy is replayed against a finished run of the whole grid, so nothing is fitted again. A fit is one recipe on
every fold; `random` is given both tree counts of each recipe that it draws, as the others are.
"""

import argparse
import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from objectives.metrics.names import LOG_LOSS
from objectives.metrics.scoring import Score
from objectives.tasks.unit import Record
from search.results.folder import RunFolder
from search.results.results import Results
from search.schedule.planner import Costs
from search.strategies import build_strategy
from search.strategies.base import SearchContext
from spaces.loading import load_spaces
from spaces.space import Space

BUDGETS = (13, 25, 50)
HISTORIES = (500, 2000, 5000)


def replay(name: str, space: Space, records: dict, seed: int) -> list[float]:
    """The best log loss after each fit."""
    costs = Costs({space.family.name: space.family}, 1, 1, 1)
    if name == "coordinate":  # it draws nothing, so its seed is the point it starts from
        random = np.random.default_rng(seed)
        start = {key: values.at(random.random()) for key, values in space.recipe_params.items()}
        space = Space(space.family.name, space.params)
        space.family = replace(space.family, starts=(start,))
    strategy = build_strategy(name, SearchContext([space], LOG_LOSS, costs, seed))
    best: dict[str, float] = {}
    while len(best) < max(BUDGETS) and (requests := strategy.ask(math.inf)):
        for request in requests:
            own = records[request.recipe.id]
            strategy.tell(request, own, 1.0)
            best[request.recipe.id] = min(record.score.value for record in own)
    return [min(list(best.values())[:budget]) for budget in BUDGETS]


def own_cost(name: str) -> list[float]:
    """Milliseconds to propose a recipe and hear its result, over the 100 before each of HISTORIES. Scores are drawn."""
    spaces, random = load_spaces([]), np.random.default_rng(0)
    costs = Costs({space.family.name: space.family for space in spaces}, 1000, 10, 5)
    strategy, times = build_strategy(name, SearchContext(spaces, LOG_LOSS, costs)), []
    for _ in range(max(HISTORIES) + 1):
        times.append(time.perf_counter())
        (request,), loss = strategy.ask(math.inf), random.random()
        score, candidate = Score(loss, -loss, [], {}), request.candidates[request.stops[0]]
        strategy.tell(request, [Record(candidate, request.recipe.id, "finished", 1.0, score, early=-loss)], 1.0)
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
