"""What Ctrl+C does."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

INTERRUPTED = 130  # The exit status that shells give it.


def exit_on_interrupt() -> None:
    """Exit at once. KeyboardInterrupt would print a traceback, or abort inside torch's import."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # Not in a background job.
        signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))


@contextmanager
def stop_on_interrupt() -> Iterator[Event]:
    """Set an event instead, so that the work can keep what it has. A second Ctrl+C exits."""
    stop = Event()

    def request(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, earlier[number])

    numbers: tuple[int, ...] = signal.SIGINT, signal.SIGTERM
    earlier = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
