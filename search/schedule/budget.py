"""The budget alone knows the clock. It says what each part of a run can still afford."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

MARGIN = 1.2
"""The one margin: what follows the search may take this much longer than expected."""
RECIPE_SHARE = 1 / 6
"""Of the time, for a new recipe. Each worker can then try several, even if its first is five times slower than
guessed."""
LEAST_SEARCH_SHARE = 0.015
"""Of the time. With less of it left, no recipe is begun, so that few workers have to be killed."""
LEADER_SHARE = 0.4
"""Of the time, for a leader that is fitted again. With less, it would be little better than the first time."""
FINAL_FITS_SHARE = 0.2
"""Of the time, at most, for the final fits of the blend's other members. A longer search would gain less."""
REPORT_SHARE, LEAST_REPORT_SECONDS, MOST_REPORT_SECONDS = 0.04, 0.8, 5.0
"""Enough for the report's explanations, which stop when their time is up."""
UNTIMED_REPORT_SECONDS = 0.35
"""Enough for approximate explanations, without the rankings by other metrics."""
EXIT_SECONDS = 0.3
"""To stop the workers and print the leaderboard."""
GRACE_SHARE, LEAST_GRACE_SECONDS = 0.02, 1.0
"""A final fit or the first candidate may pass the limit by this much, since the user would otherwise have no model."""


class Budget:
    def __init__(self, seconds: float | None, started: float, clock: Callable[[], float] = time.monotonic) -> None:
        """`seconds` is None for no limit. It counts from `started`, so start-up and reading are paid from it."""
        self.seconds, self.started, self.clock = seconds or math.inf, started, clock
        self.final_fits = 0.0
        """What the final fits of the leaders so far are expected to take."""
        self.ranking = 0.0
        """What ranking the results so far is expected to take."""
        self.ranking_measured: float | None = None

    @property
    def is_limited(self) -> bool:
        return self.seconds < math.inf

    def elapsed(self) -> float:
        return self.clock() - self.started

    def restart(self) -> None:
        """The wait for a cluster's first worker is not the search's to pay for."""
        self.started = self.clock()

    def for_search(self) -> float:
        """Until the search must end, if all that follows it is to end in time."""
        ranking = self.ranking if self.ranking_measured is None else self.ranking_measured
        return self.for_report() - self._report_seconds - MARGIN * (self.final_fits + ranking)

    def for_recipe(self) -> float:
        """Of one worker's time, for all the fits of a new recipe."""
        return max(0.0, min(RECIPE_SHARE * self.seconds, self.for_search()))

    def affords_recipe(self, seconds: float) -> bool:
        return self.time_needed_for(seconds) <= self.seconds

    def time_needed_for(self, recipe_seconds: float) -> float:
        return recipe_seconds / RECIPE_SHARE

    def affords_warm_up(self, seconds: float) -> bool:
        """A slow import is paid for once, and is worth it if it leaves more time than it takes."""
        return 2 * seconds <= max(0.0, self.for_search())

    def affords_at_all(self, recipe_seconds: float) -> bool:
        return recipe_seconds <= LEADER_SHARE * self.seconds

    def for_leader(self) -> float:
        """Of one worker's time, for all the fits of a leader that gets more trees or more rows."""
        return max(0.0, min(LEADER_SHARE * self.seconds, self.for_search()))

    @property
    def most_for_members(self) -> float:
        """The most that the search gives up for the final fits of the blend's other members."""
        return FINAL_FITS_SHARE * self.seconds

    def for_final_fits(self) -> float:
        """What final fits that are chosen now may be expected to take."""
        return max(0.0, self.for_search() + MARGIN * self.final_fits)

    def to_spare_a_worker(self, warm_up: float) -> float:
        """How long to wait for a busy worker whose successor would need this warm-up. The margin pays for it."""
        return (MARGIN - 1) * warm_up

    def until_fits_are_killed(self) -> float:
        return self.for_report() + max(LEAST_GRACE_SECONDS, GRACE_SHARE * self.seconds)

    def has_time_for_a_recipe(self) -> bool:
        """In a mere moment, a fit would be too short to be of use."""
        return self.for_search() > LEAST_SEARCH_SHARE * self.seconds

    def has_time_to_search_again(self) -> bool:
        """After final fits that were quicker than expected. A moment is not worth ranking everything again."""
        return self.is_limited and self.for_search() > max(LEAST_GRACE_SECONDS, GRACE_SHARE * self.seconds)

    def for_report(self) -> float:
        return self.seconds - self.elapsed() - EXIT_SECONDS

    def report_allowance(self) -> float:
        """What the report may spend. A run that ends early, or has no limit, is not made much longer by it."""
        least = LEAST_REPORT_SECONDS if self.is_limited else UNTIMED_REPORT_SECONDS
        return min(self.for_report(), max(REPORT_SHARE * self.elapsed(), least), MOST_REPORT_SECONDS)

    @contextmanager
    def measuring_ranking(self) -> Iterator[None]:
        began = self.clock()
        yield
        self.ranking_measured = self.clock() - began

    @property
    def _report_seconds(self) -> float:
        return min(max(REPORT_SHARE * self.seconds, LEAST_REPORT_SECONDS), MOST_REPORT_SECONDS)
