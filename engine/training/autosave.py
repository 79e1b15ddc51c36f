"""When a run saves, and what it does when a save fails, as when a scanner holds the file."""

import math
import time
from collections.abc import Callable, Iterator

from engine.errors import UnderstudyError
from engine.events import Notice, Progress

_INTERVAL_SECONDS = 5.0
_SHARE = 0.015  # Of the run's time, at most.
_LONGEST_BACKOFF_SECONDS = 60.0
_RETRY_SECONDS = 15.0
_POLL_SECONDS = 0.25

Save = Callable[[], object]


class Autosave:
    """Saves now and then during a run. A failure is reported once, and retried with backoff."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._saved_at = -math.inf
        self._cost = 0.0
        self._backoff = 0.0  # Zero while saving works.
        self._deadline = math.inf  # Shared by all the retries, so that their waits do not add up.

    def is_due(self, checked_at: float) -> bool:
        """Writing during a run uses the saved model, so a check is followed by a save."""
        interval = 0.0 if checked_at > self._saved_at else _INTERVAL_SECONDS
        wait = self._backoff or max(interval, self._cost / _SHARE)
        return self._clock() - self._saved_at >= wait

    def attempt(self, *saves: Save) -> Iterator[Notice]:
        start = self._clock()
        problem = _first_problem(*saves)
        self._saved_at = self._clock()
        self._cost = self._saved_at - start
        yield from self._report(problem, "Training goes on, and will try again.")

    def insist(self, save: Save, waiting: Progress) -> Iterator[Notice | Progress]:
        """Retry a save that has no later chance, and raise its error if it never works."""
        while problem := _first_problem(save):
            self._deadline = min(self._deadline, time.monotonic() + _RETRY_SECONDS)
            if time.monotonic() >= self._deadline:
                raise UnderstudyError(problem)
            yield from self._report(problem, "Trying again…")
            time.sleep(_POLL_SECONDS)
            yield waiting
        yield from self._report("", "")

    def _report(self, problem: str, outlook: str) -> Iterator[Notice]:
        if problem and not self._backoff:
            yield Notice(f"{problem} {outlook}", Notice.SAVING)
        elif self._backoff and not problem:
            yield Notice("Saving works again.", Notice.SAVING)
        self._backoff = min(2 * self._backoff + 1, _LONGEST_BACKOFF_SECONDS) if problem else 0.0


def _first_problem(*saves: Save) -> str:
    """Make every save, because one file that is held is no reason to skip the others."""
    problems = []
    for save in saves:
        try:
            save()
        except UnderstudyError as error:
            problems.append(str(error))
    return problems[0] if problems else ""
