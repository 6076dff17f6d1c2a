"""Folds for rows in time order: each block is scored by a model of the blocks before it."""

import numpy as np

from objectives.table.meaning.target import Target
from spaces.errors import InputError


def time_blocks(target: Target, times: np.ndarray, folds: int, name: str) -> tuple[np.ndarray, str]:
    """The blocks of scikit-learn's TimeSeriesSplit, moved as far as needed to keep equal times together
    and, in a binary task, to give every block both classes."""
    blocks = folds + 1
    kinds = [times[target.y == 0], times[target.y == 1]] if target.task == "binary" else [times]
    # before[kind, t] is the number of rows of that kind before time t.
    before = np.array([np.bincount(kind + 1, minlength=times.max() + 2).cumsum() for kind in kinds])
    if times.max() + 1 < blocks:
        raise InputError(
            f"{folds} folds in time order need {blocks} different times, but {name} has {times.max() + 1}. "
            "Lower --folds."
        )
    rows = before.sum(axis=0)
    edges = np.searchsorted(rows, len(times) - len(times) // blocks * np.arange(folds, 0, -1))
    description = f"{folds}, in the order of {name}; each trains on the blocks before it"
    if np.diff(before[:, [0, *edges, -1]]).min() == 0:
        edges = _moved_edges(before, blocks, name)
        description += " (uneven, so that each has both classes)" if target.task == "binary" else ""
    return (np.searchsorted(edges, times, side="right") - 1).astype(np.int32)[None], description


def _moved_edges(before: np.ndarray, blocks: int, name: str) -> np.ndarray:
    """A block gets a quarter of its fair share of the rarer kind if that can be done, and else what can."""
    least = max(int(before[:, -1].min()) // (4 * blocks), 1)
    while (latest := _latest_edges(before, blocks, least)) is None:
        if least == 1:
            raise InputError(
                f"In the order of {name}, the rows cannot be divided into {blocks} blocks that each hold both classes. "
                "Lower --folds, or check that the column is a time."
            )
        least //= 2
    rows, edges = before.sum(axis=0), [0]
    for done, last in enumerate(latest):
        start = edges[-1]
        even = np.searchsorted(rows, rows[start] + (rows[-1] - rows[start]) // (blocks - done))
        earliest = max(np.searchsorted(kind, kind[start] + least) for kind in before)
        edges.append(int(np.clip(even, earliest, last)))
    return np.array(edges[1:])


def _latest_edges(before: np.ndarray, blocks: int, least: int) -> list[int] | None:
    """The last time at which each block after the first can start, if every block is to have `least` of each kind."""
    starts = [before.shape[1] - 1]
    for _ in range(blocks):
        starts.append(min(int(np.searchsorted(kind, kind[starts[-1]] - least, side="right")) - 1 for kind in before))
        if starts[-1] < 0:
            return None
    return starts[-2:0:-1]
