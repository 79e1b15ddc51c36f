"""Puts one generation into the document, piece by piece, as one undo step."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCharFormat, QTextCursor, QTextFormat

from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.spans import Span, cursor_over
from desktop_app.core.generation.ranges import generated_formats

# It looks plain, but is not the format of typing, which Qt would merge into the same step.
_GAP_FORMAT = QTextCharFormat()
_GAP_FORMAT.setProperty(QTextFormat.Property.UserProperty + 1, True)


@dataclass(frozen=True)
class _UserEdit:
    """Something that the user did while text was streaming in."""

    position: int
    removed: int
    text: str
    formats: list[tuple[int, int, QTextCharFormat]]  # Of generated text that it put back.
    inserted_length: int | None  # The generation's length then, if the edit lies after it.


@dataclass(frozen=True)
class _UndoStep:
    """Where the generation's own undo step ends."""

    history_length: int
    position: int


class StreamInserter(QObject):
    """Replaces a span with streamed text, and keeps its place whatever the user edits meanwhile."""

    interrupted = Signal()  # The user deleted the place where it inserts, so it takes no more.

    def __init__(self, buffer: TextBuffer, char_format: QTextCharFormat, span: Span) -> None:
        super().__init__(buffer)
        start, end = span
        self.position = start
        self.is_interrupted = False
        self._buffer = buffer
        self._view = buffer.view
        self._document = buffer.document
        # A format of its own also stops Qt from merging a generation and typing into one step.
        self._format = char_format
        self._inserted_length = 0
        self._is_inserting = False
        self._undo_step: _UndoStep | None = None
        self._user_edits: list[_UserEdit] = []
        self._late_pieces: list[tuple[str, str]] = []  # Text and gap, since the first user edit.
        buffer.select(end, end)
        if start != end:
            self._replace(span, text="", gap="")
        self._document.contentsChange.connect(self._on_contents_change)

    def insert(self, text: str, gap: str = "") -> None:
        """Add a piece. `gap` stays after it and all later pieces, in the same step but untinted."""
        if text and not self.is_interrupted:
            with self._view.following_cursor(), self._view.preedit_lifted():
                self._replace((self.position, self.position), text, gap)

    def close(self) -> None:
        self._document.contentsChange.disconnect(self._on_contents_change)
        if self._late_pieces:
            view = self._view
            with view.preedit_lifted(), view.following_cursor(), view.scroll_kept():
                self._rebuild_undo_history()
        self.deleteLater()

    def _replace(self, span: Span, text: str, gap: str) -> None:
        cursor = cursor_over(self._document, *span)
        self._is_inserting = True
        if self._undo_step and not self._user_edits:
            cursor.joinPreviousEditBlock()
        else:
            cursor.beginEditBlock()
        self.position = self._insert_at(cursor, text, gap)
        cursor.endEditBlock()
        self._is_inserting = False
        self._inserted_length += cursor.position() - span[0]
        if gap and self._buffer.cursor().position() == cursor.position():
            self._buffer.select(self.position, self.position)
        if self._user_edits:
            self._late_pieces.append((text, gap))
        else:
            self._undo_step = _UndoStep(self._document.availableUndoSteps(), self.position)

    def _insert_at(self, cursor: QTextCursor, text: str, gap: str) -> int:
        """Insert the text and the gap, and return the position between them."""
        cursor.insertText(text, self._format)
        end = cursor.position()
        cursor.insertText(gap, _GAP_FORMAT)
        return end

    def _on_contents_change(self, position: int, removed: int, added: int) -> None:
        if self._is_inserting or self._view.is_showing_preedit:
            return
        is_after = position >= self.position
        if self._undo_step:
            end = position + added
            formats = [
                (first - position, last - position, char_format)
                for first, last, char_format in generated_formats(self._document, position, end)
            ]
            edit = _UserEdit(
                position=position,
                removed=removed,
                text=self._buffer.text_between(position, end),
                formats=formats,
                inserted_length=self._inserted_length if is_after else None,
            )
            self._user_edits.append(edit)
        if position + removed < self.position:
            self.position += added - removed
        elif not is_after and not self.is_interrupted:
            self.is_interrupted = True
            self.interrupted.emit()

    def _rebuild_undo_history(self) -> None:
        """Undo the user's edits, finish the generation's step, and make the edits again after it.

        Qt's history only grows at its end, so those edits have split the generation.
        """
        assert self._undo_step
        anchor = self._buffer.cursor().anchor()
        position = self._buffer.cursor().position()
        was_modified = self._document.isModified()
        while self._document.availableUndoSteps() > self._undo_step.history_length:
            self._document.undo()
        cursor = cursor_over(self._document, self._undo_step.position, self._undo_step.position)
        cursor.joinPreviousEditBlock()
        for text, gap in self._late_pieces:
            cursor.setPosition(self._insert_at(cursor, text, gap))
        cursor.endEditBlock()
        for edit in self._user_edits:
            self._replay(edit)
        self._document.setModified(was_modified)
        self._buffer.select(anchor, position)

    def _replay(self, edit: _UserEdit) -> None:
        start = edit.position
        if edit.inserted_length is not None:
            start += self._inserted_length - edit.inserted_length
        cursor = cursor_over(self._document, start, start + edit.removed)
        cursor.insertText(edit.text, QTextCharFormat())
        if edit.formats:
            cursor.joinPreviousEditBlock()
            for first, last, char_format in edit.formats:
                cursor_over(self._document, start + first, start + last).setCharFormat(char_format)
            cursor.endEditBlock()
