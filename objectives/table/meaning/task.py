"""Whether a target of numbers is a quantity or a set of class codes."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from objectives.metrics.names import parse_metric
from objectives.table import limits
from objectives.table.meaning.roles import FEW_VALUES, is_whole
from objectives.table.read import names
from objectives.table.read.cells import Cells, Parsed, is_text, matches
from objectives.table.read.columns import Columns
from objectives.table.read.numbers import is_zero_padded
from objectives.targets import Task
from spaces.errors import InputError

ROWS_A_CLASS = 5
SAMPLE_ROWS = 20_000
SAMPLE_COLUMNS = 100


def is_quantity(name: str, numbers: Parsed, columns: Columns) -> bool:
    """The user's word settles it first, then the metric, the column's type, and last the values themselves."""
    options = columns.options
    if options.task is not None or options.positive is not None:
        return options.task == "regression"
    if numbers.read == 0 or numbers.unread > numbers.read / 4:
        return False
    values = np.unique(numbers.values[~np.isnan(numbers.values)])
    for_quantity = _metric_fits(options.metric, "regression")
    for_classes = _metric_fits(options.metric, "binary", "multiclass")
    if name in options.numeric or (for_quantity and not for_classes):
        return True
    if len(values) <= 2 or name in options.categorical:
        return False
    if for_classes and not for_quantity:
        return len(values) > FEW_VALUES and not is_whole(values)
    if numbers.unread:
        return len(values) > FEW_VALUES
    if not is_whole(values) or numbers.read < ROWS_A_CLASS * len(values) or len(values) > limits.CLASSES:
        return True
    return _whole_numbers_are_amounts(name, numbers.values, columns)


def _whole_numbers_are_amounts(name: str, target: np.ndarray, columns: Columns) -> bool:
    values, counts = np.unique(target[~np.isnan(target)], return_counts=True)
    if is_zero_padded(columns.cells[name][:SAMPLE_ROWS]) or _names_classes(name):
        return False
    if len(values) > FEW_VALUES:
        is_numbering = np.ptp(values) < 1.25 * len(values)
        return not (is_numbering and _inputs_ignore_order(name, target, columns))
    if not _shaped_like_a_quantity(name, values, counts, columns.cells[name]):
        return False
    return len(values) < 6 or not _inputs_ignore_order(name, target, columns)


def _metric_fits(metric: str | None, *tasks: Task) -> bool:
    for task in tasks:
        with suppress(InputError):
            parse_metric(metric, task, load_code=False)
            return True
    return False


def _names_classes(name: str) -> bool:
    return names.names_a_code(name) or (names.says(name, names.CLASS) and not names.says(name, names.AMOUNT))


def _shaped_like_a_quantity(name: str, values: np.ndarray, counts: np.ndarray, cells: Cells) -> bool:
    """Counts rise to one peak and thin out. Ratings have one peak too, but need a name or a type to say so."""
    if len(values) >= 4 and names.says(name, names.AMOUNT):
        return True
    if len(values) < 5 or counts.max() < 2.5 * counts.min():
        return False
    has_fractions = matches(cells[:100], r"\d[.,]0").any() if is_text(cells) else pa.types.is_floating(cells.type)
    one_peak = _has_one_peak(counts[1:] if values[0] == 0 else counts)  # Zeros are often in excess.
    if has_fractions and (one_peak or len(values) > 10):
        return True
    thins_out = counts[-1] <= max(3, 0.05 * counts.max())
    from_the_start = values[0] == 0 or (values[0] == 1 and len(values) > 5) or len(values) > 10
    return bool(one_peak and thins_out and from_the_start and np.median(np.diff(values)) == 1)


def _has_one_peak(counts: np.ndarray) -> bool:
    """Whether no count rises, on the way down from the highest, by more than chance explains."""
    roots, peak = np.sqrt(counts), int(counts.argmax())  # The root of a count has a standard deviation of a half.
    return all((side - np.minimum.accumulate(side)).max() < 2 for side in (roots[peak:], roots[peak::-1]))


def _inputs_ignore_order(name: str, target: np.ndarray, columns: Columns) -> bool:
    """Rows with neighbouring values of a quantity have similar inputs, but those of neighbouring codes do not."""
    rows = np.flatnonzero(~np.isnan(target))
    rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
    _, places = np.unique(target[rows], return_inverse=True)
    unused = {name, *columns.options.drop}
    inputs = [cells for other, cells in columns.cells.items() if other not in unused and not is_text(cells)]
    sampled = inputs[:: len(inputs) // SAMPLE_COLUMNS + 1]
    found = [_roughness(np.asarray(cells.take(rows), float), places) for cells in sampled]
    telling = [roughness for roughness in found if roughness is not None]
    return bool(telling) and bool(np.median(telling) > 0.6)


def _roughness(values: np.ndarray, places: np.ndarray) -> float | None:
    """Compare the steps between an input's means at neighbouring targets with the steps between any two.

    The result is near 0 for a smooth relation and near 1 for none. It is None if the means differ only by chance.
    """
    known = np.isfinite(values)
    ranks = np.searchsorted(np.sort(values[known]), values[known])
    if not ranks.any():
        return None
    sizes = np.bincount(places[known])
    sums = np.bincount(places[known], (ranks - ranks.mean()) / ranks.std())
    sizes, means = sizes[sizes > 0], sums[sizes > 0] / sizes[sizes > 0]
    chance = len(sizes) - 1
    spread = sizes @ means**2 - chance
    if chance < 4 or spread < 6 * np.sqrt(2 * chance):
        return None
    variance = spread / (sizes.sum() - sizes @ sizes / sizes.sum())
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    noise = chance * (sizes.sum() - sizes @ means**2) / max(sizes.sum() - len(sizes), 1)
    return float((weights @ np.diff(means) ** 2 - noise) / (2 * variance * weights.sum()))
