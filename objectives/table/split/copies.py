"""Rows that are copies of one another, as oversampling, a careless join or added noise leaves them."""

import numpy as np

from objectives.table.meaning.roles import FEW_VALUES, is_whole
from objectives.table.meaning.target import Target

LEAST_SHARE = 0.02
"""Fewer copies than this, among all rows or the rows of a class, hardly move a score."""
LARGEST_SHARE = 0.1
"""A row that is this common is a default, such as all zeros."""
MANY_COLUMNS = 8
NEAR_ROWS, NEAR_COLUMNS, NEAR_QUERIES = 30_000, 8, 300
NEAR_RADII = 0.004 * 2.0 ** np.arange(5)
"""These are shares of a column's rows that may lie between a row and its near copy."""


def exact_copies(x: np.ndarray, target: Target) -> np.ndarray | None:
    """Each row's group of copies. None if there are few, or if chance explains them."""
    hashes = _hashes(x)
    distinct, repeated = _count_values(hashes)
    if repeated < 3:
        return None
    steps = (np.diff(np.sort(x[:: len(x) // 2_000 + 1], axis=0), axis=0) > 0).sum(axis=0)
    if steps.max() < FEW_VALUES and x.shape[1] < MANY_COLUMNS:
        return None
    # Where rows repeat by nature, many more differ only in their finest column, and dealing it out makes new repeats.
    finest = _hashes(x[:, [steps.argmax()]], first=int(steps.argmax()))
    distinct_without, _ = _count_values(hashes - finest)
    _, by_chance = _count_values(hashes - finest + np.random.default_rng(0).permutation(finest))
    if by_chance >= repeated / 3 and distinct - distinct_without >= repeated / 20:
        return None
    return _with_one_target(np.unique(hashes, return_inverse=True)[1], target)


def _hashes(x: np.ndarray, first: int = 0) -> np.ndarray:
    """A row's hash is a sum over its columns. `first` is the position of the first column in the whole table."""
    weights = np.random.default_rng(0).integers(2**63, size=first + x.shape[1], dtype=np.uint64)[first:] * 2 + 1
    pieces = np.array_split(np.ascontiguousarray(x).view(np.uint64), x.size // 2**16 + 1)
    # Round numbers differ only in their high bits, which a product would push out.
    return np.concatenate([(bits ^ (bits >> 32)) @ weights for bits in pieces])


def _count_values(hashes: np.ndarray) -> tuple[int, int]:
    """How many different values there are, and how many of those repeat."""
    same = np.diff(np.sort(hashes)) == 0
    return len(hashes) - int(same.sum()), int((np.diff(same, prepend=False) & same).sum())


def _with_one_target(groups: np.ndarray, target: Target) -> np.ndarray | None:
    """Breaks up the groups whose targets differ, since those are separate cases. None if few copies are left."""
    y, sizes = target.y, np.bincount(groups)
    any_y = np.empty(len(sizes), y.dtype)
    any_y[groups] = y
    differing = np.bincount(groups, _differ(y, any_y[groups], target))
    copied = ((sizes > 1) & (sizes <= LARGEST_SHARE * len(y)) & (differing == 0))[groups]
    shares = np.bincount(y, copied) / target.counts if target.task == "binary" else copied.mean()
    if np.max(shares) < 2 * LEAST_SHARE:
        return None
    return np.unique(np.where(copied, groups, len(sizes) + np.arange(len(y))), return_inverse=True)[1]


def _differ(first: np.ndarray, second: np.ndarray, target: Target) -> np.ndarray:
    return np.abs(first - second) > (0.1 * target.y.std() if target.task == "regression" else 0)


def near_copies(x: np.ndarray, target: Target) -> np.ndarray | None:
    """Each row's group, if rows come in tight clumps with empty space around them."""
    if len(x) > NEAR_ROWS:
        return None
    measured = [at for at in range(min(x.shape[1], 100)) if not is_whole(x[:200, at])][:NEAR_COLUMNS]
    if len(measured) < 3:
        return None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    ranks = _ranks(x[:, measured])
    tree = KDTree(ranks, balanced_tree=False)
    queries = KDTree(ranks[np.random.default_rng(0).permutation(len(x))[:NEAR_QUERIES]])
    radii = NEAR_RADII * np.sqrt(len(measured))
    equal, *within = queries.count_neighbors(tree, [0.0, *radii])
    neighbours = np.array(within) - equal
    # By chance, twice the radius holds several times the neighbours. Around a clump it holds hardly more.
    clumped = (neighbours[:-1] >= max(2 * LEAST_SHARE * queries.n, 10)) & (neighbours[1:] < 1.3 * neighbours[:-1])
    if not clumped.any() or within[-1] > 100 * queries.n:
        return None
    first, second = tree.query_pairs(radii[1:][clumped].max(), output_type="ndarray").T
    alike = ~_differ(target.y[first], target.y[second], target)
    links = coo_array((np.ones(alike.sum()), (first[alike], second[alike])), shape=(len(x), len(x)))
    return _with_one_target(connected_components(links, directed=False)[1], target)


def _ranks(x: np.ndarray) -> np.ndarray:
    """From 0 to 1, so that the crowded end of a skewed column does not pass for a clump."""
    places = (np.unique(column, return_inverse=True)[1] for column in x.T)
    return np.column_stack([np.bincount(place).cumsum()[place] for place in places]) / len(x)
