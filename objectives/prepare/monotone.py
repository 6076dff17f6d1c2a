"""Carrying monotone constraints from the table's columns to the prepared columns that a library sees.

Every preparation of a number keeps its order, so a constraint on the prepared column is one on the table's column.
"""

from collections.abc import Mapping, Sequence

from objectives.table.schema import Schema
from objectives.wording import counted, listed, quoted
from spaces.annotations import Params, ParamValue
from spaces.directions import PARAMETERS, parse_directions
from spaces.errors import InputError
from spaces.family import Family


def with_constraints(params: Params, family: Family, schema: Schema, sources: Sequence[int]) -> dict[str, ParamValue]:
    """Return the parameters with one direction for each prepared column. `sources` is `Preparation.sources`."""
    if any(feature.monotone for feature in schema.features) and not family.monotone:
        raise InputError(f"{family.name} cannot promise --monotone. Use xgboost, lightgbm or a forest.")
    name, written = _written(params, family)
    if name is None:
        return dict(params)
    # A new space is checked at set-up. A run of format 1, or a user's estimator, may count the prepared columns.
    if written is not None and len(parse_directions(written)) not in _layouts(schema):
        return dict(params)
    directions = feature_directions(written, schema)
    if written is None and not any(directions):
        return dict(params)
    return {**params, name: tuple(directions[source] for source in sources) if any(directions) else None}


def constrained_features(params: Params, family: Family, schema: Schema) -> tuple[int, ...]:
    """Return the positions of the features that have a direction. No other input may be derived from these."""
    directions = feature_directions(_written(params, family)[1], schema)
    return tuple(position for position, direction in enumerate(directions) if direction)


def _written(params: Params, family: Family) -> tuple[str | None, ParamValue]:
    """Return the parameter that takes the constraints, and its value in the candidate or on a user's estimator."""
    own = {} if family.estimator is None else family.estimator.get_params(deep=False)
    for name in PARAMETERS:
        # A dictionary names its columns, so it has no positions to translate.
        if (written := params.get(name, own.get(name))) is not None and not isinstance(written, Mapping):
            return name, written
    return family.monotone, None


def feature_directions(written: object, schema: Schema) -> list[int]:
    """Join `--monotone` with the constraint that a space wrote, if any, into one direction for each feature."""
    directions = {feature.name: feature.monotone for feature in schema.features}
    for column, direction in ({} if written is None else _by_column(parse_directions(written), schema)).items():
        if not direction:
            continue
        check_constrainable(column, schema)
        if directions[column] == -direction:
            raise InputError(f"The space and --monotone give {quoted(column)} opposite directions. Remove one of them.")
        directions[column] = direction
    return list(directions.values())


def check_constrainable(column: str, schema: Schema) -> None:
    features = [feature for feature in schema.features if feature.column == column]
    if schema.task == "multiclass":
        problem = f"the target has {len(schema.labels)} classes, which have no up or down. Give --task or --positive"
    elif column == schema.target:
        problem = "it is the target. Constrain one of the inputs"
    elif not features:
        problem = "the model does not use it. Keep it in with --numeric, or remove the constraint"
    elif features[0].date:
        problem = "it holds dates, whose months and weekdays repeat. Add a column of days, and constrain that"
    elif features[0].text:
        problem = "it holds free text. Constrain a column of numbers"
    elif features[0].levels:
        problem = "it holds categories, which have no order. Write it as numbers, and name it with --numeric"
    else:
        return
    raise InputError(f"The prediction cannot be made monotone in {quoted(column)}: {problem}.")


def _layouts(schema: Schema) -> dict[int, Sequence[str]]:
    """A list's length says whether it counts the target and the columns that were left out."""
    used = {feature.column for feature in schema.features}
    inputs = [name for name in schema.columns if name != schema.target]
    return {len(columns): columns for columns in (inputs, schema.columns, [name for name in inputs if name in used])}


def _by_column(directions: Sequence[int], schema: Schema) -> dict[str, int]:
    if columns := _layouts(schema).get(len(directions)):
        return dict(zip(columns, directions, strict=True))
    inputs = [name for name in schema.columns if name != schema.target]
    raise InputError(
        f"A monotone constraint lists {counted(len(directions), 'direction')}, but the table has "
        f"{counted(len(inputs), 'column')} besides the target: {listed(map(quoted, inputs), 12)}. "
        "Give one for each, or name the columns with --monotone COL=up|down."
    )
