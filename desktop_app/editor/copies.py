"""The copy check in the page: underlines, their sources, and the share that is new."""

import html
from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QToolTip

from desktop_app.editor.generation import Generation
from desktop_app.editor.highlights import Highlights
from desktop_app.editor.page import Page
from desktop_app.editor.spans import Span, text_between
from desktop_app.editor.tints import Run, Tints
from desktop_app.notices import Notices
from desktop_app.theme import copied_look
from engine.events import Copied

Mark = tuple[Span, Copied]


@dataclass(frozen=True)
class Tally:
    """Characters of generated text in the page."""

    new: int
    copied: int
    unchecked: int


class Copies(QObject):
    changed = Signal()

    def __init__(self, page: Page, tints: Tints, highlights: Highlights, notices: Notices) -> None:
        super().__init__(page)
        self._page, self._tints, self._notices = page, tints, notices
        self._found: dict[Generation, list[Mark]] = {}  # From the start of its first run.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self.changed)
        self.changed.connect(highlights.refresh)
        highlights.add(self._between, copied_look())
        tints.touched.connect(self.recheck)
        page.viewport().installEventFilter(self)

    def recheck(self, generation: Generation) -> None:
        self._found.pop(generation, None)
        self._soon.start()

    def marks(self) -> list[Mark]:
        marks = (mark for runs in self._runs().values() for mark in self._marks(runs))
        return sorted(marks, key=lambda mark: mark[0])

    def tally(self) -> Tally:
        new = copied = unchecked = 0
        for generation, runs in self._runs().items():
            marked = _covered(runs, sorted(span for span, _ in self._marks(runs)))
            rest = sum(run.end - run.start for run in runs) - marked
            copied += marked
            if generation.checked:
                new += rest
            elif generation.checked is not None:
                unchecked += rest
        return Tally(new, copied, unchecked)

    def show_next(self) -> None:
        if not (marks := self.marks()):
            return
        position = self._page.textCursor().position()
        span, copied = next((mark for mark in marks if mark[0][1] > position), marks[0])
        self._page.select(*span)
        self._page.setFocus()
        before, passage, after = _context(copied)
        self._notices.tell("copied", f"{_heading(copied)}:\n{before}[{passage}]{after}")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip):
            return False
        at = self._page.position_under(event.pos())
        under = [each for span, each in self.marks() if at is not None and span[0] <= at <= span[1]]
        QToolTip.showText(event.globalPos(), source_tip(under[0]) if under else "", self._page)
        return True

    def _between(self, start: int, end: int) -> list[Span]:
        return [span for span, _ in self.marks() if span[0] <= end and span[1] >= start]

    def _runs(self) -> dict[Generation, list[Run]]:
        runs: dict[Generation, list[Run]] = {}
        for run in self._tints.runs:
            runs.setdefault(run.generation, []).append(run)
        return runs

    def _marks(self, runs: list[Run]) -> Iterator[Mark]:
        origin, _, generation = runs[0]
        if generation not in self._found:
            text = text_between(self._page.document(), origin, runs[-1].end)
            self._found[generation] = list(generation.copies_in(text))
        for (start, end), copied in self._found[generation]:
            yield (origin + start, origin + end), copied


def _covered(runs: list[Run], spans: list[Span]) -> int:
    total = reached = 0
    for start, end in spans:
        start, reached = max(start, reached), max(end, reached)  # Marks can overlap.
        total += sum(max(min(end, run.end) - max(start, run.start), 0) for run in runs)
    return total


def source_tip(copied: Copied) -> str:
    heading, before, passage, after = map(html.escape, (_heading(copied), *_context(copied)))
    return f"<p><b>{heading}</b></p><p>{before}<u>{passage}</u>{after}</p>"


def _heading(copied: Copied) -> str:
    return f"Word for word in “{copied.source}”"


def _context(copied: Copied) -> tuple[str, str, str]:
    passage = copied.passage
    if len(passage) > 300:
        passage = f"{passage[:140]} … {passage[-140:]}"
    parts = copied.before and f"…{copied.before}", passage, copied.after and f"{copied.after}…"
    before, passage, after = (part.replace("\n", " ") for part in parts)
    return before, passage, after
