"""Telling the user that a winner is at the edge of its space, with a command that searches beyond it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from search.files import write_whole
from search.results.edges import Edge, SavedSpace, edges
from search.results.folder import RunFolder
from search.results.leaderboard import Row
from search.running.options import GRIDS
from spaces.family import PREPARE_CHOICES

WIDER = "wider"


def widening_advice(run: RunFolder, winner: Row) -> Iterator[str]:
    """Write the wider spaces into the run's folder, and yield the lines to say."""
    spaces = run.manifest["spaces"]
    if not (found := list(edges(winner, spaces))):
        return
    yield from map(str, found)
    if run.manifest.get("has_code"):
        yield f"Widen the space, and run it with --from {shlex.quote(str(run.path))} to fit only what is new."
        return
    options: dict[str, Any] = {"space": []}
    (run.path / WIDER).mkdir(exist_ok=True)
    for number, space in enumerate(spaces, 1):
        path = run.path / WIDER / f"{number}-{space['family']}.toml"
        if space.get("is_baseline"):
            _write_space(path, space)
            options["baseline"] = str(path)
        else:
            _write_space(path, _widened(space, found) if space["family"] == winner.family else space)
            options["space"].append(str(path))
    strategy = run.options["strategy"]
    options |= {} if strategy == "grid" else {"strategy": strategy}
    if strategy not in GRIDS:
        options |= {"time": f"{run.options['time']:g}s"} if "time" in run.options else {}
    yield f"Search beyond it, fitting only what is new: {_command(run, options)}"


def _widened(space: SavedSpace, found: Sequence[Edge]) -> SavedSpace:
    values = dict(space["values"])
    for edge in found:
        own = values.get(edge.name, [])
        if isinstance(own, dict) or edge.value in own:
            values[edge.name] = edge.widened(own)
    return {**space, "values": values}


def _write_space(path: Path, space: SavedSpace) -> None:
    values = {
        name: ["none" if value is None else value for value in own] if isinstance(own, list) else own
        for name, own in space["values"].items()
    }
    prepare = {name: values.pop(name) for name in PREPARE_CHOICES if name in values}
    document = {"family": space["family"], "name": space["name"], "params": values}
    write_whole(path, tomli_w.dumps(document | ({"prepare": prepare} if prepare else {})))


def _command(run: RunFolder, options: Mapping[str, str | list[str]]) -> str:
    if run.manifest.get("from_memory"):
        arguments = ", ".join(f"{name}={value!r}" for name, value in {"from_run": str(run.path), **options}.items())
        return f"search.run(..., {arguments})"
    words = ["python", "-m", "search", "run", "--from", str(run.path)]
    for name, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            words += [f"--{name}", item]
    return shlex.join(words)
