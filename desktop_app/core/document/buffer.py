"""The text being edited and its cursor, as the controllers see them."""

from contextlib import AbstractContextManager
from typing import Protocol

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCursor, QTextDocument

from desktop_app.core.document.spans import cursor_over, text_between


class TextView(Protocol):
    """What the controllers need of whatever shows the text. The camel case is QPlainTextEdit's."""

    is_showing_preedit: bool  # Qt reports that as a change to the whole paragraph.

    def document(self) -> QTextDocument: ...

    def textCursor(self) -> QTextCursor: ...

    def setTextCursor(self, cursor: QTextCursor, /) -> None: ...

    def centerCursor(self) -> None: ...

    def setFocus(self) -> None: ...

    def replace_text(self, text: str) -> None:
        """Replace the whole text, and clear the undo history."""

    def preedit_lifted(self) -> AbstractContextManager[None]:
        """Take away the word that an input method is composing, and then put it back."""

    def following_cursor(self) -> AbstractContextManager[None]:
        """Keep the cursor in view, if it is in view now."""

    def scroll_kept(self) -> AbstractContextManager[None]:
        """Put the scroll position back afterwards."""


class TextBuffer(QObject):
    about_to_load = Signal()
    about_to_undo = Signal()  # Or to redo. The view emits this and the next.
    cursor_moved = Signal()

    def __init__(self, view: TextView) -> None:
        super().__init__(view.document())
        self.view = view
        self.document = view.document()

    @property
    def end_position(self) -> int:
        return self.document.characterCount() - 1

    def text(self) -> str:
        """Return the exact text. Qt's toPlainText changes no-break spaces and line separators."""
        return self.document.toRawText().replace("\u2029", "\n")

    def text_between(self, start: int, end: int) -> str:
        return text_between(self.document, start, end)

    def text_before(self, position: int, length: int) -> str:
        text = self.text_between(position - length, position)
        return text.encode(errors="ignore").decode()  # The cut may have fallen inside an emoji.

    def text_after(self, position: int, length: int) -> str:
        return self.text_between(position, position + length)

    def cursor(self) -> QTextCursor:
        return self.view.textCursor()

    def select(self, start: int, end: int) -> None:
        self.view.setTextCursor(cursor_over(self.document, start, end))

    def go_to(self, position: int) -> None:
        self.select(position, position)
        self.view.centerCursor()

    def load(self, text: str) -> None:
        self.about_to_load.emit()
        self.view.replace_text(text)
        self.document.setModified(False)
