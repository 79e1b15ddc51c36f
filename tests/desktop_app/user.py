"""Works the window as a person does: by keys, menus and buttons."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QPushButton, QWidget
from pytestqt.qtbot import QtBot

from desktop_app.core.generation.model_cache import LoadedModelCache
from desktop_app.core.generation.ranges import GeneratedRange
from desktop_app.ui.actions import ActionId
from desktop_app.ui.training.dialogs import SourceDialog, TrainingDialog
from desktop_app.ui.training.new_model_dialog import NewModelDialog
from desktop_app.ui.window import MainWindow
from engine.bases.recommendation import Start
from engine.events import Piece, Writing, WritingEvent


class User:
    def __init__(self, window: MainWindow, qtbot: QtBot, monkeypatch: pytest.MonkeyPatch) -> None:
        self.window = window
        self.page = window.page
        self.state = window.state
        self.buffer = window.state.buffer
        self._qtbot = qtbot
        self._monkeypatch = monkeypatch

    def wait(self, condition: Callable[[], object]) -> None:
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)

    def press(self, keys: str, window: QWidget | None = None) -> None:
        window = window or self.window
        window.activateWindow()
        self.wait(window.isActiveWindow)
        QTest.keySequence(window.focusWidget() or self.page, QKeySequence(keys))
        QTest.keyRelease(self.window, Qt.Key.Key_Shift)  # Or Qt takes Shift to be still held.

    def type(self, text: str) -> None:
        QTest.keyClicks(self.window.focusWidget() or self.page, text)

    def action(self, name: str) -> QAction:
        return self.window.commands[ActionId(name)]

    def menu(self, name: str) -> None:
        assert self.action(name).isEnabled()
        self.action(name).trigger()

    def click(self, text: str, within: QWidget | None = None) -> None:
        def showing() -> list[QPushButton]:
            buttons = (within or self.window).findChildren(QPushButton)
            return [each for each in buttons if each.text() == text and each.isVisible()]

        self.wait(showing)  # A new widget appears only on the next turn of the event loop.
        [button] = showing()
        assert button.isEnabled()
        button.click()

    def select(self, box: QComboBox, index: int) -> None:
        assert index >= 0 and box.isEnabled()
        box.setCurrentIndex(index)
        box.activated.emit(index)

    def will_pick(self, *paths: Path) -> None:
        """The system's file dialogs cannot be driven from inside the process."""
        names = [str(path) for path in paths]
        for dialog, result in {
            "getOpenFileName": (names[0], ""),
            "getSaveFileName": (names[0], ""),
            "getOpenFileNames": (names, ""),
            "getExistingDirectory": names[0],
        }.items():
            self._monkeypatch.setattr(QFileDialog, dialog, lambda *_, result=result: result)

    def will_answer(self, answer: str, *later: str) -> None:
        def look() -> None:
            if box := QApplication.activeModalWidget():
                self.click(answer, box)
                if later:
                    self.will_answer(*later)
            else:
                self.will_answer(answer, *later)

        QTimer.singleShot(5, self.window, look)

    def drop(self, *paths: Path, on: QWidget | None = None) -> None:
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        for kind in (QDragEnterEvent, QDropEvent):
            held = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
            event = kind(QPointF(9, 9), Qt.DropAction.CopyAction, data, *held)
            QApplication.sendEvent(on or self.window.library_panel, event)

    def open(self, path: Path) -> None:
        self.will_pick(path)
        self.menu("open")
        self.wait(lambda: self.state.document.file.path == path or self.notices)

    @property
    def notices(self) -> str:
        return "\n".join(self.state.notifications.messages())

    def text_of(self, generated: GeneratedRange) -> str:
        return self.buffer.text_between(generated.start, generated.end)

    def dialog(self) -> TrainingDialog:
        """The open training dialog, once it has read its files."""
        [dialog] = [each for each in self.window.findChildren(TrainingDialog) if each.isVisible()]
        if isinstance(dialog, SourceDialog):
            self.wait(lambda: not dialog.loader.is_reading)
        return dialog

    def start_training(self, seconds: int) -> None:
        """A new model starts from scratch, unless another base has been chosen."""
        dialog = self.dialog()
        if isinstance(dialog, NewModelDialog) and not dialog.base_picker.choice:
            dialog.start_picker.cards[Start.SCRATCH].radio.click()
        dialog.duration.amount.setValue(seconds)
        dialog.duration.unit.setCurrentIndex(0)
        self.click("Start training", dialog)
        assert self.state.training.is_running, dialog.error_label.text()

    def wait_for_model(self, name: str) -> None:
        library = self.state.library
        training = self.state.training
        self.wait(lambda: not training.is_running)
        assert training.result, self.notices
        self.wait(lambda: library.record and library.record.status != "running")
        assert library.selected and library.selected.name == name

    def generate(self) -> None:
        self.press("Ctrl+Return")
        assert self.state.generation.is_running
        self.finish_writing()

    def finish_writing(self) -> None:
        self.wait(lambda: not self.state.generation.is_running)

    def stream(self, text: str, *events: WritingEvent, keys: str = "Ctrl+Return") -> None:
        """Has the model write chosen words, as no real one can be made to."""

        def write(*_: object) -> Iterator[WritingEvent]:
            yield from (Writing(checked=True), Piece(text), *events)

        with self._monkeypatch.context() as patch:
            patch.setattr(LoadedModelCache, "write", write)
            self.press(keys)
            self.finish_writing()
