"""A family with values for its parameters."""

import copy
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import Any

from spaces.annotations import JsonObject, Params, ParamValue, UserEstimator
from spaces.candidate import Candidate
from spaces.directions import is_one_constraint
from spaces.errors import InputError, nearest
from spaces.families import FAMILIES
from spaces.family import PREPARE_CHOICES, Family
from spaces.labels import label_of
from spaces.values import Choice, Range, Values, is_number

MAX_NESTING = 4
RANGE_KEYS = ("low", "high", "log", "integer")


class Space:
    """`family` is a built-in family's name or a scikit-learn estimator.

    Each of `params` and `prepare` maps a name to one value, a list, a `Range` or `{"low": ..., "high": ...}`.
    A value that JSON cannot hold, such as a loss function, is kept in `objects` and stands in candidates as a label.
    """

    def __init__(
        self,
        family: str | UserEstimator,
        params: Params | None = None,
        prepare: Params | None = None,
        name: str | None = None,
    ) -> None:
        self.family = _family(family, name)
        self.name = name or self.family.name
        self.is_baseline = False
        """Whether it holds the one candidate of `--baseline`, which is scored and not searched."""
        self.objects: dict[str, object] = {}
        self.params: dict[str, Values] = {}
        for section, given, known in (
            ("params", params, self.family.parameters),
            ("prepare", prepare, PREPARE_CHOICES),
        ):
            if not isinstance(given, Mapping | None):
                raise InputError(f"'{section}' must be a table of names and values, as in [{section}].")
            written: dict[str, str] = {}
            for key, values in (given or {}).items():
                parameter = self.family.aliases.get(key, key)
                if parameter not in known:
                    raise InputError(self._unknown(str(key), section))
                if written.setdefault(parameter, key) != key:
                    raise InputError(f"'{written[parameter]}' and '{key}' are two names for one parameter. Keep one.")
                try:
                    self.params[parameter] = self._values(parameter, values)
                except InputError as error:
                    raise InputError(f"Parameter '{key}': {error}") from None

    @property
    def size(self) -> float:
        """The number of candidates, counted and not built; infinite with a range of real numbers."""
        return math.prod(values.size for values in self.params.values())

    @property
    def is_grid(self) -> bool:
        return all(isinstance(values, Choice) for values in self.params.values())

    @property
    def recipe_params(self) -> dict[str, Values]:
        return {name: values for name, values in self.params.items() if name != self.family.stop}

    def grid(self, random: Random) -> Iterator[list[Candidate]]:
        """Every candidate, in lists that can share work. They are shuffled, so a grid cut short is a fair sample."""
        shared = [name for name in self.params if name in (*self.family.together, self.family.stop)]
        apart = [name for name in self.params if name not in shared]
        outer, inner = (
            list(itertools.product(*(self.params[name].scan(0) for name in names))) for names in (apart, shared)
        )
        random.shuffle(outer)
        for first in outer:
            yield [self.candidate(dict(zip(apart + shared, first + rest, strict=True))) for rest in inner]

    def candidate(self, values: Params) -> Candidate:
        """With its parameters in the space's order."""
        return Candidate(self.family.name, {name: values[name] for name in self.params if name in values})

    def with_values(self, name: str, values: Values | None) -> "Space":
        """A copy with other values for one parameter, or without it."""
        space = copy.copy(self)
        space.params = {key: own for key, own in {**self.params, name: values}.items() if own is not None}
        return space

    def labelled_among(self, objects: dict[str, object]) -> "Space":
        """A copy whose labels mean the same as in `objects`, those of the run's other spaces, and are added to them."""
        labels = {label: label_of(value, objects) for label, value in self.objects.items()}

        def relabelled(value: object) -> object:
            if isinstance(value, list):
                return [relabelled(item) for item in value]
            return labels.get(value, value) if isinstance(value, str) else value

        space = copy.copy(self)
        space.objects = {labels[label]: value for label, value in self.objects.items()}
        space.params = {
            name: Choice(tuple(map(relabelled, own.values))) if isinstance(own, Choice) else own
            for name, own in self.params.items()
        }
        return space

    def sample(self, random: Random) -> Candidate:
        return self.candidate({name: values.at(random.random()) for name, values in self.params.items()})

    def holds(self, recipe: Candidate) -> bool:
        """A `row_share` that was added to fit the time does not take a recipe out of its space."""
        own = self.recipe_params
        same_names = recipe.family == self.family.name and recipe.params.keys() - {"row_share"} <= own.keys()
        return same_names and all(name in recipe.params and recipe.params[name] in own[name] for name in own)

    def contains(self, candidate: Candidate) -> bool:
        """Listed values are compared as ids spell them, since 1 and 1.0 can mean a count and a share."""
        params = candidate.params
        if candidate.family != self.family.name or params.keys() != self.params.keys():
            return False
        return all(
            json.dumps(params[name]) in map(json.dumps, own.values) if isinstance(own, Choice) else params[name] in own
            for name, own in self.params.items()
        )

    def to_json(self) -> JsonObject:
        """The arguments of `from_flat` that build this space again, given its `objects` and estimator."""
        return {
            "name": self.name,
            "family": self.family.name,
            "values": {key: own.to_json() for key, own in self.params.items()},
            **({"is_baseline": True} if self.is_baseline else {}),
        }

    @classmethod
    def from_flat(cls, family: str | UserEstimator, values: Params, name: str) -> "Space":
        """From parameters and [prepare] choices in one table."""
        params = {key: own for key, own in values.items() if key not in PREPARE_CHOICES}
        return cls(family, params, {key: own for key, own in values.items() if key not in params}, name)

    def _unknown(self, key: str, section: str) -> str:
        if section == "prepare":
            return f"[prepare] has no choice '{key}'. {nearest(key, PREPARE_CHOICES)}"
        if key in PREPARE_CHOICES:
            return f"'{key}' is not a parameter of {self.family.name}. Put it under [prepare]."
        if key in ("random_state", "random_seed", "seed", "n_jobs", "nthread", "num_threads"):
            return f"'{key}' is set by the run. Remove it, and use --seed or --cpus."
        if key in self.family.managed:
            return f"'{key}' is set by the run, which scores, stops and logs the fits itself. Remove it."
        known = (*self.family.parameters, *self.family.aliases)
        return f"{self.family.name} has no parameter '{key}'. {nearest(key, known)}"

    def _values(self, name: str, given: ParamValue) -> Values:
        if isinstance(given, Mapping):
            if not {"low", "high"} <= given.keys() <= set(RANGE_KEYS):
                found = ", ".join(map(str, given))
                raise InputError(f"a range has low, high and optionally log, but this has: {found or 'nothing'}.")
            given = Range(**given)
        if isinstance(given, Range):
            return self._range(name, given)
        given = given.values if isinstance(given, Choice) else given
        given = given.tolist() if hasattr(given, "tolist") else given
        given = [list(given)] if is_one_constraint(name, given) else given
        listed = given if isinstance(given, list | tuple | range) else [given]
        distinct = {json.dumps(value): value for value in (self._checked(name, self._plain(v)) for v in listed)}
        return Choice(tuple(distinct.values()))

    def _range(self, name: str, given: Range) -> Range:
        if name in PREPARE_CHOICES:
            raise InputError(f"it takes no range. Choose from: {Choice(PREPARE_CHOICES[name])}.")
        whole_ends = isinstance(given.low, int) and isinstance(given.high, int)
        integer = name in self.family.integers or (name not in self.family.reals and whole_ends)
        values = replace(given, integer=integer)
        self._checked(name, values.low)
        self._checked(name, values.high)
        return values

    def _plain(self, value: ParamValue, depth: int = 0) -> ParamValue:
        if depth > MAX_NESTING:
            raise InputError(f"lists are nested more than {MAX_NESTING} deep. Flatten them.")
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list) or (isinstance(value, tuple) and self.family.estimator is None):
            return [self._plain(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{value} is not a finite number. Give one.")
        if value is None or isinstance(value, str | int | float):
            return value
        if self.family.estimator is None and not callable(value):
            raise InputError(f"{value} is not a number, a word or a list. Give a range alone, outside any list.")
        return label_of(value, self.objects)

    def _checked(self, name: str, value: ParamValue) -> ParamValue:
        """The value in one spelling, so that equal candidates get equal ids."""
        if name in PREPARE_CHOICES:
            choices = {str(choice).lower(): choice for choice in PREPARE_CHOICES[name]}
            if (spelt := str(value).lower().removesuffix(".0")) not in choices:
                raise InputError(f"'{value}' is not one of its choices. {nearest(str(value), choices)}")
            return choices[spelt]
        if name == self.family.stop and not (is_number(value) and value >= 1):
            raise InputError(f"it needs a whole number of at least 1, not {value!r}.")
        if value in (None, "none", "None") and self.family.estimator is None:
            return None
        if name in self.family.integers + self.family.reals and not is_number(value):
            raise InputError(f"it takes numbers, not {value!r}. Write them without quotes.")
        if name in self.family.integers and value % 1:
            raise InputError(f"it takes whole numbers, not {value}. Round it.")
        self.family.check(name, value)
        return int(value) if name in self.family.integers else float(value) if name in self.family.reals else value


def _family(family: Any, name: str | None) -> Family:
    if hasattr(family, "get_params") and not isinstance(family, type):
        own_name = name or type(family).__name__
        if own_name in FAMILIES:
            raise InputError(f"'{own_name}' is a built-in family. Give the estimator's space another name.")
        return estimator_family(own_name, family)
    if str(family) not in FAMILIES:
        raise InputError(f"There is no family '{family}'. {nearest(str(family), FAMILIES)}")
    return FAMILIES[family]


def estimator_family(name: str, estimator: UserEstimator | None = None) -> Family:
    """The family of a user's own estimator. Opening a saved model needs only its name."""
    return Family(
        name,
        learner="objectives.learners.estimator:Estimator",
        libraries=("sklearn",),
        cost=lambda rows, columns: 0.02 + rows * columns * 1e-6,
        others=() if estimator is None else tuple(key for key in estimator.get_params() if key not in PREPARE_CHOICES),
        takes_missing=False,
        estimator=estimator,
    )
