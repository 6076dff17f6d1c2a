"""What to try next: strategies propose recipes, and the race decides how far each gets."""

from collections.abc import Sequence
from pkgutil import resolve_name

from search.strategies.base import Rules, Strategy
from spaces.portfolio import starts
from spaces.space import Space

STRATEGIES = {
    "auto": ("tpe:Tpe", Rules(adaptive=True, fits_to_time=True, drops_losers=True)),
    "grid": ("listed:grid", Rules()),
    "race": ("listed:grid", Rules(drops_losers=True)),
    "random": ("listed:random", Rules()),
    "tpe": ("tpe:Tpe", Rules(adaptive=True, fits_to_time=True)),
    "coordinate": ("coordinate:Coordinate", Rules(adaptive=True)),
}


def build_strategy(
    name: str, spaces: Sequence[Space], seed: int, limit: int | None, task: str = "binary", rows: int = 0
) -> tuple[Strategy, Rules]:
    """`limit` is how many candidates, or for an adaptive strategy recipes, the run should hold in all.

    The table's `task` and `rows` decide which recipes an adaptive strategy starts from.
    """
    builder, rules = STRATEGIES[name]
    strategy: Strategy = resolve_name(f"{__name__}.{builder}")(spaces, seed, limit or float("inf"))
    if rules.adaptive:
        strategy.put_first(starts(spaces, task, rows))
    return strategy, rules
