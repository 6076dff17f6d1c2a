"""A single validation split, for a table so large that one held-out part already ranks models sharply."""

import numpy as np

from objectives.targets import Targets

LEAST_ROWS, LEAST_OF_A_CLASS = 4_000, 400
"""Of held-out rows, and of the rarer of two classes among them: paired scores then differ by well under 1%."""
AMPLE = 5
"""Beyond this many times the least, more held-out rows add less than they would as training rows."""
LEAST_SHARE = 0.25
"""Of the first fold. Rare cases must still be in view, however large the table."""


def single_split(targets: Targets) -> np.ndarray | None:
    """A `fold_of` that scores the first fold, or a part of it, and trains on the rest. None if it is too small.

    An ordered table keeps its blocks: only several of them show how scores change with time.
    """
    rows = targets.held_rows[0]
    size = len(rows) / LEAST_ROWS
    if targets.task == "binary":
        size = min(size, np.bincount(targets.y[rows]).min() / LEAST_OF_A_CLASS)
    if size < 1 or targets.ordered or targets.withheld is not None:
        return None
    cluster = rows if targets.clusters is None else targets.clusters[rows]
    is_held = np.random.default_rng(0).random(cluster.max() + 1) < max(AMPLE / size, LEAST_SHARE)
    fold_of = np.full((1, len(targets.y)), -1, targets.fold_of.dtype)
    fold_of[0, rows[is_held[cluster]]] = 0
    return fold_of
