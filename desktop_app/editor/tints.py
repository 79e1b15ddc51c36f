"""Which parts of the page each generation wrote.

The tint carries the generation's number, so Qt keeps it through edits, undo and redo.
"""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCharFormat, QTextDocument, QTextFormat

from desktop_app.editor.generation import Generation
from desktop_app.editor.page import Page
from desktop_app.theme import TINT

_NUMBER = QTextFormat.Property.UserProperty


class Run(NamedTuple):
    """An unbroken stretch of one generation's text."""

    start: int
    end: int
    generation: Generation


class Tints(QObject):
    touched = Signal(object)  # A Generation whose text, or the text amid it, has changed.

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._document = page.document()
        self._generations: list[Generation] = []
        self.runs: list[Run] = []  # In order.
        self._document.contentsChange.connect(self._follow)
        page.loading.connect(self._generations.clear)

    def tint(self, generation: Generation) -> QTextCharFormat:
        self._generations.append(generation)
        look = QTextCharFormat()
        look.setBackground(TINT)
        look.setProperty(_NUMBER, len(self._generations))
        return look

    def run_at(self, position: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.start <= position <= run.end), None)

    def latest_run(self) -> Run | None:
        """The end of the newest generation, if the page still has any of it."""
        newest = self._generations[-1:]
        return next((run for run in reversed(self.runs) if run.generation in newest), None)

    def _follow(self, position: int, removed: int, added: int) -> None:
        end, shift = position + removed, added - removed
        before = [r._replace(end=min(r.end, position)) for r in self.runs if r.start < position]
        after = [
            Run(max(run.start, end) + shift, run.end + shift, run.generation)
            for run in self.runs
            if run.end > end
        ]
        found = tinted(self._document, position, position + added) if self._generations else ()
        new = [Run(a, b, self._generations[look.property(_NUMBER) - 1]) for a, b, look in found]
        earlier = {run.generation for run in self.runs if run.start <= end}
        touched = earlier & {run.generation for run in self.runs if run.end >= position}
        self.runs = []
        for run in before + new + after:
            if self.runs and self.runs[-1][1:] == (run.start, run.generation):
                run = run._replace(start=self.runs.pop().start)
            self.runs.append(run)
        for generation in touched | {run.generation for run in new}:
            self.touched.emit(generation)


def tinted(
    document: QTextDocument, start: int, end: int
) -> Iterator[tuple[int, int, QTextCharFormat]]:
    block = document.findBlock(start)
    while block.isValid() and block.position() <= end:
        # A block's own format is that of the line end before it.
        parts = [(block.position() - 1, 1, block.charFormat())]
        parts += [
            (block.position() + f.start, f.length, QTextCharFormat(f.format))
            for f in block.textFormats()
        ]
        for position, length, look in parts:
            first, last = max(position, start), min(position + length, end)
            if first < last and look.hasProperty(_NUMBER):
                yield first, last, look
        block = block.next()
