"""The page: a plain-text editor set like a book."""

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from desktop_app.theme import book_font
from desktop_app.widgets import dropped_paths

LINE_DIGITS = 72  # Wider lines are tiring to read, and narrower ones break hard-wrapped files.
LEAST_MARGIN = 36


class Page(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName("Page")
        self.setFont(book_font(self.font().pointSizeF() * 1.25))
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("0") * 4)
        self.setCursorWidth(2)
        self.cursorPositionChanged.connect(self._type_untinted)

    @property
    def can_undo(self) -> bool:
        return self.document().isUndoAvailable()

    @property
    def can_redo(self) -> bool:
        return self.document().isRedoAvailable()

    def text(self) -> str:
        """Unlike toPlainText, this leaves no-break spaces and line separators as they are."""
        return self.document().toRawText().replace("\u2029", "\n")

    def load(self, text: str) -> None:
        self.clear()  # Or the new text would take on the tint under the cursor.
        self.setPlainText(text)
        self.document().setModified(False)

    def text_before_cursor(self, most: int) -> str:
        cursor = self.textCursor()
        end = cursor.selectionEnd()
        start = max(end - most, 0)
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        text = cursor.selectedText().replace("\u2029", "\n")
        # Qt counts in UTF-16 units, so the cut may have fallen inside an emoji.
        return text.encode(errors="ignore").decode()

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """Dropped files are left to the window, which trains on them."""
        return not dropped_paths(source) and super().canInsertFromMimeData(source)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.InsertLineSeparator):
            self.insertPlainText("\n")  # Qt's own U+2028 is a line end to few other programs.
            self.ensureCursorVisible()
        elif event.key() in (Qt.Key.Key_Backtab, Qt.Key.Key_F6):
            self.window().focusNextPrevChild(event.key() == Qt.Key.Key_F6)  # Tab itself indents.
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        line = self.fontMetrics().horizontalAdvance("0" * LINE_DIGITS)
        side = max((self.width() - line) // 2, LEAST_MARGIN)
        if side != self.viewportMargins().left():
            self.setViewportMargins(side, LEAST_MARGIN, side, LEAST_MARGIN // 2)
        super().resizeEvent(event)

    def _type_untinted(self) -> None:
        if not self.textCursor().hasSelection() and self.currentCharFormat().propertyCount():
            self.setCurrentCharFormat(QTextCharFormat())
