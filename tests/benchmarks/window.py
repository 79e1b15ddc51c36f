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
from collections.abc import Callable, Generator
from pathlib import Path
from unittest import mock

import psutil
from PySide6.QtCore import QTimer
from PySide6.QtGui import QTextCursor

from desktop_app.core.training.controller import TrainingRequest
from desktop_app.ui import app
from desktop_app.ui.actions import ActionId
from desktop_app.ui.training.new_model_dialog import NewModelDialog
from desktop_app.ui.window import MainWindow
from engine.bases.recommendation import Start
from engine.files import data_directory
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.text.assembly import assemble
from engine.text.documents import Document, Source
from engine.text.reading import read_sources
from tests.benchmarks.driver import Driver, Script, after, worker_is_free

# Starts as the `understudy` command does, and prints the time once the first frame is painted.
FIRST_FRAME = """
import os, time
from PySide6.QtCore import QTimer
from desktop_app import __main__
from desktop_app.ui import window
def report(): print(time.time(), flush=True); os._exit(0)
window.MainWindow.paintEvent = lambda *_: QTimer.singleShot(0, report)
__main__.main()
"""
PARTS = ("training", "editing", "writing", "memory")
BOOK_BYTES = 2_000_000
BRIEF_STEPS = 20
PAUSE_SECONDS = 2
IDLE_SECONDS = 10
ROUNDS = 30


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


