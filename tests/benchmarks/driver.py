"""Works the real window from a script, and measures how late its UI thread runs."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from PySide6.QtCore import Qt, QTimer

from desktop_app.core.worker import Lane
from desktop_app.ui import app
from desktop_app.ui.window import MainWindow

TICK_MILLISECONDS = 10

Script = Iterator[Callable[[], object]]  # Yields each condition to wait for.


class Driver:
    """Steps through each part's `_time_` method from a timer, whose lateness is the stall."""

    def __init__(self, parts: Sequence[str]) -> None:
        self._parts = parts
        self._longest_gap = 0.0
        self.figures: dict[str, float] = {}

    def open_window(self, _paths: object) -> MainWindow:
        self._window = MainWindow()
        self._script = self._steps(self._window)
        self._awaited = next(self._script)
        self._last_tick = time.perf_counter()
        self._timer = timer = QTimer(self._window, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(self._tick)
        timer.start(TICK_MILLISECONDS)
        return self._window

    def _tick(self) -> None:
        self._longest_gap = max(self._longest_gap, time.perf_counter() - self._last_tick)
        if self._awaited():
            try:
                self._awaited = next(self._script)
            except Exception as error:  # The app would only show it, and wait for ever.
                if not isinstance(error, StopIteration):
                    messages = self._window.state.notifications.messages()
                    print(repr(error), *messages, file=sys.stderr)
                app.QApplication.exit(0 if isinstance(error, StopIteration) else 1)
        self._last_tick = time.perf_counter()

    def _stall(self) -> float:
        """In milliseconds, since this was last asked."""
        gap = self._longest_gap
        self._longest_gap = 0.0
        return 1000 * gap - TICK_MILLISECONDS

    def _steps(self, window: MainWindow) -> Script:
        yield lambda: window.state.library.is_listed
        for part in self._parts:
            yield from getattr(self, f"_time_{part}")(window)

    @contextmanager
    def _timing(self, figure: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.figures[figure] = 1000 * (time.perf_counter() - started)


def after(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


def worker_is_free(window: MainWindow) -> Script:
    no_steps = (step for step in ())
    job = window.state.model_worker.submit(no_steps, Lane.BACKGROUND)
    yield lambda: not job.is_running
