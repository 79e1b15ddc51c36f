"""Keeps the computer from sleeping, where the system allows it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def keep_awake() -> Iterator[None]:
    from wakepy import keep  # Slow to import, and the window has to show first.

    with keep.running(on_fail="pass"):
        yield
