"""Puts one generation into the page, piece by piece, as one undo step."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCharFormat, QTextCursor, QTextFormat

from desktop_app.editor.page import Page
from desktop_app.editor.spans import Span, select, text_between
from desktop_app.editor.tints import tinted

# It looks plain, but is not the format of typing, which Qt would merge into the same step.
_GAP_FORMAT = QTextCharFormat()
_GAP_FORMAT.setProperty(QTextFormat.Property.UserProperty + 1, True)


@dataclass(frozen=True)
class _Edit:
    """Something that the user did while the stream ran."""

    position: int
    removed: int
    text: str
    tints: list[tuple[int, int, QTextCharFormat]]  # Of generated text that it put back.
    written: int | None  # How long the stream was then, if the edit came after it in the page.


class Stream(QObject):
    """Keeps its own place, whatever the user edits meanwhile. It starts by replacing `span`."""

    cut = Signal()  # The user deleted the place where it was writing, so it takes no more.

    def __init__(self, page: Page, tint: QTextCharFormat, span: Span) -> None:
        super().__init__(page)
        # A format of its own also stops Qt from merging a generation and typing into one step.
        self._page, self._document, self._tint = page, page.document(), tint
        self._position = span[0]
        self._written = 0
        self._writing = self.is_cut = False
        self._own_step: tuple[int, int] | None = None  # Where it ends: in history, in the page.
        self._edits: list[_Edit] = []
        self._late: list[
            tuple[str, str]
        ] = []  # The pieces that came after the first of those edits.
        page.select(span[1], span[1])
        if span[0] != span[1]:
            self._put("", span)
        self._document.contentsChange.connect(self._follow)

    @property
    def position(self) -> int:
        return self._position

    def insert(self, text: str, gap: str = "") -> None:
        """`gap` goes after it and after all later pieces, in the same step but with no tint."""
        if text and not self.is_cut:
            watching = self._caret_in_view()
            with self._page.preedit_lifted():
                self._put(text, (self._position, self._position), gap)
            if watching:
                self._page.ensureCursorVisible()

    def close(self) -> None:
        self._document.contentsChange.disconnect(self._follow)
        if self._late:
            with self._page.preedit_lifted():
                self._mend_history()
        self.deleteLater()

    def _put(self, text: str, span: Span, gap: str = "") -> None:
        cursor = select(self._document, *span)
        self._writing = True
        if self._own_step and not self._edits:
            cursor.joinPreviousEditBlock()
        else:
            cursor.beginEditBlock()
        self._position = self._write(cursor, text, gap)
        cursor.endEditBlock()
        self._writing = False
        self._written += cursor.position() - span[0]
        if gap and self._page.textCursor().position() == cursor.position():
            self._page.select(self._position, self._position)
        if self._edits:
            self._late.append((text, gap))
        else:
            self._own_step = self._document.availableUndoSteps(), self._position

    def _write(self, cursor: QTextCursor, text: str, gap: str) -> int:
        """Returns where the text ends."""
        cursor.insertText(text, self._tint)
        end = cursor.position()
        cursor.insertText(gap, _GAP_FORMAT)
        return end

    def _follow(self, position: int, removed: int, added: int) -> None:
        if self._writing or self._page.is_showing_preedit:
            return
        is_after, end = position >= self._position, position + added
        if self._own_step:
            text = text_between(self._document, position, end)
            tints = [
                (first - position, last - position, look)
                for first, last, look in tinted(self._document, position, end)
            ]
            written = self._written if is_after else None
            self._edits.append(_Edit(position, removed, text, tints, written))
        if position + removed < self._position:
            self._position += added - removed
        elif not is_after and not self.is_cut:
            self.is_cut = True
            self.cut.emit()

    def _mend_history(self) -> None:
        """Qt's history only grows at its end, so the user's edits have split the generation.

        Take them back, finish the generation's step, and make them again after it.
        """
        assert self._own_step
        page, document, (steps, end) = self._page, self._document, self._own_step
        caret = page.textCursor().anchor(), page.textCursor().position()
        scroll, watching = page.verticalScrollBar().value(), self._caret_in_view()
        modified = document.isModified()
        while document.availableUndoSteps() > steps:
            document.undo()
        cursor = select(document, end, end)
        cursor.joinPreviousEditBlock()
        for text, gap in self._late:
            cursor.setPosition(self._write(cursor, text, gap))
        cursor.endEditBlock()
        for edit in self._edits:
            self._repeat(edit)
        document.setModified(modified)
        page.select(*caret)
        page.verticalScrollBar().setValue(scroll)
        if watching:
            page.ensureCursorVisible()

    def _repeat(self, edit: _Edit) -> None:
        start = edit.position + (0 if edit.written is None else self._written - edit.written)
        cursor = select(self._document, start, start + edit.removed)
        cursor.insertText(edit.text, QTextCharFormat())
        if edit.tints:
            cursor.joinPreviousEditBlock()
            for first, last, look in edit.tints:
                select(self._document, start + first, start + last).setCharFormat(look)
            cursor.endEditBlock()

    def _caret_in_view(self) -> bool:
        return self._page.viewport().rect().intersects(self._page.cursorRect())
