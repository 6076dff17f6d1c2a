"""Monotone constraints as a space writes them: 1 (up), -1 (down) or 0 for each column of the table."""

from spaces.annotations import ParamValue
from spaces.errors import InputError
from spaces.values import is_number

PARAMETERS = ("monotone_constraints", "monotonic_cst")


def parse_directions(value: ParamValue) -> list[int]:
    """Take a list, or the text that the boosters also accept, such as "(1, 0, -1)"."""
    items = value.strip("()[] ,").split(",") if isinstance(value, str) else value
    spelt = {"1": 1, "+1": 1, "1.0": 1, "0": 0, "0.0": 0, "-1": -1, "-1.0": -1}
    if not (hasattr(items, "__len__") and all(str(item).strip() in spelt for item in items)):
        raise InputError(
            f"it cannot be {value!r}. Give 1, 0 or -1 for each column of the table, as in [1, 0, -1], "
            "or name the columns with --monotone COL=up|down."
        )
    return [spelt[str(item).strip()] for item in items]


def check_directions(value: ParamValue) -> None:
    parse_directions(value)


def is_one_constraint(name: str, given: object) -> bool:
    """A flat list of numbers is one value here, and not a list of choices, since a lone number would mean nothing."""
    return name in PARAMETERS and isinstance(given, list | tuple) and bool(given) and all(map(is_number, given))
