"""The time that counts against a budget."""

from collections.abc import Iterator
from time import perf_counter, process_time

_MIN_SLEEP_SECONDS = 2.0
_MIN_SLEEP_SECONDS_ON_GPU = 30.0  # The processor is also idle while it waits for a long step.


class Clock:
    """Runs only inside the generator that it times, so pauses and writing cost nothing."""

    def __init__(self, seconds: float = 0.0, *, on_gpu: bool = False) -> None:
        self._seconds = seconds
        self._min_sleep = _MIN_SLEEP_SECONDS_ON_GPU if on_gpu else _MIN_SLEEP_SECONDS
        self._mark()

    def read(self) -> float:
        """Return the seconds so far. A long gap with an idle processor counts as sleep."""
        wall_before = self._wall
        cpu_before = self._cpu
        self._mark()
        wall = self._wall - wall_before
        cpu = self._cpu - cpu_before
        was_asleep = wall > self._min_sleep and cpu < wall / 10
        self._seconds += cpu if was_asleep else wall
        return self._seconds

    def time[T](self, events: Iterator[T]) -> Iterator[T]:
        """Pass the events on, and count only the time spent making them."""
        self._mark()
        for event in events:
            self.read()
            yield event
            self._mark()

    def _mark(self) -> None:
        self._wall = perf_counter()
        self._cpu = process_time()
