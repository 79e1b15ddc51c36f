"""Times a library of 200 models in the real window: `python -m tests.benchmarks.library TEXT`."""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from desktop_app.core.training.controller import TrainingRequest
from desktop_app.ui.theme import follow_system_theme
from desktop_app.ui.window import MainWindow
from engine.library.shelf import Library, training_folder
from engine.library.stored_text import save_corpus
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus
from engine.training.run import train

MODELS = 200
TICK_MILLISECONDS = 5


def fill(corpus):
    *_, first = train(corpus, "Large", TrainingSettings(seconds=5))
    for number in range(1, MODELS):
        path = Path(shutil.copy(first.path, first.path.with_stem(f"Model {number}")))
        shutil.copytree(training_folder(first.path), training_folder(path))
    data = corpus.data * (100_000_000 // len(corpus.data))
    save_corpus(first.path, 0, Corpus(data, "text", corpus.sources, corpus.words))


def measure(name, begin, is_over):
    """The lateness of a timer is the UI thread's stall."""
    loop = QEventLoop()
    ticks = [time.perf_counter()]

    def tick():
        ticks.append(time.perf_counter())
        if is_over():
            loop.quit()

    timer = QTimer(timerType=Qt.TimerType.PreciseTimer, interval=TICK_MILLISECONDS)
    timer.timeout.connect(tick)
    timer.start()
    begin()
    loop.exec()
    timer.stop()
    stall = 1000 * max(after - before for before, after in itertools.pairwise(ticks))
    print(f"{name:<36}{1000 * (ticks[-1] - ticks[0]):>8,.0f} ms, longest stall {stall:>4.0f} ms")


def use(window, corpus):
    library = window.state.library
    model_list = window.library_panel.model_list
    actions = window.library_actions
    refreshes = []

    def select_next():
        model_list.setCurrentRow(model_list.currentRow() + 1)
        return model_list.currentRow() == MODELS - 1 or model_list.currentRow() < 0

    measure("Showing the window and listing", window.show, lambda: library.is_listed)
    library.refreshed.connect(lambda: refreshes.append(None))
    measure("Listing again", library.refresh, lambda: refreshes)
    measure("Going through all the models", lambda: model_list.setCurrentRow(0), select_next)
    measure("Opening the details", actions.show_details, lambda: actions.details.title.text())
    measure("Going through them with details", lambda: model_list.setCurrentRow(0), select_next)
    actions.details.close()
    model_list.setCurrentItem(model_list.findItems("Large", Qt.MatchFlag.MatchExactly)[0])
    measure(
        "Duplicating 100 MB of text", library.duplicate_selected, lambda: library.find("Large copy")
    )
    request = TrainingRequest("New", TrainingSettings(seconds=10), corpus, is_new=True)
    training = window.state.training
    measure("Training for 10 s", lambda: training.start(request), lambda: not training.is_running)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    text = parser.parse_args().text
    corpus = Corpus(data := text.read_bytes(), "text", ((text.name, 0),), len(data.split()))
    with tempfile.TemporaryDirectory() as home:
        os.environ["UNDERSTUDY_HOME"] = home
        fill(corpus)
        assert len(Library().models()) == MODELS
        sys.setswitchinterval(0.001)  # As the app does.
        follow_system_theme(QApplication([]))
        window = MainWindow()
        use(window, corpus)
        window.state.shut_down()


if __name__ == "__main__":
    main()
