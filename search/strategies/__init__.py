"""Which candidates to try next, given the history. The only package that imports Optuna."""

from pkgutil import resolve_name

from search.strategies.base import SearchContext, Strategy

BUILDERS = {
    "auto": "search.strategies.screening:auto",
    "grid": "search.strategies.listed:grid",
    "random": "search.strategies.listed:random",
    "tpe": "search.strategies.tpe:Tpe",
    "coordinate": "search.strategies.coordinate:Coordinate",
}


def build_strategy(name: str, context: SearchContext) -> Strategy:
    return resolve_name(BUILDERS[name])(context)
