"""The latest batch of list items, as it stands in the page after the user's edits."""

from PySide6.QtGui import QTextCursor, QTextDocument

from desktop_app.editor.spans import select, text_between
from engine.text.corpus import Form


class WrittenList:
    """Its two ends follow every edit, and take in what is typed or pasted at either of them."""

    def __init__(self, document: QTextDocument, start: int, end: int, form: Form) -> None:
        self._document = document
        self._form = form
        self._start = select(document, start, start)
        self._start.setKeepPositionOnInsert(True)
        self._end = select(document, end, end)

    @property
    def is_empty(self) -> bool:
        return self._start.position() >= self._end.position()

    def text(self) -> str:
        """Whole lines. Poems keep the blank lines in and between them."""
        end = QTextCursor(self._end)
        if not end.atBlockEnd():  # That line is the text that follows the list.
            end.movePosition(QTextCursor.MoveOperation.StartOfBlock)
        start = min(self._start.position(), end.position())
        text = text_between(self._document, start, end.position())
        if self._form == "lines":
            return "".join(line + "\n" for line in text.split("\n") if line.strip())
        return text.strip("\n") + "\n"
