"""The other words that the model considered at a generated word."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QMenu

from desktop_app.editor.desk import Desk
from desktop_app.editor.generation import ITEM_ENDS, WORD
from desktop_app.editor.spans import Span, select, units
from desktop_app.editor.tints import Run
from desktop_app.notices import Notices
from desktop_app.widgets import menu_text, named
from desktop_app.wording import percentage
from desktop_app.worker import Job, Worker
from desktop_app.writing.panel import WritingPanel
from desktop_app.writing.pen import PROMPT_CHARACTERS, Pen, Request
from engine.events import Alternatives, Searching

_SPACED_WORD = re.compile(f" ?(?:{WORD.pattern})")
_REACH = 200  # No word is longer.


class WordMenu(QObject):
    opening = Signal()
    picked = Signal(object, str, object)  # What to write over, how to begin, and the request.
    reported = Signal(str)

    def __init__(
        self, desk: Desk, panel: WritingPanel, pen: Pen, worker: Worker, notices: Notices
    ) -> None:
        super().__init__(desk)
        self._desk, self._page, self._panel = desk, desk.page, panel
        self._pen, self._worker, self._notices = pen, worker, notices
        self._job: Job | None = None
        self.menu = named(QMenu(desk), "Alternatives")
        self._page.word_picked.connect(self.open)
        self._page.cursorPositionChanged.connect(self._cancel)
        self._page.textChanged.connect(self._cancel)

    def open(self) -> None:
        """For the word at the cursor."""
        self.opening.emit()
        self._cancel()
        position = self._page.textCursor().selectionStart()
        run = self._desk.tints.run_at(position)
        found = self._word_at(run, position) if run else None
        request = self._panel.request(run.generation) if run else None
        if not (run and found and request):
            self.reported.emit("Put the cursor in a tinted word to see its alternatives")
            return
        start, written = found
        if request.form == "text":
            prompt = self._page.text_before(start, PROMPT_CHARACTERS)
            pick = partial(self._go_on, request, (start, run.end))
        else:
            prompt, item = self._item_at(run, start, ITEM_ENDS[request.form])
            pick = partial(self._redo_item, request, item, prompt)
        steps = self._pen.alternatives(request, prompt, written)

        def show(events: list[Searching | Alternatives]) -> None:
            if isinstance(events[-1], Alternatives):
                self._show(events[-1], written, start, pick)

        self._job = self._worker.start(Job(steps, show, self._end, urgent=True))
        self.reported.emit(f"Weighing the alternatives to “{written.strip()}”…")

    def _go_on(self, request: Request, span: Span, word: str) -> None:
        self.picked.emit(span, word, request)

    def _redo_item(self, request: Request, span: Span, beginning: str, word: str) -> None:
        one = replace(request.settings, count=1)
        self.picked.emit(span, "", replace(request, settings=one, start=beginning + word))

    def _item_at(self, run: Run, position: int, item_end: str) -> tuple[str, Span]:
        """A list item's text up to `position`, and the span of all of it."""
        before = self._desk.text_of(run._replace(end=position)).rpartition(item_end)[2]
        rest, end, _ = self._desk.text_of(run._replace(start=position)).partition(item_end)
        return before, (position - units(before), position + units(rest + end))

    def _word_at(self, run: Run, position: int) -> tuple[int, str] | None:
        """The word's start and its text, with any space before it."""
        before = self._page.text_before(position, min(position - run.start, _REACH))
        after = self._desk.text_of(
            run._replace(start=position, end=min(run.end, position + _REACH))
        )
        text, caret = before + after, len(before)
        touching = [m for m in _SPACED_WORD.finditer(text) if m.start() <= caret <= m.end()]
        if not touching:
            return None
        # Between two, prefer a word to punctuation, and then the one with no space in between.
        word = max(
            touching, key=lambda m: (m[0][-1].isalnum(), m[0][0] != " " or m.start() < caret)
        )
        return position - units(before) + units(text[: word.start()]), word[0]

    def _show(
        self, found: Alternatives, written: str, start: int, pick: Callable[[str], None]
    ) -> None:
        self.menu.clear()
        likeliest = max(probability for _, probability in found.words)
        for word, probability in found.words:
            shown = menu_text(word.strip(" ").replace("\n", "¶") or "␣")
            action = self.menu.addAction(f"{shown}\t{percentage(probability)}")
            action.setIcon(self._bar(probability / likeliest if likeliest else 0))
            action.setIconVisibleInMenu(True)
            action.triggered.connect(lambda _=False, word=word: pick(word))
            if word == written:
                self.menu.setDefaultAction(action)
        start += written.startswith(" ")
        corner = self._page.cursorRect(select(self._page.document(), start, start)).bottomLeft()
        self.menu.popup(self._page.viewport().mapToGlobal(corner))
        self.menu.setActiveAction(self.menu.defaultAction())

    def _bar(self, share: float) -> QIcon:
        pixmap, palette = QPixmap(64, 64), self._page.palette()
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.fillRect(QRectF(0, 20, 64, 24), palette.mid())
            painter.fillRect(QRectF(0, 20, max(64 * share, 4), 24), palette.accent())
        return QIcon(pixmap)

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self._end("")
        self.menu.hide()

    def _end(self, problem: str) -> None:
        self._job = None
        self._notices.warn("writing", problem)
        self.reported.emit("")
