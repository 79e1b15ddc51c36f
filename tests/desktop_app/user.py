"""Works the window as a person does: by keys, menus and buttons."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QPushButton, QWidget
from pytestqt.qtbot import QtBot

from desktop_app.training.dialog import LessonDialog, TextDialog
from desktop_app.window import Window
from desktop_app.writing.pen import Pen
from engine.events import Piece, Writing, WritingEvent


class User:
    def __init__(self, window: Window, qtbot: QtBot, monkeypatch: pytest.MonkeyPatch) -> None:
        self.window, self.page = window, window.page
        self._qtbot, self._monkeypatch = qtbot, monkeypatch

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

    def menu(self, name: str) -> None:
        assert self.window.commands[name].isEnabled()
        self.window.commands[name].trigger()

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
            QApplication.sendEvent(on or self.window.models, event)

    def open(self, path: Path) -> None:
        self.will_pick(path)
        self.menu("open")
        self.wait(lambda: self.window.files.source == path or self.notices)

    @property
    def notices(self) -> str:
        return "\n".join(self.window.notices.messages())

    def dialog(self) -> LessonDialog:
        """The open training dialog, once it has read its files."""
        [dialog] = [each for each in self.window.findChildren(LessonDialog) if each.isVisible()]
        if isinstance(dialog, TextDialog):
            self.wait(lambda: not dialog.chooser.reading)
        return dialog

    def start_training(self, seconds: int) -> None:
        dialog = self.dialog()
        dialog.wait.amount.setValue(seconds)
        dialog.wait.unit.setCurrentIndex(0)
        self.click("Start training", dialog)
        assert self.window.trainer.running, dialog.problem.text()

    def wait_for_model(self, name: str) -> None:
        models, trainer = self.window.models, self.window.trainer
        self.wait(lambda: not trainer.running)
        assert trainer.result, self.notices
        self.wait(lambda: models.record and models.record.status != "running")
        assert models.selected and models.selected.name == name

    def generate(self) -> None:
        self.press("Ctrl+Return")
        assert self.window.author.running
        self.finish_writing()

    def finish_writing(self) -> None:
        self.wait(lambda: not self.window.author.running)

    def stream(self, text: str, *events: WritingEvent, keys: str = "Ctrl+Return") -> None:
        """Has the model write chosen words, as no real one can be made to."""

        def write(*_: object) -> Iterator[WritingEvent]:
            yield from (Writing(checked=True), Piece(text), *events)

        with self._monkeypatch.context() as patch:
            patch.setattr(Pen, "write", write)
            self.press(keys)
            self.finish_writing()
