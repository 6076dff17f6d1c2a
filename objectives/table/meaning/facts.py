"""What was understood of a table, in a few lines."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from objectives.table.meaning.roles import Role
from objectives.table.meaning.target import Target
from objectives.table.read.source import Source
from objectives.table.schema import Feature
from objectives.table.texts import MOST_CHARACTERS
from objectives.wording import counted, listed, quoted

PLURALS = {"number": "numbers", "category": "categories", "date": "dates", "text": "texts"}


def describe_source(source: Source, rows: int, columns: int, left_out: Mapping[str, int]) -> str:
    reasons = [f"{counted(count, 'more row')} left out ({reason})" for reason, count in left_out.items() if count]
    remarks = [*source.remarks, *reasons]
    return "; ".join([f"Table: {source.name}, {counted(rows, 'row')}, {counted(columns, 'column')}", *remarks])


def describe_target(target: Target) -> str:
    y = target.y
    if target.task == "regression":
        what = f"regression, from {y.min():.6g} to {y.max():.6g}, mean {y.mean():.4g} {target.unit}".rstrip()
    else:
        shares = [
            f"{label} ({counted(count, 'row')}, {count / len(y):.{1 if count >= len(y) / 1000 else 3}%})"
            for label, count in zip(target.labels, target.counts.tolist(), strict=True)
        ]
        if target.task == "binary":
            what = f"binary; positive {shares[1]}, negative {shares[0]}"
        else:
            what = f"multiclass, {len(shares):,} classes: {listed(shares, 10)}"
    return f"Target: {target.name}, {what}. {target.remark}".rstrip()


def _describe_readings(features: Sequence[Feature]) -> Iterator[str]:
    """Name the columns whose cells are not taken in the most usual way."""
    readings = {
        "with a unit": [f"{quoted(feature.name)} ({feature.unit})" for feature in features if feature.unit],
        "with NA as a value (--na NA makes it missing)": [quoted(f.name) for f in features if "NA" in f.levels],
        "only in part, to save time": [
            f"{quoted(f.name)} (the first {f.text:,} characters)" for f in features if 0 < f.text < MOST_CHARACTERS
        ],
    }
    for how, names in readings.items():
        if names:
            yield f"Read {how}: {listed(names)}"


def describe_columns(roles: Sequence[Role]) -> Iterator[str]:
    used: dict[str, list[str]] = defaultdict(list)
    left_out: dict[str, list[str]] = defaultdict(list)
    for role in roles:
        (used if role.kind in PLURALS else left_out)[role.kind].append(role.column)
    kinds = [
        f"{len(used[kind]):,} {kind if len(used[kind]) == 1 else plural} ({listed(used[kind])})"
        for kind, plural in PLURALS.items()
        if kind in used
    ]
    yield f"Columns used: {', '.join(kinds)}"
    yield from _describe_readings([feature for role in roles for feature in role.features])
    if left_out:
        yield "Left out: " + "; ".join(f"{listed(names)} ({reason})" for reason, names in left_out.items())
    if blanks := [f"{role.blank:,} in {quoted(role.column)}" for role in roles if role.blank]:
        yield f"Missing cells: {listed(blanks)}"
    if strays := [
        f"{role.unread:,} in {quoted(role.column)} (such as {quoted(role.example)})" for role in roles if role.unread
    ]:
        yield f"Stray cells, taken as missing: {listed(strays)}"