class Benchmark(Driver):
    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__(arguments.parts)
        self._text = arguments.text
        self._seconds = arguments.seconds
        self._base = arguments.base
        found = read_sources([Source(self._text)])
        self._corpus = assemble([each for each in found if isinstance(each, Document)])

    def _time_training(self, window: MainWindow) -> Script:
        training = window.state.training
        figures = self.figures
        command = command_line_speed(self._text, self._seconds)
        yield from self._start_training(window)
        self._stall()
        yield lambda: not training.is_running
        figures["Longest stall while training (ms)"] = self._stall()
        assert training.result
        speed = training.result.tokens / training.result.seconds
        figures["Training in the window (tokens a second)"] = speed
        figures["Training on the command line (tokens a second)"] = command
        figures["Window against command line (%)"] = 100 * speed / command
        yield from self._start_training(window)
        yield lambda: window.training_panel.bar.value() >= window.training_panel.bar.maximum() / 4
        yield from self._stop(window, "training")

    def _time_editing(self, window: MainWindow) -> Script:
        yield from self._train_briefly(window, "Editing")
        yield from self._stream(window, "an empty page")
        data = self._text.read_bytes()
        data = (data * (BOOK_BYTES // len(data) + 1))[:BOOK_BYTES].decode(errors="ignore").encode()
        (book := data_directory() / "book.txt").write_bytes(data)
        window.state.buffer.load("")
        yield after(0.5)
        self._stall()
        with self._timing("Opening 2 MB (ms)"):
            window.open(book)
            yield lambda: window.state.document.file.path == book
            window.repaint()
        yield after(0.5)
        self.figures["Longest stall while opening 2 MB (ms)"] = self._stall()
        window.page.moveCursor(QTextCursor.MoveOperation.End)
        yield from self._stream(window, "2 MB")
        with self._timing("Saving 2 MB (ms)"):
            assert window.state.document.save()
        window.state.document.new()

    def _time_writing(self, window: MainWindow) -> Script:
        names = ["First", "Second"]
        for name in names:
            yield from self._train_briefly(window, name)
        prompt = self._text.read_text(encoding="utf-8")[:20_000]
        window.state.buffer.load(prompt)
        window.page.moveCursor(QTextCursor.MoveOperation.End)
        window.writing_panel.length.setCurrentText("A sentence")
        after_pause = []
        after_switch = []
        for name in names * 3:
            window.state.library.refresh(select=name)
            yield lambda name=name: window.state.library.selected.name == name
            after_switch.append((yield from _first_text(window)))
            window.page.type_text(" And then")
            yield after(PAUSE_SECONDS)
            after_pause.append((yield from _first_text(window)))
        for when, waits in (("a pause", after_pause), ("switching models", after_switch)):
            self.figures[f"First text after {when}, median of 6 (ms)"] = statistics.median(waits)
        yield after(4)  # Time for the read-ahead and the draft.
        self._timer.stop()  # It would be the only thing running.
        QTimer.singleShot(1000 * IDLE_SECONDS, self._timer.start)
        used = time.process_time()
        yield lambda: True
        self.figures["Processor time while idle (ms a second)"] = (
            1000 * (time.process_time() - used) / IDLE_SECONDS
        )

    def _time_memory(self, window: MainWindow) -> Script:
        window.writing_panel.length.setCurrentText("A paragraph")
        for number in range(1, ROUNDS + 1):
            yield from self._train_briefly(window, "Round")
            window.state.buffer.load("It was")
            yield from _first_text(window)
            Library().delete("Round")
            window.state.library.refresh()
            yield lambda: not window.state.library.find("Round")
            if number == 1 or number % 10 == 0:
                self.figures[f"Memory after round {number} (MB)"] = (
                    psutil.Process().memory_info().rss / 1e6
                )

    def _train_briefly(self, window: MainWindow, name: str) -> Script:
        settings = TrainingSettings(steps=BRIEF_STEPS, base=self._base)
        window.state.training.start(TrainingRequest(name, settings, self._corpus, is_new=True))
        yield lambda: not window.state.training.is_running
        assert window.state.training.result
        yield lambda: window.state.library.record and window.state.library.selected.name == name
        yield from worker_is_free(window)

    def _stream(self, window: MainWindow, place: str) -> Script:
        window.writing_panel.length.setCurrentText("Until I stop it")
        yield after(PAUSE_SECONDS)
        window.commands[ActionId.GENERATE].trigger()
        self._stall()
        yield after(8)
        assert window.state.generation.is_running and window.state.generation.ranges.all
        self.figures[f"Longest stall while streaming into {place} (ms)"] = self._stall()
        yield from self._stop(window, f"streaming into {place}")

    def _start_training(self, window: MainWindow) -> Script:
        yield from worker_is_free(window)  # It loads torch while a person would choose files.
        window.launcher.train_on_paths([self._text])
        [dialog] = window.findChildren(NewModelDialog)
        yield lambda: not dialog.loader.is_reading
        dialog.start_picker.cards[Start.SCRATCH].radio.click()  # As on the command line.
        dialog.duration.amount.setValue(self._seconds)
        dialog.duration.unit.setCurrentIndex(0)
        dialog.submit_button.click()
        assert window.state.training.is_running, dialog.error_label.text()

    def _stop(self, window: MainWindow, activity: str) -> Script:
        with self._timing(f"Delay of Stop while {activity} (ms)"):
            window.commands[ActionId.STOP].trigger()
            state = window.state
            yield lambda: not (state.training.is_running or state.generation.is_running)
            yield from worker_is_free(window)


def _first_text(window: MainWindow) -> Generator[Callable[[], object], None, float]:
    """Generates, and returns the milliseconds until the page had some of it."""
    started = time.perf_counter()
    length = window.page.document().characterCount()
    window.commands[ActionId.GENERATE].trigger()
    yield lambda: window.page.document().characterCount() > length
    waited = time.perf_counter() - started
    yield lambda: not window.state.generation.is_running
    return 1000 * waited


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--seconds", type=int, default=20, help="the length of each training run")
    parser.add_argument("--base", help="the folder of a pretrained model to write with")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["UNDERSTUDY_HOME"] = home
        shown = statistics.median(seconds_to_show() for _ in range(5))
        driver = Benchmark(arguments)
        with mock.patch.object(app, "MainWindow", driver.open_window):
            if app.run([]):
                sys.exit("The benchmark did not finish.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {"Process start to window, median of 5 (ms)": 1000 * shown, **driver.figures}
    figures["Peak memory (MB)"] = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    for name, value in figures.items():
        print(f"{name:<58}{value:>10,.0f}")


if __name__ == "__main__":
    main()
