"""The page: a plain-text editor set like a book."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QResizeEvent,
    QTextCharFormat,
    QWheelEvent,
)
from PySide6.QtWidgets import QPlainTextEdit

from desktop_app.editor.spans import Span, select, text_between
from desktop_app.preferences import preferences, remembered_number
from desktop_app.theme import book_font
from desktop_app.widgets import dropped_paths

LINE_DIGITS = 72  # Wider lines are tiring to read, and narrower ones break hard-wrapped files.
LEAST_MARGIN = 36
ZOOM_STEP = 1.1
LEAST_ZOOM, MOST_ZOOM = -4, 12

Key = QKeySequence.StandardKey


class Page(QPlainTextEdit):
    rewinding = Signal()  # Undo or redo is about to run.
    loading = Signal()  # The whole text is about to be replaced.
    reshaped = Signal()
    menu_wanted = Signal(QPoint)
    word_picked = Signal()  # By a click with Ctrl.

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName("Page")
        self.setAccessibleDescription("F6 leaves the page")
        self.setCursorWidth(2)
        self._usual_points = self.font().pointSizeF() * 1.25
        self._wheel = 0
        self._preedit: QInputMethodEvent | None = None  # A word that an input method is composing.
        self.is_showing_preedit = False  # Qt reports that as a change to the whole paragraph.
        self._show_zoom(remembered_number("zoom"))

    @property
    def can_undo(self) -> bool:
        return self.document().isUndoAvailable()

    @property
    def can_redo(self) -> bool:
        return self.document().isRedoAvailable()

    @property
    def end_position(self) -> int:
        return self.document().characterCount() - 1

    def undo(self) -> None:
        self.rewinding.emit()
        super().undo()

    def redo(self) -> None:
        self.rewinding.emit()
        super().redo()

    def text(self) -> str:
        """Unlike toPlainText, this leaves no-break spaces and line separators as they are."""
        return self.document().toRawText().replace("\u2029", "\n")

    def load(self, text: str) -> None:
        self.loading.emit()
        self._preedit = None
        self.select(0, 0)
        self._drop_tint()  # Or the new text would take on the tint under the cursor.
        self.setPlainText(text)
        self.document().setModified(False)

    def text_before(self, position: int, most: int) -> str:
        text = text_between(self.document(), position - most, position)
        return text.encode(errors="ignore").decode()  # The cut may have fallen inside an emoji.

    def select(self, start: int, end: int) -> None:
        self.setTextCursor(select(self.document(), start, end))

    def go_to(self, position: int) -> None:
        self.select(position, position)
        self.centerCursor()

    def text_after(self, position: int, most: int) -> str:
        return text_between(self.document(), position, position + most)

    def visible_span(self) -> Span:
        area = self.viewport().rect()
        corners = area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight()
        positions = [self.cursorForPosition(corner).position() for corner in corners]
        return min(positions), max(positions)

    def position_under(self, point: QPoint) -> int | None:
        """None in the blank after a line or below the text."""
        cursor, reach = self.cursorForPosition(point), self.fontMetrics().height() // 2
        near = self.cursorRect(cursor).adjusted(-reach, 0, reach, 0).contains(point)
        return cursor.position() if near else None

    def type(self, text: str) -> None:
        """The user's own text never takes on the tint of its neighbours."""
        cursor = self.textCursor()
        cursor.insertText(text, QTextCharFormat())
        self.setTextCursor(cursor)

    def zoom(self, steps: int | None) -> None:
        """None goes back to the usual size."""
        self._show_zoom(0 if steps is None else self._zoom + steps)
        preferences().setValue("zoom", self._zoom)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """Dropped files are left to the window."""
        return not dropped_paths(source) and super().canInsertFromMimeData(source)

    def createMimeDataFromSelection(self) -> QMimeData:
        """Only the exact text. Qt's own has the tint, and changes no-break spaces and U+2028."""
        data = QMimeData()
        cursor = self.textCursor()
        data.setText(text_between(self.document(), cursor.selectionStart(), cursor.selectionEnd()))
        return data

    def insertFromMimeData(self, source: QMimeData) -> None:
        if source.text():
            self.type(source.text())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(Key.Undo):  # Qt's own handling would pass our methods by.
            self.undo()
        elif event.matches(Key.Redo):
            self.redo()
        elif event.matches(Key.InsertLineSeparator) or event.matches(Key.InsertParagraphSeparator):
            self.type("\n")  # For Shift+Enter, Qt's U+2028 is a line end to few other programs.
        elif event.key() == Qt.Key.Key_Backtab:
            self.window().focusNextPrevChild(False)  # Tab itself indents.
        elif self.textCursor().hasSelection() and _is_typing(event):
            self.type(event.text())
        else:
            self._drop_tint()
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Tab is typed in the page, but moves on from a button that lies over it."""
        return not self.hasFocus() and self.window().focusNextPrevChild(forwards)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        """Make the edit here, so that it is reported exactly, and leave only the preedit to Qt."""
        if event.commitString() or event.preeditString():
            self.textCursor().removeSelectedText()
        if event.commitString() or event.replacementLength():
            self._show_preedit(QInputMethodEvent())
            start = self.textCursor().position() + event.replacementStart()
            replaced = select(self.document(), start, start + event.replacementLength())
            replaced.insertText(event.commitString(), QTextCharFormat())
            event.setCommitString("")
        self._drop_tint()
        self._preedit = event.clone() if event.preeditString() else None
        self._show_preedit(event)

    @contextmanager
    def preedit_lifted(self) -> Iterator[None]:
        """For edits near the cursor, since Qt does not move a word that is being composed."""
        if self._preedit:
            self._show_preedit(QInputMethodEvent())
        yield
        if self._preedit:
            self._show_preedit(self._preedit)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == event.Reason.Mouse and not self.textCursor().hasSelection():
            point = self.viewport().mapFromGlobal(event.globalPos())
            self.setTextCursor(self.cursorForPosition(point))
        self.menu_wanted.emit(event.globalPos())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and _with_control(event):
            self.word_picked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not _with_control(event):
            return super().wheelEvent(event)
        self._wheel += event.angleDelta().y()  # A touchpad sends a notch in many small parts.
        if notches := int(self._wheel / 120):
            self._wheel = 0
            self.zoom(notches)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_margins()
        super().resizeEvent(event)
        self.reshaped.emit()

    def _show_preedit(self, event: QInputMethodEvent) -> None:
        self.is_showing_preedit = True
        super().inputMethodEvent(event)
        self.is_showing_preedit = False

    def _show_zoom(self, zoom: int) -> None:
        self._zoom = min(max(zoom, LEAST_ZOOM), MOST_ZOOM)
        self.setFont(book_font(self._usual_points * ZOOM_STEP**self._zoom))
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("0") * 4)
        self._set_margins()
        self.reshaped.emit()

    def _set_margins(self) -> None:
        line = self.fontMetrics().horizontalAdvance("0" * LINE_DIGITS)
        side = max((self.width() - line) // 2, LEAST_MARGIN)
        if side != self.viewportMargins().left():
            self.setViewportMargins(side, LEAST_MARGIN, side, LEAST_MARGIN // 2)

    def _drop_tint(self) -> None:
        if not self.textCursor().hasSelection() and self.currentCharFormat().propertyCount():
            self.setCurrentCharFormat(QTextCharFormat())


def _with_control(event: QMouseEvent | QWheelEvent) -> bool:
    return event.modifiers() == Qt.KeyboardModifier.ControlModifier


def _is_typing(event: QKeyEvent) -> bool:
    held = event.modifiers()  # Ctrl with Alt is AltGr, which types.
    is_command = held & held.ControlModifier and not held & held.AltModifier
    text = event.text()
    return bool(text) and (text.isprintable() or text.isspace()) and not is_command
