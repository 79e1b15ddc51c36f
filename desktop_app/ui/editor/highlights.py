"""Marks that are drawn over the page, and are no part of its text or its undo history."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QTextCharFormat, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from desktop_app.core.document.spans import Span, cursor_over

SpanFinder = Callable[[int, int], Iterable[Span]]  # Gives the spans between two positions.


class Highlights(QObject):
    """Hands Qt only the marks in view, because it slows with every one that it has to follow."""

    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor)
        self._editor = editor
        self._layers: list[tuple[SpanFinder, QTextCharFormat]] = []
        self._redraw_timer = QTimer(self, singleShot=True, interval=0)
        self._redraw_timer.timeout.connect(self._redraw)
        editor.textChanged.connect(self.refresh)
        editor.verticalScrollBar().valueChanged.connect(self.refresh)

    def add_layer(self, find_spans: SpanFinder, char_format: QTextCharFormat) -> None:
        self._layers.append((find_spans, char_format))

    def refresh(self) -> None:
        self._redraw_timer.start()

    def _visible_span(self) -> Span:
        area = self._editor.viewport().rect()
        corners = (area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight())
        positions = [self._editor.cursorForPosition(corner).position() for corner in corners]
        return min(positions), max(positions)

    def _redraw(self) -> None:
        document = self._editor.document()
        start, end = self._visible_span()
        selections = [
            extra_selection(document, span, char_format)
            for find_spans, char_format in self._layers
            for span in find_spans(start, end)
        ]
        self._editor.setExtraSelections(selections)


def extra_selection(
    document: QTextDocument, span: Span, char_format: QTextCharFormat
) -> QTextEdit.ExtraSelection:
    selection = QTextEdit.ExtraSelection()
    selection.cursor = cursor_over(document, *span)
    selection.format = char_format
    return selection
