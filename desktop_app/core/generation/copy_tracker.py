"""Tracks where the copied passages are in the document, and how much generated text is new."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.spans import Span
from desktop_app.core.generation.generated_text import Generation
from desktop_app.core.generation.ranges import GeneratedRange, GeneratedRanges
from engine.events import Copied


class CopyMark(NamedTuple):
    start: int
    end: int
    copied: Copied


@dataclass(frozen=True)
class CopyStats:
    """Counts of generated characters in the document."""

    new: int
    copied: int
    unchecked: int


class CopyTracker(QObject):
    changed = Signal()

    def __init__(self, buffer: TextBuffer, ranges: GeneratedRanges) -> None:
        super().__init__(buffer)
        self._buffer = buffer
        self._ranges = ranges
        # Spans count from the start of the generation, so that edits before it change nothing.
        self._cache: dict[Generation, list[tuple[Span, Copied]]] = {}
        self._change_timer = QTimer(self, singleShot=True, interval=0)
        self._change_timer.timeout.connect(self.changed)
        ranges.edited.connect(self.invalidate)

    def invalidate(self, generation: Generation) -> None:
        self._cache.pop(generation, None)
        self._change_timer.start()

    def marks(self) -> list[CopyMark]:
        """Return the copied passages in the document's order."""
        marks: list[CopyMark] = []
        for ranges in self._ranges_by_generation().values():
            marks += self._marks_in(ranges)
        return sorted(marks, key=lambda mark: (mark.start, mark.end))

    def stats(self) -> CopyStats:
        new = copied = unchecked = 0
        for generation, ranges in self._ranges_by_generation().items():
            spans = sorted((mark.start, mark.end) for mark in self._marks_in(ranges))
            marked = _overlap(ranges, spans)
            unmarked = sum(each.end - each.start for each in ranges) - marked
            copied += marked
            if generation.is_checked:
                new += unmarked
            elif generation.is_checked is not None:
                unchecked += unmarked
        return CopyStats(new=new, copied=copied, unchecked=unchecked)

    def _ranges_by_generation(self) -> dict[Generation, list[GeneratedRange]]:
        grouped: dict[Generation, list[GeneratedRange]] = {}
        for each in self._ranges.all:
            grouped.setdefault(each.generation, []).append(each)
        return grouped

    def _marks_in(self, ranges: list[GeneratedRange]) -> Iterator[CopyMark]:
        origin = ranges[0].start
        generation = ranges[0].generation
        if generation not in self._cache:
            text = self._buffer.text_between(origin, ranges[-1].end)
            self._cache[generation] = list(generation.copies_in(text))
        for (start, end), copied in self._cache[generation]:
            yield CopyMark(origin + start, origin + end, copied)


def _overlap(ranges: list[GeneratedRange], spans: list[Span]) -> int:
    """Count the characters of `ranges` that the sorted `spans` cover."""
    total = reached = 0
    for start, end in spans:
        start = max(start, reached)  # Spans can overlap one another.
        reached = max(end, reached)
        total += sum(max(min(end, each.end) - max(start, each.start), 0) for each in ranges)
    return total
