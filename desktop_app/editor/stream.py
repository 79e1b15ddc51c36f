"""Puts one generation into the page, piece by piece."""

from PySide6.QtGui import QTextCharFormat, QTextCursor

from desktop_app.editor.page import Page
from desktop_app.theme import TINT


class Stream:
    """Keeps its own cursor, which Qt moves along with whatever the user edits meanwhile."""

    def __init__(self, page: Page) -> None:
        self._page = page
        caret = page.textCursor()
        caret.setPosition(caret.selectionEnd())  # Selected text is continued, never replaced.
        page.setTextCursor(caret)
        self._cursor = QTextCursor(caret)
        self._cursor.setKeepPositionOnInsert(True)  # What is typed here goes after the stream.
        self._revision: int | None = None
        # A format of its own also stops Qt from merging a generation and typing into one undo step.
        self._format = QTextCharFormat()
        self._format.setBackground(TINT)

    def insert(self, text: str) -> None:
        page, cursor = self._page, self._cursor
        cursor.clearSelection()
        watching = page.textCursor().position() == cursor.position() and self._caret_in_view()
        # Once the user has typed, the previous step is theirs, and must stay apart.
        if page.document().revision() == self._revision:
            cursor.joinPreviousEditBlock()
        else:
            cursor.beginEditBlock()
        cursor.setKeepPositionOnInsert(False)
        cursor.insertText(text, self._format)
        cursor.setKeepPositionOnInsert(True)
        cursor.endEditBlock()
        self._revision = page.document().revision()
        if watching:
            page.ensureCursorVisible()

    def _caret_in_view(self) -> bool:
        return self._page.viewport().rect().intersects(self._page.cursorRect())
