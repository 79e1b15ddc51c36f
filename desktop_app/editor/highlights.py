"""Marks that are drawn over the page, and are no part of its text or its history."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QTextCharFormat, QTextDocument
from PySide6.QtWidgets import QTextEdit

from desktop_app.editor.page import Page
from desktop_app.editor.spans import Span, select

Finder = Callable[[int, int], Iterable[Span]]  # Gives the marks between two positions.


class Highlights(QObject):
    """Only what is in view is handed to Qt, which slows with every mark that it has to follow."""

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._page = page
        self._layers: list[tuple[Finder, QTextCharFormat]] = []
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._draw)
        for signal in (page.textChanged, page.reshaped, page.verticalScrollBar().valueChanged):
            signal.connect(self.refresh)

    def add(self, find: Finder, look: QTextCharFormat) -> None:
        self._layers.append((find, look))

    def refresh(self) -> None:
        self._soon.start()

    def _draw(self) -> None:
        document, visible = self._page.document(), self._page.visible_span()
        self._page.setExtraSelections(
            [
                highlight(document, span, look)
                for find, look in self._layers
                for span in find(*visible)
            ]
        )


def highlight(
    document: QTextDocument, span: Span, look: QTextCharFormat
) -> QTextEdit.ExtraSelection:
    selection = QTextEdit.ExtraSelection()
    selection.cursor, selection.format = select(document, *span), look
    return selection
