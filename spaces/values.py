"""The values that one parameter may take."""

import math
from dataclasses import dataclass
from typing import TypeGuard

from spaces.annotations import ParamValue
from spaces.errors import InputError


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


@dataclass(frozen=True)
class Choice:
    """A list of values. A fixed parameter is a choice of one."""

    values: tuple[ParamValue, ...]

    def __post_init__(self) -> None:
        if not self.values:
            raise InputError("the list is empty. Give at least one value.")

    def __str__(self) -> str:
        return ", ".join(map(str, self.values))

    def __contains__(self, value: object) -> bool:
        return value in self.values

    @property
    def size(self) -> float:
        return len(self.values)

    def at(self, quantile: float) -> ParamValue:
        return self.values[min(int(quantile * len(self.values)), len(self.values) - 1)]

    def scan(self, points: int) -> tuple[ParamValue, ...]:
        return self.values

    def to_json(self) -> list[ParamValue]:
        return list(self.values)


@dataclass(frozen=True)
class Range:
    """Every number from low to high, both included; whole numbers only if `integer`."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    def __post_init__(self) -> None:
        if not (is_number(self.low) and is_number(self.high) and isinstance(self.log, bool)):
            raise InputError("a range needs numbers for low and high, and true or false for log.")
        if self.low >= self.high:
            raise InputError(f"the range {self.low} to {self.high} is empty. Make low less than high.")
        if self.log and self.low <= 0:
            raise InputError(f"a log range cannot start at {self.low}. Make low positive, or leave out log.")
        if self.integer and (self.low % 1 or self.high % 1):
            raise InputError(f"it takes whole numbers, not {self.low} to {self.high}. Round the ends.")

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}{' (log)' if self.log else ''}"

    def __contains__(self, value: object) -> bool:
        return is_number(value) and self.low <= value <= self.high

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.integer else math.inf

    def at(self, quantile: float) -> float:
        high = self.high + 1 if self.integer else self.high
        value = self.low * (high / self.low) ** quantile if self.log else self.low + (high - self.low) * quantile
        return self.snap(math.floor(value) if self.integer else value)

    def snap(self, value: float) -> float:
        """Four digits of the range's width are plenty, and they keep a leaderboard readable."""
        if self.integer:
            return int(min(max(value, self.low), self.high))
        digits = 3 - math.floor(math.log10(min(self.high - self.low, value if self.log else math.inf)))
        return float(min(max(round(value, digits), self.low), self.high))

    def scan(self, points: int) -> tuple[float, ...]:
        return tuple(dict.fromkeys(self.at(step / (points - 1)) for step in range(points)))

    def to_json(self) -> dict[str, float | bool]:
        return {"low": self.low, "high": self.high, "log": self.log, "integer": self.integer}


Values = Choice | Range
