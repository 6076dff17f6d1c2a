"""Setting up `--monotone`: which columns are constrained, and which spaces can keep the promise."""

from collections.abc import Sequence
from dataclasses import replace

from objectives.prepare.monotone import check_constrainable, feature_directions
from objectives.table.schema import Schema
from objectives.table.table import Table
from objectives.wording import listed, quoted
from spaces.directions import PARAMETERS
from spaces.errors import InputError, nearest
from spaces.families import FAMILIES
from spaces.space import Space
from spaces.values import Choice

DIRECTIONS = {"up": 1, "down": -1}


def constrain(table: Table, asked: Sequence[str], spaces: Sequence[Space]) -> Table:
    """Apply `--monotone` to a new run's table, and check the constraints that its spaces write."""
    table = _marked(table, asked)
    for space in spaces:
        _check_written_constraints(space, table.schema)
    return table


def _marked(table: Table, asked: Sequence[str]) -> Table:
    """Mark the schema's features, so that every fit on this table is constrained, whoever asks for it."""
    if not asked:
        return table
    from objectives.table.loading import fingerprint_of  # It is slow to import, and `set_up` has by now done so.

    directions = _directions(asked, table.schema)
    features = tuple(replace(feature, monotone=directions.get(feature.name, 0)) for feature in table.schema.features)
    words = {direction: word for word, direction in DIRECTIONS.items()}
    fact = "Monotone: " + ", ".join(f"{column} {words[direction]}" for column, direction in directions.items())
    schema = replace(table.schema, features=features)
    fingerprint = fingerprint_of(table.x, schema, table.targets)
    return replace(table, schema=schema, fingerprint=fingerprint, facts=(*table.facts, fact))


def monotone_spaces(spaces: Sequence[Space], schema: Schema) -> tuple[list[Space], list[str]]:
    """Return the spaces that can keep the schema's constraints, and a warning about any that cannot."""
    if not any(feature.monotone for feature in schema.features):
        return list(spaces), []
    if unable := [space.family.name for space in spaces if space.is_baseline and not space.family.monotone]:
        raise InputError(f"The baseline's family, {unable[0]}, cannot promise --monotone. Leave out one of the two.")
    kept = [space for space in spaces if space.family.monotone]
    left_out = listed(dict.fromkeys(space.family.name for space in spaces if not space.family.monotone))
    if all(space.is_baseline for space in kept):
        able = listed(name for name, family in FAMILIES.items() if family.monotone)
        raise InputError(f"{left_out} cannot promise --monotone. Give --space one of these families: {able}.")
    return kept, [f"Left out of the search, as they cannot promise --monotone: {left_out}."] if left_out else []


def _check_written_constraints(space: Space, schema: Schema) -> None:
    for name in PARAMETERS:
        if isinstance(values := space.params.get(name), Choice):
            for value in values.values:
                feature_directions(space.objects.get(value, value) if isinstance(value, str) else value, schema)


def _directions(asked: Sequence[str], schema: Schema) -> dict[str, int]:
    directions: dict[str, int] = {}
    for text in asked:
        name, _, word = text.rpartition("=")
        direction = DIRECTIONS.get(word.strip().lower())
        if not (name and direction):
            raise InputError(f"--monotone {quoted(text)} needs a column and a direction. Write COL=up or COL=down.")
        column = _column(name.strip(), schema)
        check_constrainable(column, schema)
        if directions.setdefault(column, direction) != direction:
            raise InputError(f"--monotone gives {quoted(column)} both directions. Keep one.")
    return directions


def _column(name: str, schema: Schema) -> str:
    if name in schema.columns:
        return name
    if alike := [column for column in schema.columns if column.casefold() == name.casefold()]:
        return alike[0]
    if name.isdecimal() and len(name) < 10 and int(name) < len(schema.columns):
        return schema.columns[int(name)]
    raise InputError(f"--monotone: the table has no column {quoted(name)}. {nearest(name, schema.columns)}")
