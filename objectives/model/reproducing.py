"""A few lines of plain library code that build a candidate."""

from objectives.model.model import learner_of
from objectives.table.schema import Schema
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, PREPARE_DEFAULTS


def reproducing_code(candidate: Candidate, schema: Schema, seed: int) -> str:
    learner = learner_of(candidate)
    family = learner.family
    params = candidate.without(*PREPARE_CHOICES).params
    choices = family.choices_of(candidate.params)
    steps = [f"{key} = {value!r}" for key, value in choices.items() if value != PREPARE_DEFAULTS[key]]
    if any(schema.levels) and choices["encode"] in ("auto", "native"):
        steps.append("categories as pandas categoricals" if family.takes_categories else "categories one-hot")
    if not family.takes_missing:
        steps.append("missing numbers as the median")
    labels = f"# y holds positions in {schema.labels!r}\n" if schema.labels else ""
    prepared = f"# The search prepared x with: {'; '.join(steps)}\n" if steps else ""
    columns = [feature.name for feature in schema.features]
    return f"{learner.plain_code(params, schema.task, int(seed))}\nCOLUMNS = {columns!r}\n{labels}{prepared}"
