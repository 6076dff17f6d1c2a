"""A candidate's settings, and a few lines of plain library code that build it."""

from objectives.model.model import learner_of
from objectives.prepare.categories import MOST_ONE_HOT
from objectives.prepare.monotone import with_constraints
from objectives.prepare.preparation import Preparation
from objectives.table.schema import Schema
from spaces.candidate import Candidate
from spaces.family import PREPARE_CHOICES, PREPARE_DEFAULTS, Family


def settings_of(candidate: Candidate, schema: Schema) -> dict[str, object]:
    """The parameters include those that the learner adds, without which the library would fit another model."""
    settings = {"family": candidate.family, "params": learner_of(candidate).with_implied(candidate.params)}
    monotone = {own.name: "up" if own.monotone > 0 else "down" for own in schema.features if own.monotone}
    return {**settings, "monotone": monotone} if monotone else {**settings}


def reproducing_code(candidate: Candidate, schema: Schema, preparation: Preparation, seed: int) -> str:
    learner = learner_of(candidate)
    params = candidate.without(*PREPARE_CHOICES).params
    if learner.family.monotone:
        params = with_constraints(params, learner.family, schema, preparation.sources)
    columns = [feature.name for feature in schema.features]
    lines = [learner.plain_code(params, schema.task, int(seed)), f"COLUMNS = {columns!r}"]
    if (prepared := preparation.names(columns)) != columns:
        lines.append(f"# The prepared columns, which any constraint above counts, come from: {prepared!r}")
    if schema.labels:
        lines.append(f"# y holds positions in {schema.labels!r}")
    if steps := _steps(candidate, learner.family, schema, preparation):
        lines.append(f"# The search prepared the rows with: {'; '.join(steps)}")
    if any(str(value).startswith("<") for value in params.values()):
        lines.append("# A value in <angle brackets> stands for an object of your Python space. Put that in its place.")
    lines.append("# `model` is not fitted. To use the fitted one, with every step of its preparation, see predict.py.")
    return "\n".join(lines) + "\n"


def _steps(candidate: Candidate, family: Family, schema: Schema, preparation: Preparation) -> list[str]:
    choices = family.choices_of(candidate.params)
    steps = [f"{key} = {value!r}" for key, value in choices.items() if value != PREPARE_DEFAULTS[key]]
    if any(schema.levels) and choices["encode"] in ("auto", "native"):
        steps.append("categories as pandas categoricals" if family.takes_categories else "categories one-hot")
    if choices["encode"] == "auto" and max(schema.levels) > MOST_ONE_HOT:
        steps.append(f"categories of over {MOST_ONE_HOT} values as the target's means")
    if schema.text_columns:
        steps.append("free text as its length and the predictions of a ridge regression on its TF-IDF")
    if not family.takes_missing:
        steps.append("missing numbers as the median")
    if preparation.numbers.centre is not None and not choices["scale"]:
        steps.append("some columns centred and scaled, as in preparation.json")
    if (target := preparation.target) and (target.log_unit or target.centre or target.spread != 1):
        steps.append("the target transformed, as in preparation.json")
    return steps
