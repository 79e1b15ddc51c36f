"""The latest batch of list items, as it stands in the page after the user's edits."""

from PySide6.QtGui import QTextCursor, QTextDocument

from desktop_app.core.document.spans import cursor_over, text_between
from engine.text.corpus import Form


class GeneratedList:
    """A span that follows every edit, and takes in what is typed or pasted at either end."""

    def __init__(self, document: QTextDocument, start: int, end: int, form: Form) -> None:
        self._document = document
        self._form = form
        self._start = cursor_over(document, start, start)
        self._start.setKeepPositionOnInsert(True)
        self._end = cursor_over(document, end, end)

    @property
    def is_empty(self) -> bool:
        return self._start.position() >= self._end.position()

    def text(self) -> str:
        """Return its whole lines. Poems keep the blank lines in and between them."""
        end = QTextCursor(self._end)
        if not end.atBlockEnd():  # That line is the text that follows the list.
            end.movePosition(QTextCursor.MoveOperation.StartOfBlock)
        start = min(self._start.position(), end.position())
        text = text_between(self._document, start, end.position())
        if self._form == "lines":
            return "".join(line + "\n" for line in text.split("\n") if line.strip())
        return text.strip("\n") + "\n"
