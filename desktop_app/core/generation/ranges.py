"""Tracks which parts of the document each generation wrote.

The text's character format carries the generation's number, so Qt keeps it through edits, undo
and redo.
"""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QTextCharFormat, QTextDocument, QTextFormat

from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.generation.generated_text import Generation

TINT = QColor(240, 180, 70, 30)  # Behind generated text. Translucent, so it suits both themes.
_GENERATION_NUMBER = QTextFormat.Property.UserProperty


class GeneratedRange(NamedTuple):
    """An unbroken stretch of one generation's text."""

    start: int
    end: int
    generation: Generation


class GeneratedRanges(QObject):
    edited = Signal(Generation)  # Its text, or the text amid it, has changed.

    def __init__(self, buffer: TextBuffer) -> None:
        super().__init__(buffer)
        self._document = buffer.document
        self._generations: list[Generation] = []
        self.all: list[GeneratedRange] = []  # In the document's order.
        self._document.contentsChange.connect(self._on_contents_change)
        buffer.about_to_load.connect(self._generations.clear)

    def register(self, generation: Generation) -> QTextCharFormat:
        """Return the format that marks text as this generation's."""
        self._generations.append(generation)
        char_format = QTextCharFormat()
        char_format.setBackground(TINT)
        char_format.setProperty(_GENERATION_NUMBER, len(self._generations))
        return char_format

    def at(self, position: int) -> GeneratedRange | None:
        touching = (each for each in reversed(self.all) if each.start <= position <= each.end)
        return next(touching, None)

    def latest(self) -> GeneratedRange | None:
        """Return the last range of the newest generation, if any of it is left."""
        newest = self._generations[-1:]
        return next((each for each in reversed(self.all) if each.generation in newest), None)

    def _on_contents_change(self, position: int, removed: int, added: int) -> None:
        end = position + removed
        shift = added - removed
        before = [
            GeneratedRange(each.start, min(each.end, position), each.generation)
            for each in self.all
            if each.start < position
        ]
        after = [
            GeneratedRange(max(each.start, end) + shift, each.end + shift, each.generation)
            for each in self.all
            if each.end > end
        ]
        inserted = self._read_ranges(position, position + added)
        starting_before = {each.generation for each in self.all if each.start <= end}
        ending_after = {each.generation for each in self.all if each.end >= position}
        edited = (starting_before & ending_after) | {each.generation for each in inserted}
        self.all = _merge_adjacent(before + inserted + after)
        for generation in edited:
            self.edited.emit(generation)

    def _read_ranges(self, start: int, end: int) -> list[GeneratedRange]:
        if not self._generations:  # Spares a book that is being loaded a walk through its blocks.
            return []
        ranges = []
        for first, last, char_format in generated_formats(self._document, start, end):
            number = char_format.property(_GENERATION_NUMBER)
            ranges.append(GeneratedRange(first, last, self._generations[number - 1]))
        return ranges


def _merge_adjacent(ranges: list[GeneratedRange]) -> list[GeneratedRange]:
    merged: list[GeneratedRange] = []
    for each in ranges:
        if merged and merged[-1].end == each.start and merged[-1].generation is each.generation:
            merged[-1] = merged[-1]._replace(end=each.end)
        else:
            merged.append(each)
    return merged


def generated_formats(
    document: QTextDocument, start: int, end: int
) -> Iterator[tuple[int, int, QTextCharFormat]]:
    """Yield the start, end and format of each piece of generated text within a span."""
    block = document.findBlock(start)
    while block.isValid() and block.position() <= end:
        # A block's own format is that of the line end before it.
        pieces = [(block.position() - 1, 1, block.charFormat())]
        pieces += [
            (block.position() + each.start, each.length, QTextCharFormat(each.format))
            for each in block.textFormats()
        ]
        for position, length, char_format in pieces:
            first = max(position, start)
            last = min(position + length, end)
            if first < last and char_format.hasProperty(_GENERATION_NUMBER):
                yield first, last, char_format
        block = block.next()
