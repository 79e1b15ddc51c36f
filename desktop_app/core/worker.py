"""Runs generators off the UI thread, and hands what they yield back to it in batches."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from PySide6.QtCore import QObject, QTimer

from desktop_app.core.error_log import explain

STACK_BYTES = 16 * 2**20  # macOS gives a thread 512 KB, which torch and numpy overflow.
DELIVERY_MILLISECONDS = 33
# While other jobs want the thread, a background job waits this many times as long as its last step
# took, and at least this many seconds. So a paragraph is usually written without a single gap.
BACKGROUND_WAIT_FACTOR = 20
BACKGROUND_WAIT_SECONDS = 3.0

type Steps[EventT] = Generator[EventT]
FinishedCallback = Callable[[str], None]  # Is given the error message, or "" on success.


class Lane(IntEnum):
    """A worker's queues. Jobs in one lane run one after another, and the lanes take turns."""

    INTERACTIVE = auto()  # The user is waiting. Every job that uses the loaded model is here.
    LIBRARY = auto()  # Moves model files. Two at once would compete for locks and names.
    BACKGROUND = auto()  # Training, reading its text, and downloads.


def ignore(_: object) -> None:
    """Do nothing with a job's events or its end."""


@dataclass(eq=False)
class Job[EventT]:
    """A generator that runs on a worker's thread, and two callbacks that run on the UI's."""

    steps: Steps[EventT]
    lane: Lane
    on_events: Callable[[list[EventT]], None]
    on_finished: FinishedCallback
    is_cancelled: bool = False
    is_expedited: bool = False
    is_delivered: bool = False  # The UI thread has seen its end.
    error: str | None = None  # None until the generator has ended.
    pending_events: deque[EventT] = field(default_factory=deque)
    last_step_end: float | None = None
    last_step_seconds: float = 0.0

    @property
    def is_running(self) -> bool:
        return not (self.is_cancelled or self.is_delivered)

    def cancel(self) -> None:
        """Close the generator. Neither callback is called again, so no stale result can land."""
        self.is_cancelled = True

    def expedite(self) -> None:
        """Give a background job an equal share of the thread, because the user now waits for it."""
        self.is_expedited = True

    def next_turn(self) -> float:
        """Return the time from which this job is due another step. The earliest job goes next.

        Each job waits as long as its last step took, which shares out time rather than steps.
        """
        if self.last_step_end is None:
            return float("-inf")
        wait = self.last_step_seconds
        if self.lane is Lane.BACKGROUND and not self.is_expedited:
            wait = max(wait * BACKGROUND_WAIT_FACTOR, BACKGROUND_WAIT_SECONDS)
        return self.last_step_end + wait


class Worker(QObject):
    """One long-lived thread that advances its jobs a step at a time.

    The UI collects events on a timer, so that no generator is fast enough to flood it.
    """

    def __init__(
        self, name: str, parent: QObject, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        super().__init__(parent)
        self._clock = clock
        self._undelivered: list[Job[Any]] = []  # Only the UI thread touches this.
        self._queue: list[Job[Any]] = []
        self._is_closed = False
        self._condition = threading.Condition()
        self._delivery_timer = QTimer(self, interval=DELIVERY_MILLISECONDS)
        self._delivery_timer.timeout.connect(self._deliver)
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        default_stack_size = threading.stack_size(STACK_BYTES)
        self._thread.start()
        threading.stack_size(default_stack_size)

    def submit[EventT](
        self,
        steps: Steps[EventT],
        lane: Lane,
        *,
        on_events: Callable[[list[EventT]], None] = ignore,
        on_finished: FinishedCallback = ignore,
    ) -> Job[EventT]:
        job = Job(steps, lane, on_events, on_finished)
        if not self._undelivered:
            self._delivery_timer.start()
        self._undelivered.append(job)
        with self._condition:
            self._queue.append(job)
            self._condition.notify()
        return job

    def close(self) -> None:
        """Cancel every job and let the thread end."""
        for job in self._undelivered:
            job.cancel()
        with self._condition:
            self._is_closed = True
            self._condition.notify()

    def join(self, timeout: float | None = None) -> None:
        self._thread.join(timeout)

    def _deliver(self) -> None:
        for job in list(self._undelivered):
            error = job.error  # Read first, so that no event can follow the end.
            events = [job.pending_events.popleft() for _ in range(len(job.pending_events))]
            if events and not job.is_cancelled:
                job.on_events(events)
            if error is not None:
                self._undelivered.remove(job)
                job.is_delivered = True
                if not job.is_cancelled:
                    job.on_finished(error)
        if not self._undelivered:
            self._delivery_timer.stop()

    def _run(self) -> None:
        while self._wait_for_work():
            self._step(self._next_job())

    def _wait_for_work(self) -> bool:
        with self._condition:
            self._condition.wait_for(lambda: self._queue or self._is_closed)
            return bool(self._queue)

    def _next_job(self) -> Job[Any]:
        first_in_lane: dict[Lane, Job[Any]] = {}
        with self._condition:
            for job in self._queue:
                if job.is_cancelled:
                    return job  # It must let go of what it holds before its replacement starts.
                first_in_lane.setdefault(job.lane, job)
        return min(first_in_lane.values(), key=lambda job: (job.next_turn(), job.lane))

    def _step(self, job: Job[Any]) -> None:
        start = self._clock()
        try:
            if job.is_cancelled:
                job.steps.close()
            job.pending_events.append(next(job.steps))
        except StopIteration:
            job.error = ""
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            job.error = explain(error)
        job.last_step_end = self._clock()
        job.last_step_seconds = job.last_step_end - start
        if job.error is not None:
            with self._condition:
                self._queue.remove(job)


class LatestJob:
    """Holds at most one job: starting another cancels the one before."""

    def __init__(self, worker: Worker, lane: Lane) -> None:
        self._worker = worker
        self._lane = lane
        self._job: Job[Any] | None = None

    @property
    def is_running(self) -> bool:
        return self._job is not None and self._job.is_running

    def start[EventT](
        self,
        steps: Steps[EventT],
        *,
        on_events: Callable[[list[EventT]], None] = ignore,
        on_finished: FinishedCallback = ignore,
    ) -> None:
        self.cancel()
        self._job = self._worker.submit(
            steps, self._lane, on_events=on_events, on_finished=on_finished
        )

    def cancel(self) -> None:
        """Cancel the job silently: its `on_finished` is not called."""
        if self._job:
            self._job.cancel()

    def stop(self) -> None:
        """Cancel the job if it is running, and call its `on_finished` now, with no error."""
        if self._job and self._job.is_running:
            self._job.cancel()
            self._job.on_finished("")
