"""The page: a plain-text editor set like a book."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QInputMethodEvent,
    QKeyEvent,
    QMouseEvent,
    QResizeEvent,
    QTextCharFormat,
    QWheelEvent,
)
from PySide6.QtWidgets import QPlainTextEdit

from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.spans import cursor_over
from desktop_app.core.preferences import Preference
from desktop_app.ui.actions import Key
from desktop_app.ui.editor.highlights import Highlights
from desktop_app.ui.theme import book_font
from desktop_app.ui.widgets import dropped_paths

LINE_DIGITS = 72  # Wider lines are tiring to read, and narrower ones break hard-wrapped files.
MIN_MARGIN = 36
ZOOM_FACTOR = 1.1
MIN_ZOOM = -4
MAX_ZOOM = 12
WHEEL_NOTCH = 120


class Page(QPlainTextEdit):
    """Implements `TextView`."""

    context_menu_requested = Signal(QPoint)
    control_clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName("Page")
        self.setAccessibleDescription("F6 leaves the page")
        self.setCursorWidth(2)
        self.is_showing_preedit = False
        self.buffer = TextBuffer(self)
        self.highlights = Highlights(self)
        self._base_point_size = self.font().pointSizeF() * 1.25
        self._wheel_angle = 0
        self._preedit: QInputMethodEvent | None = None  # A word that an input method is composing.
        self.cursorPositionChanged.connect(self.buffer.cursor_moved)
        self._apply_zoom(Preference.ZOOM.read_int())

    def undo(self) -> None:
        self.buffer.about_to_undo.emit()
        super().undo()

    def redo(self) -> None:
        self.buffer.about_to_undo.emit()
        super().redo()

    def replace_text(self, text: str) -> None:
        self._preedit = None
        self.buffer.select(0, 0)
        self._drop_tint()  # Or the new text would take on the tint under the cursor.
        self.setPlainText(text)

    def type_text(self, text: str) -> None:
        """Insert the user's own text, which never takes on the tint of its neighbours."""
        cursor = self.textCursor()
        cursor.insertText(text, QTextCharFormat())
        self.setTextCursor(cursor)

    def position_under(self, point: QPoint) -> int | None:
        """Return the position at a point, or None in the blank after a line or below the text."""
        cursor = self.cursorForPosition(point)
        reach = self.fontMetrics().height() // 2
        is_near = self.cursorRect(cursor).adjusted(-reach, 0, reach, 0).contains(point)
        return cursor.position() if is_near else None

    def switch_focus(self) -> None:
        """Leave the page, where Tab types a tab, or come back to it."""
        if self.hasFocus():
            self.window().focusNextChild()
        else:
            self.setFocus()

    def zoom_by(self, steps: int) -> None:
        self._apply_zoom(self._zoom + steps)
        Preference.ZOOM.write(self._zoom)

    def reset_zoom(self) -> None:
        self.zoom_by(-self._zoom)

    @contextmanager
    def preedit_lifted(self) -> Iterator[None]:
        """Hide the preedit during an edit near the cursor, since Qt does not move it."""
        if self._preedit:
            self._show_preedit(QInputMethodEvent())
        yield
        if self._preedit:
            self._show_preedit(self._preedit)

    @contextmanager
    def following_cursor(self) -> Iterator[None]:
        was_in_view = self.viewport().rect().intersects(self.cursorRect())
        yield
        if was_in_view:
            self.ensureCursorVisible()

    @contextmanager
    def scroll_kept(self) -> Iterator[None]:
        scroll = self.verticalScrollBar().value()
        yield
        self.verticalScrollBar().setValue(scroll)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """Leave dropped files to the window."""
        return not dropped_paths(source) and super().canInsertFromMimeData(source)

    def createMimeDataFromSelection(self) -> QMimeData:
        """Copy the exact text. Qt's own has the tint, and changes no-break spaces and U+2028."""
        data = QMimeData()
        cursor = self.textCursor()
        data.setText(self.buffer.text_between(cursor.selectionStart(), cursor.selectionEnd()))
        return data

    def insertFromMimeData(self, source: QMimeData) -> None:
        if source.text():
            self.type_text(source.text())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(Key.Undo):  # Qt's own handling would pass our methods by.
            self.undo()
        elif event.matches(Key.Redo):
            self.redo()
        elif event.matches(Key.InsertLineSeparator) or event.matches(Key.InsertParagraphSeparator):
            self.type_text("\n")  # For Shift+Enter, few other programs know Qt's U+2028.
        elif event.key() == Qt.Key.Key_Backtab:
            self.window().focusPreviousChild()  # Tab itself indents.
        elif self.textCursor().hasSelection() and _is_typing(event):
            self.type_text(event.text())
        else:
            self._drop_tint()
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Let Tab be typed in the page, but move on from a button that lies over it."""
        return not self.hasFocus() and self.window().focusNextPrevChild(forwards)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        """Make the edit here, so that it is reported exactly, and leave only the preedit to Qt."""
        if event.commitString() or event.preeditString():
            self.textCursor().removeSelectedText()
        if event.commitString() or event.replacementLength():
            self._show_preedit(QInputMethodEvent())
            start = self.textCursor().position() + event.replacementStart()
            replaced = cursor_over(self.document(), start, start + event.replacementLength())
            replaced.insertText(event.commitString(), QTextCharFormat())
            event.setCommitString("")
        self._drop_tint()
        self._preedit = event.clone() if event.preeditString() else None
        self._show_preedit(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == event.Reason.Mouse and not self.textCursor().hasSelection():
            point = self.viewport().mapFromGlobal(event.globalPos())
            self.setTextCursor(self.cursorForPosition(point))
        self.context_menu_requested.emit(event.globalPos())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and _with_control(event):
            self.control_clicked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not _with_control(event):
            super().wheelEvent(event)
            return
        self._wheel_angle += event.angleDelta().y()  # A touchpad sends a notch in many small parts.
        notches = int(self._wheel_angle / WHEEL_NOTCH)
        if notches:
            self._wheel_angle = 0
            self.zoom_by(notches)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_margins()
        super().resizeEvent(event)
        self.highlights.refresh()

    def _show_preedit(self, event: QInputMethodEvent) -> None:
        self.is_showing_preedit = True
        super().inputMethodEvent(event)
        self.is_showing_preedit = False

    def _apply_zoom(self, zoom: int) -> None:
        self._zoom = min(max(zoom, MIN_ZOOM), MAX_ZOOM)
        self.setFont(book_font(self._base_point_size * ZOOM_FACTOR**self._zoom))
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("0") * 4)
        self._update_margins()
        self.highlights.refresh()

    def _update_margins(self) -> None:
        line_width = self.fontMetrics().horizontalAdvance("0" * LINE_DIGITS)
        side = max((self.width() - line_width) // 2, MIN_MARGIN)
        if side != self.viewportMargins().left():
            self.setViewportMargins(side, MIN_MARGIN, side, MIN_MARGIN // 2)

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
