"""What a parameter's values must be, so that a bad one is refused before any fit."""

from collections.abc import Callable

from spaces.errors import InputError, nearest
from spaces.values import is_number

Rule = Callable[[object], None]


def checking(**rules: Rule) -> Callable[[str, object], None]:
    """A `Family.check` from a rule for each parameter that has one."""
    return lambda name, value: rules[name](value) if name in rules else None


def rule(holds: Callable[[object], bool], wanted: str) -> Rule:
    def check(value: object) -> None:
        if not holds(value):
            raise InputError(f"it cannot be {value!r}. Give {wanted}.")

    return check


def words(text: str, otherwise: Rule | None = None) -> Rule:
    def check(value: object) -> None:
        if otherwise and not isinstance(value, str):
            otherwise(value)
        elif value not in text.split():
            raise InputError(f"'{value}' is not one of its choices. {nearest(str(value), text.split())}")

    return check


def at_least(least: float) -> Rule:
    return rule(lambda value: is_number(value) and value >= least, f"a number of at least {least}")


def count_or_share(least: int = 1) -> Rule:
    return rule(
        lambda value: is_number(value) and (value >= least if isinstance(value, int) else 0 < value <= 1),
        f"a whole number of at least {least}, or a share above 0.0 and up to 1.0",
    )


POSITIVE = rule(lambda value: is_number(value) and value > 0, "a number above 0")
SHARE = rule(lambda value: is_number(value) and 0 <= value <= 1, "a number from 0 to 1")
BOOLEAN = rule(lambda value: isinstance(value, bool), "true or false, without quotes")
