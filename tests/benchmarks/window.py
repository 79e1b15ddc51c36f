"""Times the real window on a real display: `python -m tests.benchmarks.window TEXT_FILE`."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

from PySide6.QtCore import Qt, QTimer

from desktop_app import app
from desktop_app.training.dialog import TextDialog
from desktop_app.window import Window
from desktop_app.worker import Job

# Starts as the `understudy` command does, and prints the time once the first frame is painted.
FIRST_FRAME = """
import os, time
from PySide6.QtCore import QTimer
from desktop_app import __main__, window
def report(): print(time.time(), flush=True); os._exit(0)
window.Window.paintEvent = lambda *_: QTimer.singleShot(0, report)
__main__.main()
"""
TICK_MILLISECONDS = 10

Script = Iterator[Callable[[], object]]  # Yields each condition to wait for.


def seconds_to_show() -> float:
    started = time.time()
    return float(subprocess.check_output([sys.executable, "-c", FIRST_FRAME])) - started


def command_line_speed(text: Path, seconds: int) -> float:
    command = ["train", str(text), "--name", "Command", "--time", f"{seconds}s", "--json"]
    output = subprocess.check_output(
        [sys.executable, "-m", "desktop_app", *command], stderr=subprocess.DEVNULL
    )
    result = json.loads(output)
    return result["tokens"] / result["seconds"]


class Driver:
    """Steps through a script from a timer, whose lateness is the UI thread's stall."""

    def __init__(self, text: Path, seconds: int) -> None:
        self._text, self._seconds = text, seconds
        self._longest_gap = 0.0
        self.figures: dict[str, float] = {}

    def open_window(self) -> Window:
        self._window = Window()
        self._script = self._steps(self._window)
        self._awaited = next(self._script)
        self._last_tick = time.perf_counter()
        timer = QTimer(self._window, timerType=Qt.TimerType.PreciseTimer)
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
                    print(repr(error), *self._window.notices.messages(), file=sys.stderr)
                app.QApplication.exit(0 if isinstance(error, StopIteration) else 1)
        self._last_tick = time.perf_counter()

    def _stall(self) -> float:
        """In milliseconds, since this was last asked."""
        gap, self._longest_gap = self._longest_gap, 0.0
        return 1000 * gap - TICK_MILLISECONDS

    def _steps(self, window: Window) -> Script:
        trainer, author, figures = window.trainer, window.author, self.figures
        yield lambda: window.models.listed
        yield from self._start_training(window)
        self._stall()
        yield lambda: not trainer.running
        figures["Longest stall while training (ms)"] = self._stall()
        assert trainer.result
        figures["Window (tokens a second)"] = trainer.result.tokens / trainer.result.seconds

        yield lambda: window.models.record
        window.writing.length.addItem("Endless", 10_000_000)
        window.writing.length.setCurrentText("Endless")
        window.commands["generate"].trigger()
        self._stall()
        yield _after(5)
        assert author.running and window.page.text()
        figures["Longest stall while streaming (ms)"] = self._stall()
        yield from self._stop(window, "streaming")

        yield from self._start_training(window)
        yield lambda: window.training.bar.value() >= window.training.bar.maximum() / 4
        yield from self._stop(window, "training")

    def _start_training(self, window: Window) -> Script:
        yield from _worker_is_free(window)  # It loads torch while a person would choose files.
        window.setup.new_model([self._text])
        [dialog] = window.findChildren(TextDialog)
        yield lambda: not dialog.chooser.reading
        dialog.wait.amount.setValue(self._seconds)
        dialog.wait.unit.setCurrentIndex(0)
        dialog.start.click()
        assert window.trainer.running, dialog.problem.text()

    def _stop(self, window: Window, activity: str) -> Script:
        started = time.perf_counter()
        window.commands["stop"].trigger()
        yield lambda: not (window.trainer.running or window.author.running)
        yield from _worker_is_free(window)
        self.figures[f"Delay of Stop while {activity} (ms)"] = 1000 * (
            time.perf_counter() - started
        )


def _after(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


def _worker_is_free(window: Window) -> Script:
    ends: list[str] = []
    window.model_worker.start(Job((step for step in ()), print, ends.append))
    yield lambda: ends


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--seconds", type=int, default=20, help="the length of each training run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["UNDERSTUDY_HOME"] = home
        shown = statistics.median(seconds_to_show() for _ in range(5))
        command = command_line_speed(arguments.text, arguments.seconds)
        driver = Driver(arguments.text, arguments.seconds)
        with mock.patch.object(app, "Window", driver.open_window):
            if app.run(None):
                sys.exit("The benchmark did not finish.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {"Process start to window, median of 5 (ms)": 1000 * shown, **driver.figures}
    figures["Peak memory (MB)"] = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    window = figures.pop("Window (tokens a second)")
    figures["Training in the window (tokens a second)"] = window
    figures["Training on the command line (tokens a second)"] = command
    figures["Window against command line (%)"] = 100 * window / command
    for name, value in figures.items():
        print(f"{name:<48}{value:>10,.0f}")


if __name__ == "__main__":
    main()
