"""Earlier rows that must not be trained on: they are within --gap of the scored rows, or share a --group with them."""

import re
from dataclasses import dataclass

import numpy as np

from objectives.targets import Targets
from spaces.errors import InputError

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Gap:
    clock: np.ndarray
    """Each row's time in seconds or, for a gap of rows, its place in time order."""
    length: float


def parse_gap(text: str) -> tuple[float, bool]:
    """Its length, and whether that is in seconds rather than rows."""
    written = text.strip().lower()
    if re.fullmatch(r"[0-9]{1,12}", written):
        return int(written), False
    if match := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) ?(s|min|m|h|d|w)", written):
        return float(match[1]) * SECONDS[match[2]], True
    raise InputError(f"--gap {text[:60]} is not a gap. Give a time such as 90m, 12h, 30d or 2w, or a number of rows.")


def make_gap(text: str, times: np.ndarray, are_dates: bool) -> Gap:
    length, in_seconds = parse_gap(text)
    if in_seconds and not are_dates:
        raise InputError(f"--gap {text} is a time, but --order-by names a column of numbers. Give a number of rows.")
    return Gap(times if in_seconds else times.argsort(kind="stable").argsort(), length)


def too_close(rows: np.ndarray, others: np.ndarray, gap: Gap | None, groups: np.ndarray | None) -> np.ndarray:
    """Which of `rows` are within the gap of the period of `others`, or share a group with them. All are masks."""
    close = np.zeros(len(rows), bool)
    if gap is not None:
        period = gap.clock[others]
        close |= (gap.clock >= period.min() - gap.length) & (gap.clock <= period.max() + gap.length)
    if groups is not None:
        close |= np.isin(groups, groups[others])
    return rows & close


def withheld_rows(targets: Targets, gap: Gap | None, groups: np.ndarray | None) -> np.ndarray:
    """For `Targets.withheld`."""
    block = targets.fold_of[0]
    withheld = np.array([too_close(block < fold, block == fold, gap, groups) for fold in range(targets.folds)])
    for fold, rows in enumerate(withheld):
        left = targets.y[(block < fold) & ~rows]
        if len(np.unique(left)) < 2:
            what = "no training rows" if len(left) == 0 else "training rows with only one value of the target"
            causes = ["--gap"] * (gap is not None) + ["--group"] * (groups is not None)
            remedies = ["shorten --gap"] * (gap is not None) + ["leave out --group"] * (groups is not None)
            raise InputError(
                f"With {' and '.join(causes)}, block {fold + 1} of {targets.folds} has {what}. "
                f"Lower --folds, or {' or '.join(remedies)}."
            )
    return withheld
