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
    """Make Ctrl+C set an event, so that the work can keep what it has. A second one exits."""
    stop = Event()

    def request_stop(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, previous_handlers[number])

    numbers: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM)
    previous_handlers = {number: signal.signal(number, request_stop) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
