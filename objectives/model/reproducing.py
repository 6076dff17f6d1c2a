"""A candidate's settings, and a few lines of plain library code that build it."""

from collections.abc import Sequence

from objectives.model.model import learner_of
from objectives.prepare.monotone import with_constraints
from objectives.table.schema import Schema
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, PREPARE_DEFAULTS


def settings_of(candidate: Candidate, schema: Schema) -> dict[str, object]:
    """The parameters include those that the learner adds, without which the library would fit another model."""
    settings = {"family": candidate.family, "params": learner_of(candidate).with_implied(candidate.params)}
    monotone = {own.name: "up" if own.monotone > 0 else "down" for own in schema.features if own.monotone}
    return {**settings, "monotone": monotone} if monotone else {**settings}


def reproducing_code(candidate: Candidate, schema: Schema, sources: Sequence[int], seed: int) -> str:
    """`sources` gives, for each prepared column, the feature that it came from."""
    learner = learner_of(candidate)
    family = learner.family
    params = candidate.without(*PREPARE_CHOICES).params
    if family.monotone:
        params = with_constraints(params, family, schema, sources)
    choices = family.choices_of(candidate.params)
    steps = [f"{key} = {value!r}" for key, value in choices.items() if value != PREPARE_DEFAULTS[key]]
    if any(schema.levels) and choices["encode"] in ("auto", "native"):
        steps.append("categories as pandas categoricals" if family.takes_categories else "categories one-hot")
    if not family.takes_missing:
        steps.append("missing numbers as the median")
    columns = [feature.name for feature in schema.features]
    lines = [learner.plain_code(params, schema.task, int(seed)), f"COLUMNS = {columns!r}"]
    if list(sources) != list(range(len(columns))):
        lines.append(f"# The prepared columns come from these positions in COLUMNS: {list(sources)}")
    if schema.labels:
        lines.append(f"# y holds positions in {schema.labels!r}")
    if steps:
        lines.append(f"# The search prepared x with: {'; '.join(steps)}")
    lines.append("# `model` is not fitted. To use the fitted one, with every step of its preparation, see predict.py.")
    return "\n".join(lines) + "\n"
