"""Helpers for generators that yield progress and return a result."""

from collections.abc import Callable, Generator
from contextlib import closing


def run_to_end[Result](steps: Generator[object, None, Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def map_steps[Step, Result, Event](
    steps: Generator[Step, None, Result], to_event: Callable[[Step], Event]
) -> Generator[Event, None, Result]:
    """Like `map`, but it keeps the result, and closing it closes `steps`."""
    with closing(steps):
        try:
            while True:
                yield to_event(next(steps))
        except StopIteration as stop:
            return stop.value
