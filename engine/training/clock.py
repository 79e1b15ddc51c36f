"""The time that counts against a budget."""

from collections.abc import Iterator
from time import perf_counter, process_time
from typing import TypeVar

Event = TypeVar("Event")

_LONG_GAP = 2.0


class Clock:
    """Runs only inside the generator that it drives, so pauses and writing cost nothing."""

    def __init__(self, seconds: float = 0.0) -> None:
        self._seconds = seconds
        self._mark = perf_counter(), process_time()

    def read(self) -> float:
        mark = perf_counter(), process_time()
        wall, busy = mark[0] - self._mark[0], mark[1] - self._mark[1]
        asleep = wall > _LONG_GAP and busy < wall / 10
        self._seconds += busy if asleep else wall
        self._mark = mark
        return self._seconds

    def drive(self, events: Iterator[Event]) -> Iterator[Event]:
        self._mark = perf_counter(), process_time()
        for event in events:
            self.read()
            yield event
            self._mark = perf_counter(), process_time()
