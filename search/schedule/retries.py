"""Trying lost work again, for `run` and `SearchCV` alike."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from search.backend.pool import DIED

ATTEMPTS = 3
"""A fit that loses this many workers is taken to be what kills them."""
MOST_ATTEMPTS = 10
"""Where retries succeed, workers die by chance, as spot machines do, and a fit gets more attempts."""

T = TypeVar("T", bound=Hashable)


class Retries(Generic[T]):
    def __init__(self, pieces: Callable[[T], Sequence[T]]) -> None:
        """`pieces` divides a task. Each piece has less to lose, and a fit that kills its worker then fails alone."""
        self.pieces = pieces
        self.losses: dict[T, int] = {}
        self.recovered = 0

    def answered(self, task: T) -> None:
        self.recovered += bool(self.losses.pop(task, 0))

    def lost(self, task: T, cause: str | None) -> Sequence[T]:
        """The tasks to run in its place, or none if it has had its attempts. With no cause, it is not to blame."""
        if cause is None:
            return [task]
        losses = self.losses.pop(task, 0) + 1
        if losses >= (min(ATTEMPTS + self.recovered, MOST_ATTEMPTS) if cause == DIED else ATTEMPTS):
            return []
        pieces = self.pieces(task)
        self.losses |= dict.fromkeys(pieces, losses)
        return pieces
