"""Runs generators off the UI thread, and hands what they yield back to it in batches."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, QTimer

from desktop_app.faults import explain

STACK_BYTES = 16 * 2**20  # macOS gives a thread 512 KB, which torch and numpy overflow.
DELIVERY_MILLISECONDS = 33


@dataclass(eq=False)
class Job:
    """`steps` runs on the worker's thread, and both callbacks on the UI's."""

    steps: Generator[Any, None, None]
    on_events: Callable[[list[Any]], None]
    on_end: Callable[[str], None]  # Is given the problem, or "" if there was none.
    urgent: bool = False
    cancelled: bool = False
    events: deque[Any] = field(default_factory=deque)
    problem: str | None = None  # None until the job has ended.

    def cancel(self) -> None:
        """Neither callback is called after this, so a stale result can never land."""
        self.cancelled = True


class Worker(QObject):
    """One long-lived thread that advances a job a step at a time, urgent jobs first.

    The UI collects events on a timer, so that no generator is fast enough to flood it.
    """

    def __init__(self, name: str, parent: QObject) -> None:
        super().__init__(parent)
        self._watched: list[Job] = []  # Only the UI thread touches this.
        self._running: list[Job] = []
        self._closed = False
        self._changed = threading.Condition()
        self._timer = QTimer(self, interval=DELIVERY_MILLISECONDS)
        self._timer.timeout.connect(self._deliver)
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        usual = threading.stack_size(STACK_BYTES)
        self._thread.start()
        threading.stack_size(usual)

    def start(self, job: Job) -> Job:
        if not self._watched:
            self._timer.start()
        self._watched.append(job)
        with self._changed:
            self._running.append(job)
            self._changed.notify()
        return job

    def close(self) -> None:
        """Cancel every job and let the thread end."""
        for job in self._watched:
            job.cancel()
        with self._changed:
            self._closed = True
            self._changed.notify()

    def join(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _deliver(self) -> None:
        for job in list(self._watched):
            problem = job.problem  # Read first, so that no event can follow the end.
            events = [job.events.popleft() for _ in range(len(job.events))]
            if events and not job.cancelled:
                job.on_events(events)
            if problem is not None:
                self._watched.remove(job)
                if not job.cancelled:
                    job.on_end(problem)
        if not self._watched:
            self._timer.stop()

    def _work(self) -> None:
        while self._wait_for_work():
            self._advance()

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._running or self._closed)
            return bool(self._running)

    def _advance(self) -> None:
        with self._changed:
            job = max(self._running, key=lambda job: (job.cancelled, job.urgent))
        try:
            if job.cancelled:
                job.steps.close()
            job.events.append(next(job.steps))
            return
        except StopIteration:
            job.problem = ""
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            job.problem = explain(error)
        with self._changed:
            self._running.remove(job)
