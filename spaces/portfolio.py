"""The recipes that an adaptive search tries first, each chosen to add most to the blend of those before it.

`python -m benchmarks.portfolio` learns them on public tables, and writes them to the file beside this one.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from spaces.candidate import Candidate
from spaces.space import Space
from spaces.values import Choice

FILE = Path(__file__).with_suffix(".json")
LARGE_ROWS = 10_000
"""Above this, only the first few recipes are tried in a minute, and larger trees pay, so the order differs."""


def portfolio(task: str, rows: int) -> list[Candidate]:
    learnt = json.loads(FILE.read_bytes())
    order = learnt["orders"][f"{'large' if rows > LARGE_ROWS else 'small'} {task}"]
    return [Candidate(*learnt["recipes"][position]) for position in order]


def starts(spaces: Sequence[Space], task: str, rows: int) -> list[tuple[Space, Candidate]]:
    """The portfolio's recipes that lie inside these spaces, in its order."""
    within = (
        (space, _within(space, recipe.params))
        for recipe in portfolio(task, rows)
        for space in spaces
        if space.family.name == recipe.family
    )
    return [(space, recipe) for space, recipe in within if space.holds(recipe)]


def _within(space: Space, params: Mapping[str, object]) -> Candidate:
    """A parameter that the portfolio does not set takes the first value of its list."""
    firsts = {name: values.at(0) for name, values in space.recipe_params.items() if isinstance(values, Choice)}
    return space.candidate({**firsts, **params})
